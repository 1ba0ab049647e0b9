package keys

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/bedel-mcp/bedel/server/store"
)

// Narrowing is a request for a key within another.
type Narrowing struct {
	// Parent and Serial name the key as it was presented.
	Parent, Serial string
	Name           string
	Write          bool
	// Courses are the parent's if nil.
	Courses []int64
	Expires time.Time
}

// Narrow makes an OAuth grant's key within its parent, or returns a [Refusal].
// The key uses the parent's Moodle token, and follows every later change that
// narrows or stops the parent.
func (r *Registry) Narrow(ctx context.Context, n Narrowing) (Key, error) {
	k := Key{Origin: OAuth, Parent: n.Parent}
	k.begin()
	var errs [2]error
	k.Name, errs[0] = checkName(n.Name)
	k.Expires, errs[1] = checkExpiry(n.Expires)
	if err := errors.Join(errs[:]...); err != nil {
		return Key{}, err
	}
	err := r.store.Transact(ctx, func(tx *sql.Tx) error {
		parent, err := get(ctx, tx.StmtContext(ctx, r.byID), n.Parent)
		if err != nil {
			return err
		}
		k.UserID, k.Username, k.Role, k.Write, k.Courses = parent.UserID, parent.Username, parent.Role, n.Write, n.Courses
		if err := r.fit(&k, parent); err != nil {
			return err
		}
		if parent.Status != Active || parent.serial != n.Serial || parent.Parent != "" || k.stored != Active {
			return Refusal("the key that was pasted has since been stopped, rotated or narrowed")
		}
		k.signedUntil = orForever(k.Expires)
		return save(ctx, tx, &Key{}, &k)
	})
	return k, err
}

// fit brings a key within its parent. What it takes away is not given back when
// the parent is widened, except for the tools, which are always the parent's.
func (r *Registry) fit(k *Key, parent Key) error {
	k.Role, k.Write, k.Tools = min(k.Role, parent.Role), k.Write && parent.Write, parent.Tools
	if orForever(parent.Expires).Before(orForever(k.Expires)) {
		k.Expires = parent.Expires
	}
	shared := slices.DeleteFunc(slices.Clone(k.Courses), func(id int64) bool { return !slices.Contains(parent.Courses, id) })
	switch {
	case len(parent.Courses) == 0:
	case len(k.Courses) == 0:
		k.Courses = parent.Courses
	case len(shared) == 0: // An empty list would allow every course.
		k.stored = Revoked
	default:
		k.Courses = shared
	}
	switch {
	case parent.stored == Revoked || k.stored == Revoked:
		k.stored, k.SuspendedBy, k.sealedToken = Revoked, "", ""
		return nil
	case parent.stored == Suspended && k.stored == Active:
		k.stored, k.SuspendedBy = Suspended, ParentKey
	case parent.stored == Active && k.SuspendedBy == ParentKey:
		k.stored, k.SuspendedBy = Active, ""
	}
	token, err := r.MoodleToken(parent)
	k.sealedToken = r.store.Secret.Seal(k.tokenLabel(), []byte(token))
	return err
}

// checkWithinParent refuses a change that would take a key beyond its parent.
func (r *Registry) checkWithinParent(ctx context.Context, tx *sql.Tx, k *Key) error {
	parent, err := get(ctx, tx.StmtContext(ctx, r.byID), k.Parent)
	if err != nil {
		return err
	}
	wanted := *k
	if err := r.fit(k, parent); err != nil {
		return err
	}
	if k.Fingerprint() != wanted.Fingerprint() || !k.Expires.Equal(wanted.Expires) || k.stored == Revoked && wanted.stored != Revoked {
		return Refusal(fmt.Sprintf("this grant was made with the key %s: it has that key's tools, and cannot exceed its other limits", parent.ID))
	}
	return nil
}

// fitChildren passes a change of a key on to the keys within it.
func (r *Registry) fitChildren(ctx context.Context, tx *sql.Tx, parent Key, rotated bool) error {
	children, err := store.Collect(ctx, tx, scan, selectKeys+` WHERE parent = ? AND status <> 'revoked'`, parent.ID)
	if err != nil {
		return err
	}
	for _, k := range children {
		was := k
		if rotated { // Whoever had the old key may have made the grant.
			k.stored = Revoked
		}
		if err := r.fit(&k, parent); err != nil {
			return err
		}
		if err := save(ctx, tx, &was, &k); err != nil {
			return err
		}
	}
	return nil
}
