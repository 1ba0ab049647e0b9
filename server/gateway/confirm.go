package gateway

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/redact"
	"github.com/bedel-mcp/bedel/server/shape"
	"github.com/bedel-mcp/bedel/server/store"
)

// Preview is what a request would do, in words that a person can check.
type Preview struct {
	// Tool is the name of the function or built-in tool, and Action its summary.
	Tool, Action string
	// Effect is the greatest among the request's items.
	Effect catalog.Effect
	// Destructive is set if the request does not run without confirmation.
	Destructive bool
	// Rows are all the values that a checked write would change. Lines has the
	// first of them.
	Rows []Row
	// Lines name what the request touches, and what is risky about it.
	Lines []string
	// Token lets the same key run the same request once.
	Token string
	// Arguments are those of each item as they would be sent, secrets aside.
	Arguments []map[string]any
	// Risky is set if a guard or a check asked for confirmation, whatever the Effect.
	Risky bool
	// Digest is equal for previews of the same calls, values and risks.
	Digest string

	life time.Duration
}

// A preview fits one page and one dialog. What is left out is counted.
const (
	maxPreviewLines = 60
	maxPreviewLine  = 300
)

// String is the preview for a person, who has not seen the arguments.
func (p *Preview) String() string {
	args, _ := json.Marshal(p.Arguments) // Dynamic data always encodes.
	lines := append(slices.Clip(p.Lines), "Arguments: "+clip(string(args), 2*maxPreviewLine))
	return p.Action + "\n- " + strings.Join(lines, "\n- ")
}

func (p *Preview) result() (Result, error) {
	data, err := shape.Marshal(shape.Object{
		{Name: "done", Value: false},
		{Name: "preview", Value: p.Action},
		{Name: "affects", Value: p.Lines},
		{Name: "confirm", Value: p.Token},
		{Name: "next", Value: fmt.Sprintf("Nothing has changed yet. Show this to the person. Only if they agree, repeat the same call with this confirm token within %.0f minutes.", p.life.Minutes())},
	})
	return Result{JSON: data, Preview: p}, err
}

// confirm returns a preview if the calls must wait for confirmation, and
// otherwise spends the request's token, if they need one.
func (s *Session) confirm(ctx context.Context, req *Request, calls []*Call) (*Preview, error) {
	needed := slices.ContainsFunc(calls, (*Call).needsConfirmation)
	writes := slices.ContainsFunc(calls, func(c *Call) bool { return c.Effect != catalog.Read })
	switch {
	case needed, writes && (req.dry || req.Confirm != ""):
	case req.dry:
		return &Preview{Tool: calls[0].Entry.Name, Action: calls[0].Entry.Summary, Effect: catalog.Read}, nil
	default:
		return nil, nil
	}
	st := s.gateway.config.Store
	subject, err := s.subjectOf(calls)
	if err != nil {
		return nil, err
	}
	if req.Confirm != "" {
		spent, err := store.Changed(st.ExecContext(ctx, `DELETE FROM confirmations WHERE token = ? AND subject = ? AND expires_at > ?`,
			s.tokenDigest(req.Confirm), subject, store.Time(new(time.Now()))))
		if err == nil && !spent {
			err = errors.New("nothing was changed: the confirm token is used or expired, or the arguments or their effect differ from the preview's. Call again without confirm for a new preview")
		}
		return nil, err
	}
	preview, err := s.preview(ctx, calls)
	if err != nil {
		return nil, err
	}
	preview.Digest = subject
	preview.Token, preview.life = strings.ToLower(rand.Text()), s.gateway.config.Limits.ConfirmTime.Duration
	_, err = st.ExecContext(ctx, `INSERT INTO confirmations (token, subject, expires_at) VALUES (?, ?, ?)`,
		s.tokenDigest(preview.Token), subject, store.Time(new(time.Now().Add(preview.life))))
	return preview, err
}

// Withdraw makes a preview's token useless, after the person said no.
func (s *Session) Withdraw(ctx context.Context, token string) {
	if _, err := s.gateway.config.Store.ExecContext(ctx, `DELETE FROM confirmations WHERE token = ?`, s.tokenDigest(token)); err != nil {
		s.gateway.config.Logger.WarnContext(ctx, "could not withdraw a confirmation; it will expire", "error", err)
	}
}

func (s *Session) tokenDigest(token string) string {
	sum := sha256.Sum256([]byte(s.Key.ID + " " + strings.TrimSpace(token)))
	return hex.EncodeToString(sum[:])
}

// subjectOf digests all that a confirmation agrees to: the exact calls, and the
// values and risks that were shown. If those have changed since, it does not match.
func (s *Session) subjectOf(calls []*Call) (string, error) {
	hash := sha256.New()
	encoder := json.NewEncoder(hash)
	for _, c := range calls {
		if err := encoder.Encode([]any{s.Actor, c.Entry.Name, c.Args, slices.Sorted(slices.Values(c.concerns)), c.foreseen}); err != nil {
			return "", err
		}
	}
	return hex.EncodeToString(hash.Sum(nil)), nil
}

func (s *Session) preview(ctx context.Context, calls []*Call) (*Preview, error) {
	p := &Preview{Tool: calls[0].Entry.Name, Action: calls[0].Entry.Summary, Lines: []string{}}
	var risks, subjects, values []string
	for _, c := range calls {
		named, err := s.Reach.Inventory.Scope.Subjects(ctx, c.Entry.Function, c.Args, s.Key.UserID)
		if err != nil {
			return nil, fmt.Errorf("nothing was changed, because the preview could not be made: %w", err)
		}
		for _, subject := range named {
			subjects = append(subjects, subject.String())
		}
		p.Effect, p.Destructive = max(p.Effect, c.Effect), p.Destructive || c.needsConfirmation()
		p.Risky = p.Risky || len(c.concerns) > 0
		risks = slices.Concat(risks, c.concerns, c.caveats, c.notes)
		for _, e := range c.foreseen {
			if e.Status = ""; e.Before.Stored != e.After.Stored {
				p.Rows = append(p.Rows, e.row())
				values = append(values, e.row().String())
			}
		}
		p.Arguments = append(p.Arguments, redact.Arguments(c.Args))
	}
	seen := map[string]bool{}
	for _, line := range slices.Concat(risks, values, subjects) {
		if !seen[line] && len(p.Lines) < maxPreviewLines {
			p.Lines = append(p.Lines, clip(redact.Text(line), maxPreviewLine))
		}
		seen[line] = true
	}
	if more := len(seen) - len(p.Lines); more > 0 {
		p.Lines = append(p.Lines, fmt.Sprintf("and %d more", more))
	}
	return p, nil
}
