package pluginapi

import (
	"context"
	"time"

	contract "github.com/bedel-mcp/bedel/plugin-contract"
	"github.com/bedel-mcp/bedel/server/store"
)

// claim records a request that changes something, and reports whether this is
// its first arrival. keyID is the key that it is about, if any.
func (h *Handler) claim(ctx context.Context, stamp contract.Stamp, keyID string) (bool, error) {
	now := time.Now()
	// Twice the window leaves room for replicas whose clocks differ.
	if _, err := h.Store.ExecContext(ctx, `DELETE FROM plugin_requests WHERE signed_at < ?`, store.Time(new(now.Add(-2*contract.Window)))); err != nil {
		return false, err
	}
	return store.Changed(h.Store.ExecContext(ctx, `INSERT INTO plugin_requests (digest, key_id, signed_at, seen_at) VALUES (?, ?, ?, ?)
		ON CONFLICT (digest) DO NOTHING`, stamp.Digest, keyID, store.Time(&stamp.Time), store.Time(&now)))
}

// once refuses a request that has arrived before. It is for those whose answer
// holds a credential.
func (h *Handler) once(ctx context.Context, stamp contract.Stamp) error {
	first, err := h.claim(ctx, stamp, "")
	if err == nil && !first {
		return errRepeated
	}
	return err
}

// firstSeen returns when a request first arrived, which may be now.
func (h *Handler) firstSeen(ctx context.Context, stamp contract.Stamp) (seen time.Time, err error) {
	if _, err = h.claim(ctx, stamp, ""); err == nil {
		err = h.Store.QueryRowContext(ctx, `SELECT seen_at FROM plugin_requests WHERE digest = ?`, stamp.Digest).Scan(store.Time(&seen))
	}
	return seen, err
}

// latest returns when the newest requests about a key were signed and seen, or
// zero times.
func latest(ctx context.Context, db store.RowQuerier, keyID string) (signed, seen time.Time, err error) {
	err = db.QueryRowContext(ctx, `SELECT COALESCE(MAX(signed_at), 0), COALESCE(MAX(seen_at), 0) FROM plugin_requests WHERE key_id = ?`,
		keyID).Scan(store.Time(&signed), store.Time(&seen))
	return signed, seen, err
}

// outlast waits until a second has passed since an earlier request arrived.
//
// Two honest requests with one body look like a replay if they are signed in
// the same second: create, revoke, create, or suspend, resume, suspend. The
// plugin waits for each answer, so holding back the middle one puts the third
// in a later second, whatever Moodle's clock says.
func outlast(earlier time.Time) {
	time.Sleep(min(time.Until(earlier.Add(time.Second)), time.Second))
}
