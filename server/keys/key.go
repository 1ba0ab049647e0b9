// Package keys makes, changes and checks the keys that assistants present.
//
// A key is a JWT that holds only an id. Its limits and status live in the
// store, so a change takes effect on the next call.
package keys

import (
	"crypto/rand"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/bedel-mcp/bedel/server/policy"
	"github.com/bedel-mcp/bedel/server/store"
)

// Status is whether a key works.
type Status string

// The statuses. Revoked is final; Expired is derived from the time.
const (
	Active    Status = "active"
	Suspended Status = "suspended"
	Revoked   Status = "revoked"
	Expired   Status = "expired"
)

// Statuses lists every status.
var Statuses = []Status{Active, Suspended, Expired, Revoked}

// Party is who made or suspended a key.
type Party string

// The parties.
const (
	Administrator Party = "administrator"
	// Plugin is local_mcpconnector.
	Plugin Party = "plugin"
	// OAuth is a person who connected a client. The key is the grant.
	OAuth Party = "oauth"
	// Chat makes the key with which a member chats as their own Moodle user.
	Chat Party = "chat"
	// ParentKey suspends the keys within a suspended key.
	ParentKey Party = "parent key"
)

// Key is what is known of a key. It never exposes the JWT or the Moodle token.
type Key struct {
	ID       string `json:"id"`
	Name     string `json:"name"`
	Origin   Party  `json:"origin"`
	UserID   int64  `json:"userid"`
	Username string `json:"username"`
	policy.Limits
	Status      Status    `json:"status"`
	SuspendedBy Party     `json:"suspended_by,omitempty"`
	Created     time.Time `json:"created"`
	// Expires is zero for a key that never expires.
	Expires time.Time `json:"expires,omitzero"`
	// Parent is the key that this one is within, if any: see [Registry.Narrow].
	Parent string `json:"parent,omitempty"`

	stored      Status // Status, were it not for the expiry.
	serial      string
	signedUntil time.Time
	sealedToken string
	mintedID    int64
}

const columns = `name, origin, user_id, username, limits, status, suspended_by, created_at, expires_at,
	serial, signed_until, token, minted_id, parent, id`

// fields serves both as a statement's arguments and as Scan's destinations.
func (k *Key) fields() []any {
	return []any{&k.Name, &k.Origin, &k.UserID, &k.Username, store.JSON(&k.Limits), &k.stored, &k.SuspendedBy,
		store.Time(&k.Created), store.Time(&k.Expires), &k.serial, store.Time(&k.signedUntil), &k.sealedToken, &k.mintedID, &k.Parent, &k.ID}
}

func scan(row store.Scanner) (Key, error) {
	var k Key
	err := row.Scan(k.fields()...)
	k.deriveStatus()
	return k, err
}

// begin makes k a new, active key.
func (k *Key) begin() {
	k.ID, k.Created = strings.ToLower(rand.Text()[:10]), time.Now().UTC().Truncate(time.Microsecond)
	k.stored, k.Status = Active, Active
}

func (k *Key) deriveStatus() {
	k.Status = k.stored
	if k.stored != Revoked && !k.Expires.IsZero() && !time.Now().Before(k.Expires) {
		k.Status = Expired
	}
}

// Bars reports whether the key keeps its user out. The plugin gives a person one
// key, so suspending that one is a decision about the person.
func (k *Key) Bars() bool { return k.Origin == Plugin && k.SuspendedBy != "" }

// Allowance names what the key's calls and files count against. People make OAuth
// grants themselves, so more of them must not mean a larger share: a key within
// another shares that key's allowance, and a person's other grants share one.
func (k *Key) Allowance() string {
	switch {
	case k.Parent != "":
		return k.Parent
	case k.Origin == OAuth:
		return "grants of user " + strconv.FormatInt(k.UserID, 10)
	}
	return k.ID
}

// Serial changes when the key is rotated.
func (k *Key) Serial() string { return k.serial }

func (k *Key) tokenLabel() string { return "Moodle token of key " + k.ID }

// Errors of changing a key.
var (
	ErrNotFound  = errors.New("there is no such key: `bedel key list` shows the ids")
	ErrRevoked   = errors.New("the key is revoked, which is final: create a new one")
	ErrTokenLeft = errors.New("the key is revoked, but its Moodle token is left for the server to delete later")
)

// Refusal says why a presented key does not work, or why a key cannot take a
// change. Its holder may read it.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// FieldError is a fault in one part of a [Spec] or a [Change].
type FieldError struct {
	// Field is the name of the flag that sets it.
	Field string
	Err   error
}

func (e *FieldError) Error() string { return e.Field + ": " + e.Err.Error() }
func (e *FieldError) Unwrap() error { return e.Err }

// FieldErrors returns every [FieldError] that err joins.
func FieldErrors(err error) (found []*FieldError) {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		for _, err := range joined.Unwrap() {
			found = append(found, FieldErrors(err)...)
		}
	} else if field, ok := errors.AsType[*FieldError](err); ok {
		found = append(found, field)
	}
	return found
}

func inField(field string, err error) error {
	if err == nil {
		return nil
	}
	return &FieldError{field, err}
}
