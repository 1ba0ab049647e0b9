package pluginapi

import (
	"context"
	"database/sql"
	"errors"
	"time"

	contract "github.com/bedel-mcp/bedel/plugin-contract"
	"github.com/bedel-mcp/bedel/server/keys"
)

var errHeld = errors.New("an administrator suspended this key in Bedel, and it can be resumed only there")

// stateOf leaves expiry to the plugin, which has no status for it and offers to
// regenerate only a key that is not revoked.
func stateOf(key keys.Key) contract.KeyState {
	state := contract.KeyState{ID: key.ID, Status: contract.StatusActive}
	if key.Status == keys.Revoked {
		state.Status = contract.StatusRevoked
	} else if key.SuspendedBy != "" {
		state.Status = contract.StatusSuspended
	}
	return state
}

// own returns a key that the plugin made. To the plugin there are no others.
func (h *Handler) own(ctx context.Context, id string) (keys.Key, error) {
	key, err := h.Keys.Get(ctx, id)
	if err == nil && key.Origin != keys.Plugin {
		return keys.Key{}, keys.ErrNotFound
	}
	return key, err
}

// each visits the plugin's keys, newest first.
func (h *Handler) each(ctx context.Context, visit func(keys.Key) error) error {
	filter := keys.Filter{Origin: keys.Plugin, Limit: 500}
	for {
		page, err := h.Keys.List(ctx, filter)
		if err != nil {
			return err
		}
		for _, key := range page {
			if err := visit(key); err != nil {
				return err
			}
			filter.After = key.ID
		}
		if len(page) < filter.Limit {
			return nil
		}
	}
}

// list is never truncated: the plugin has no way to ask for the rest.
func (h *Handler) list(ctx context.Context, _ contract.Stamp, _ contract.ListRequest) (contract.KeyList, error) {
	list := contract.KeyList{Keys: []contract.KeyState{}}
	err := h.each(ctx, func(key keys.Key) error {
		list.Keys = append(list.Keys, stateOf(key))
		return nil
	})
	return list, err
}

func (h *Handler) suspend(ctx context.Context, stamp contract.Stamp, req contract.SuspendRequest) (contract.KeyState, error) {
	var previous time.Time
	defer func() { outlast(previous) }()
	key, err := h.own(ctx, req.KeyID)
	if err != nil {
		return contract.KeyState{}, err
	}
	if key.Status == keys.Revoked {
		return contract.KeyState{}, keys.ErrRevoked
	}
	_, seen, err := latest(ctx, h.Store, key.ID)
	if err != nil {
		return contract.KeyState{}, err
	}
	// A repeat only hears the status.
	first, err := h.claim(ctx, stamp, key.ID)
	if err != nil || !first {
		return stateOf(key), err
	}
	previous = seen
	if req.Suspend {
		key, err = h.Keys.Suspend(ctx, key.ID, keys.Plugin)
		return stateOf(key), err
	}
	// So does a resumption that a later request has overtaken, on any replica.
	var overtaken bool
	key, err = h.Keys.ResumeUnless(ctx, key.ID, keys.Plugin, func(tx *sql.Tx) (bool, error) {
		signed, _, err := latest(ctx, tx, key.ID)
		overtaken = stamp.Time.Before(signed)
		return overtaken, err
	})
	if err == nil && !overtaken && key.SuspendedBy != "" {
		err = errHeld
	}
	return stateOf(key), err
}

// revoke needs no record of requests: revoking twice is revoking once.
func (h *Handler) revoke(ctx context.Context, _ contract.Stamp, req contract.RevokeRequest) (contract.KeyState, error) {
	key, err := h.own(ctx, req.KeyID)
	if err != nil {
		return contract.KeyState{}, err
	}
	defer outlast(key.Created)
	if err := h.hold(ctx, key); err != nil {
		return contract.KeyState{}, err
	}
	// Tidying up in Moodle now keeps that from overlapping the making of the next key.
	if key, err = h.Keys.RevokeOrLog(ctx, key.ID, h.Logger); err != nil {
		return contract.KeyState{}, err
	}
	return stateOf(key), nil
}

func (h *Handler) revokeAll(ctx context.Context, stamp contract.Stamp, _ contract.RevokeAllRequest) (count contract.Revoked, err error) {
	// A replay must not reach the keys that were made since.
	cutoff, err := h.firstSeen(ctx, stamp)
	if err == nil {
		count.Revoked, err = h.RevokeAll(ctx, cutoff)
	}
	return count, err
}

// RevokeAll revokes the keys that the plugin made up to that time, and returns
// how many were not revoked yet. It leaves Moodle to [keys.Service.Sweep].
func (h *Handler) RevokeAll(ctx context.Context, until time.Time) (revoked int, err error) {
	err = h.each(ctx, func(key keys.Key) error {
		if key.Status == keys.Revoked || key.Created.After(until) {
			return nil
		}
		if err := h.hold(ctx, key); err != nil {
			return err
		}
		revoked++
		_, err := h.Keys.Registry.Revoke(ctx, key.ID)
		return err
	})
	return revoked, err
}

// hold keeps an administrator's suspension of a key, which revoking it would
// erase, for the key that takes its place.
func (h *Handler) hold(ctx context.Context, key keys.Key) error {
	if key.SuspendedBy != keys.Administrator {
		return nil
	}
	_, err := h.Store.ExecContext(ctx, `UPDATE plugin_keys SET held = 1 WHERE key_id = ?`, key.ID)
	return err
}
