package gateway

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/bedel-mcp/bedel/server/store"
)

// job is what all the calls of one request share. Their writes are one change.
type job struct {
	usage    *usage
	memo     sync.Map
	changeID func() string

	// progress is [Request.Progress]. The mutex also keeps its reports in order.
	progress func(Progress)
	mu       sync.Mutex
	done     int
	steps    []*step
	numbered int
}

func newJob(u *usage, req *Request) *job {
	return &job{usage: u, progress: req.Progress, changeID: sync.OnceValue(func() string { return strings.ToLower(rand.Text()[:12]) })}
}

// step is one write of a change, as it is stored.
type step struct {
	Function     string
	Irreversible string  `json:",omitzero"`
	Entries      []entry `json:",omitzero"`

	number int
	item   *Call
}

func (j *job) add(s *step, item *Call) {
	j.mu.Lock()
	defer j.mu.Unlock()
	s.item = item
	j.steps = append(j.steps, s)
}

// entries returns the reportable cells of one item's writes, or of all if item
// is nil. Those writes must have ended.
func (j *job) entries(item *Call) []entry {
	j.mu.Lock()
	defer j.mu.Unlock()
	var entries []entry
	for _, s := range j.steps {
		if item == nil || s.item == item {
			entries = append(entries, s.Entries...)
		}
	}
	return slices.DeleteFunc(entries, func(e entry) bool { return e.Status == followed })
}

func stepLabel(id string, number int) string { return fmt.Sprintf("change %s %d", id, number) }

func (g *Gateway) seal(id string, s *step) string {
	data, _ := json.Marshal(s) // It holds only text and numbers.
	return g.config.Store.Secret.Seal(stepLabel(id, s.number), data)
}

// beginStep stores a write's before-values, so that they outlive a crash.
func (g *Gateway) beginStep(ctx context.Context, c *Call, s *step) error {
	c.job.mu.Lock()
	c.job.numbered++
	s.number = c.job.numbered
	c.job.mu.Unlock()
	id, root := c.job.changeID(), c.root()
	_, err := g.config.Store.ExecContext(ctx, `INSERT INTO changes (id, step, call_id, write_id, sealed) VALUES (?, ?, ?, ?, ?)`,
		id, s.number, root.auditID, c.auditID, g.seal(id, s))
	return err
}

// endStep stores what was read back. If that fails the cells stay [Unverified].
func (g *Gateway) endStep(ctx context.Context, c *Call, s *step) {
	id := c.job.changeID()
	if _, err := g.config.Store.ExecContext(ctx, `UPDATE changes SET sealed = ? WHERE id = ? AND step = ?`, g.seal(id, s), id, s.number); err != nil {
		g.config.Logger.ErrorContext(ctx, "could not record a write's after-values", "change", id, "error", err)
	}
}

// Change is the checked writes of one request. It lasts as long as its audit
// records do.
type Change struct {
	// ID is what moodle_undo takes.
	ID string    `json:"id"`
	At time.Time `json:"at"`
	// Tool is the function or built-in tool that was called, with the key KeyID.
	Tool   string `json:"tool"`
	KeyID  string `json:"key"`
	UserID int64  `json:"userid"`
	Rows   []Row  `json:"rows"`
	// Irreversible says why the change cannot be undone, and is otherwise empty.
	Irreversible string `json:"irreversible,omitempty"`

	steps []*step
}

// ErrNoChange says that no values were recorded, or that they have been pruned.
var ErrNoChange = errors.New("no change is recorded")

// ChangeOf returns the change that an audit record is part of, or [ErrNoChange].
// The caller decides who may see it.
func (g *Gateway) ChangeOf(ctx context.Context, auditID string) (*Change, error) {
	return g.loadChange(ctx, `c.id IN (SELECT id FROM changes WHERE call_id = ? OR write_id = ?)`, auditID, auditID)
}

func (g *Gateway) loadChange(ctx context.Context, where string, args ...any) (*Change, error) {
	st, change := g.config.Store, &Change{}
	var err error
	change.steps, err = store.Collect(ctx, st, func(row store.Scanner) (*step, error) {
		var s step
		var sealed string
		if err := row.Scan(&change.ID, store.Time(&change.At), &change.Tool, &change.KeyID, &change.UserID, &s.number, &sealed); err != nil {
			return nil, err
		}
		data, err := st.Secret.Unseal(stepLabel(change.ID, s.number), sealed)
		if err != nil {
			return nil, err
		}
		return &s, json.Unmarshal(data, &s)
	}, `SELECT c.id, a.at, a.tool, a.key_id, a.user_id, c.step, c.sealed FROM changes c JOIN audit a ON a.id = c.call_id
		WHERE `+where+` ORDER BY c.step`, args...)
	if err != nil {
		return nil, err
	}
	if len(change.steps) == 0 {
		return nil, ErrNoChange
	}
	for _, s := range change.steps {
		change.Rows = append(change.Rows, rowsOf(s.Entries)...)
	}
	change.Irreversible = g.whyIrreversible(change.steps)
	return change, nil
}

// Progress is how far a long call has got.
type Progress struct {
	Done, Total int
	Message     string
}

// Progress tells the client, if it asked, that done of total things are
// finished. A report that is not ahead of the last one is dropped.
func (c *Call) Progress(done, total int, message string) {
	j := c.job
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.progress != nil && done > j.done {
		j.done = done
		j.progress(Progress{done, total, message})
	}
}
