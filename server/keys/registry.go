package keys

import (
	"context"
	"database/sql"
	"errors"
	"strings"
	"time"

	"github.com/bedel-mcp/bedel/server/store"
	"github.com/golang-jwt/jwt/v5"
)

// Registry is the stored keys. It needs no Moodle, so a key can be stopped
// while the site is down.
type Registry struct {
	store *store.Store
	byID  *sql.Stmt
}

const (
	selectKeys = `SELECT ` + columns + ` FROM access_keys`
	insertKey  = `INSERT INTO access_keys (` + columns + `) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`
	updateKey  = `UPDATE access_keys SET name = ?, origin = ?, user_id = ?, username = ?, limits = ?, status = ?, suspended_by = ?,
		created_at = ?, expires_at = ?, serial = ?, signed_until = ?, token = ?, minted_id = ?, parent = ? WHERE id = ?`
)

// NewRegistry returns the keys in st.
func NewRegistry(ctx context.Context, st *store.Store) (*Registry, error) {
	byID, err := st.PrepareContext(ctx, selectKeys+` WHERE id = ?`)
	return &Registry{store: st, byID: byID}, err
}

// Get returns a key, or [ErrNotFound].
func (r *Registry) Get(ctx context.Context, id string) (Key, error) { return get(ctx, r.byID, id) }

// Find is [Registry.Get] for text that may also be the key's own JWT, as
// BEDEL_KEY is, or a key that was found where it should not be.
func (r *Registry) Find(ctx context.Context, text string) (Key, error) {
	var claims jwt.RegisteredClaims
	if r.store.Secret.Verify(strings.TrimSpace(text), Audience, &claims) != nil {
		return r.Get(ctx, text)
	}
	id, serial, _ := strings.Cut(claims.ID, ".")
	k, err := r.Get(ctx, id)
	if err == nil && serial != k.serial {
		return Key{}, Refusal("that key was rotated, and no longer works: the one that replaced it has the id " + k.ID)
	}
	return k, err
}

func get(ctx context.Context, byID *sql.Stmt, id string) (Key, error) {
	k, err := scan(byID.QueryRowContext(ctx, strings.ToLower(strings.TrimSpace(id))))
	if errors.Is(err, sql.ErrNoRows) {
		return k, ErrNotFound
	}
	return k, err
}

// Filter picks keys. A zero field picks all.
type Filter struct {
	Origin Party
	UserID int64
	Status Status
	// Search is text in the id, the name or the username, in any letter case.
	Search string
	// After continues a listing after the key with this ID.
	After string
	Limit int
}

// List returns the keys that match, newest first.
func (r *Registry) List(ctx context.Context, f Filter) ([]Key, error) {
	where := f.where()
	const order = ` ORDER BY created_at DESC, id DESC`
	if f.Search != "" {
		return r.search(ctx, f, where.String()+order, where.Args)
	}
	query := selectKeys + where.String() + order
	if f.Limit > 0 {
		query, where.Args = query+` LIMIT ?`, append(where.Args, f.Limit)
	}
	return store.Collect(ctx, r.store, scan, query, where.Args...)
}

// search matches in Go, because SQLite knows the case of ASCII letters only.
func (r *Registry) search(ctx context.Context, f Filter, clauses string, args []any) ([]Key, error) {
	texts, err := store.Collect(ctx, r.store, func(row store.Scanner) (t [3]string, err error) {
		err = row.Scan(&t[0], &t[1], &t[2])
		return t, err
	}, `SELECT id, name, username FROM access_keys`+clauses, args...)
	if err != nil {
		return nil, err
	}
	wanted, found := strings.ToLower(f.Search), []Key{}
	for _, t := range texts {
		if !strings.Contains(strings.ToLower(strings.Join(t[:], " ")), wanted) {
			continue
		}
		k, err := r.Get(ctx, t[0])
		if err != nil {
			return nil, err
		}
		if found = append(found, k); len(found) == f.Limit {
			break
		}
	}
	return found, nil
}

