package gateway

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/bedel-mcp/bedel/server/audit"
	"github.com/bedel-mcp/bedel/server/shape"
	"github.com/bedel-mcp/bedel/server/store"
)

// keptResults is how many unfinished results a key has at most. Together with
// the limit on Moodle's replies it bounds the key's share of the disk.
const keptResults = 16

// paginate returns a document's first page and stores the others. They are cut
// from one answer, so together they equal it whatever changes in Moodle.
func (s *Session) paginate(ctx context.Context, tool string, doc any) ([]byte, error) {
	g, id := s.gateway, strings.ToLower(rand.Text()[:12])
	pages, err := shape.Pages(doc, g.config.Limits.PageCharacters, func(page int) string { return cursor(id, page) })
	if err != nil {
		return nil, err
	}
	if len(pages) == 1 {
		return pages[0], nil
	}
	expires := time.Now().Add(g.config.Limits.CursorTime.Duration)
	err = g.config.Store.Transact(ctx, func(tx *sql.Tx) error {
		if _, err := tx.ExecContext(ctx, `INSERT INTO results (id, key_id, limits, tool, expires_at) VALUES (?, ?, ?, ?, ?)`,
			id, s.Key.ID, s.Key.Fingerprint(), tool, store.Time(&expires)); err != nil {
			return err
		}
		for page := 1; page < len(pages); page++ {
			if _, err := tx.ExecContext(ctx, `INSERT INTO result_pages (result_id, page, sealed) VALUES (?, ?, ?)`,
				id, page, g.config.Store.Secret.Seal(pageLabel(id, page), pages[page])); err != nil {
				return err
			}
		}
		_, err := tx.ExecContext(ctx, `DELETE FROM results WHERE key_id = ? AND id NOT IN
			(SELECT id FROM (SELECT id FROM results WHERE key_id = ? ORDER BY expires_at DESC LIMIT ?) newest)`, s.Key.ID, s.Key.ID, keptResults)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("the result needs %d pages, which could not be stored: %w", len(pages), err)
	}
	return pages[0], nil
}

func cursor(id string, page int) string { return id + "-" + strconv.Itoa(page) }

func pageLabel(id string, page int) string { return "page " + cursor(id, page) }

func (s *Session) continued(ctx context.Context, req *Request) (Result, error) {
	start := time.Now()
	page, err := s.page(ctx, req)
	if err != nil {
		s.recordUnsent(req, start, nil, audit.Refused, err)
		return Result{}, err
	}
	r := s.record(req.Tool)
	r.At, r.Duration, r.Outcome, r.Effect, r.Detail = start, time.Since(start), audit.OK, "read", "a further page"
	s.gateway.config.Audit.Add(r)
	return Result{JSON: page}, nil
}

func (s *Session) page(ctx context.Context, req *Request) ([]byte, error) {
	st := s.gateway.config.Store
	id, number, _ := strings.Cut(strings.TrimSpace(req.Cursor), "-")
	page, _ := strconv.Atoi(number) // There is no stored page 0.
	var limits, tool, sealed string
	err := st.QueryRowContext(ctx, `SELECT r.limits, r.tool, p.sealed FROM results r JOIN result_pages p ON p.result_id = r.id
		WHERE r.id = ? AND p.page = ? AND r.key_id = ? AND r.expires_at > ?`,
		id, page, s.Key.ID, store.Time(new(time.Now()))).Scan(&limits, &tool, &sealed)
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return nil, errors.New("that cursor is unknown or has expired: make the call again without it")
	case err != nil:
		return nil, err
	case req.Tool != "" && req.Tool != tool:
		return nil, fmt.Errorf("that cursor continues a result of %s: give it with that name", tool)
	case limits != s.Key.Fingerprint():
		return nil, errors.New("the key's limits have changed since that result: make the call again without the cursor")
	}
	req.Tool = tool
	if _, err := s.Reach.Lookup(tool); err != nil {
		return nil, err
	}
	return st.Secret.Unseal(pageLabel(id, page), sealed)
}