// Count returns how many keys have that status.
func (r *Registry) Count(ctx context.Context, status Status) (n int, err error) {
	where := Filter{Status: status}.where()
	err = r.store.QueryRowContext(ctx, `SELECT COUNT(*) FROM access_keys`+where.String(), where.Args...).Scan(&n)
	return n, err
}

func (f Filter) where() store.Where {
	const expired = `status <> 'revoked' AND expires_at BETWEEN 1 AND ?`
	now := store.Time(new(time.Now()))
	var where store.Where
	where.If(f.Origin != "", "origin = ?", f.Origin)
	where.If(f.UserID != 0, "user_id = ?", f.UserID)
	where.If(f.Status == Expired, expired, now)
	where.If(f.Status != "" && f.Status != Expired, "status = ? AND NOT ("+expired+")", f.Status, now)
	where.If(f.After != "", "(created_at, id) < (SELECT created_at, id FROM access_keys WHERE id = ?)", f.After)
	return where
}

func (r *Registry) insert(ctx context.Context, k *Key) error {
	return r.store.Transact(ctx, func(tx *sql.Tx) error { return save(ctx, tx, &Key{}, k) })
}

// update applies change to the key as it is stored at that moment.
func (r *Registry) update(ctx context.Context, id string, change func(*Key) error) (Key, error) {
	return r.updateWith(ctx, id, func(_ *sql.Tx, k *Key) error { return change(k) })
}

func (r *Registry) updateWith(ctx context.Context, id string, change func(*sql.Tx, *Key) error) (k Key, err error) {
	err = r.store.Transact(ctx, func(tx *sql.Tx) error {
		if k, err = get(ctx, tx.StmtContext(ctx, r.byID), id); err != nil {
			return err
		}
		was := k
		if err := change(tx, &k); err != nil {
			return err
		}
		if k.Parent != "" && k.stored != Revoked {
			if err := r.checkWithinParent(ctx, tx, &k); err != nil {
				return err
			}
		}
		if err := save(ctx, tx, &was, &k); err != nil {
			return err
		}
		return r.fitChildren(ctx, tx, k, k.serial != was.serial)
	})
	k.deriveStatus()
	return k, err
}

// Suspend stops a key until it is resumed.
func (r *Registry) Suspend(ctx context.Context, id string, by Party) (Key, error) {
	return r.update(ctx, id, func(k *Key) error {
		if k.stored == Revoked {
			return ErrRevoked
		}
		if k.SuspendedBy != Administrator {
			k.stored, k.SuspendedBy = Suspended, by
		}
		return nil
	})
}

// Resume lifts a suspension. One that an administrator made stays in place
// unless an administrator lifts it: the returned key tells.
func (r *Registry) Resume(ctx context.Context, id string, by Party) (Key, error) {
	return r.ResumeUnless(ctx, id, by, func(*sql.Tx) (bool, error) { return false, nil })
}

// ResumeUnless is [Registry.Resume], but changes nothing if overtaken, which runs
// in the same transaction, reports true.
func (r *Registry) ResumeUnless(ctx context.Context, id string, by Party, overtaken func(*sql.Tx) (bool, error)) (Key, error) {
	return r.updateWith(ctx, id, func(tx *sql.Tx, k *Key) error {
		if k.stored == Revoked {
			return ErrRevoked
		}
		if yes, err := overtaken(tx); yes || err != nil {
			return err
		}
		if by == Administrator || by == k.SuspendedBy {
			k.stored, k.SuspendedBy = Active, ""
		}
		return nil
	})
}

// Revoke stops a key for good. [Service.Revoke] also deletes its Moodle token.
func (r *Registry) Revoke(ctx context.Context, id string) (Key, error) {
	return r.update(ctx, id, func(k *Key) error {
		k.stored, k.SuspendedBy = Revoked, ""
		return nil
	})
}

// MoodleToken returns the Moodle token behind a key, for the gateway to send.
func (r *Registry) MoodleToken(k Key) (string, error) {
	token, err := r.store.Secret.Unseal(k.tokenLabel(), k.sealedToken)
	return string(token), err
}
