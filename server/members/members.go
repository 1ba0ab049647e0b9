// Package members keeps the people who may use the panel, and their
// credentials: passwords, one-time links, browser sessions and API tokens.
// Every credential is stored as a hash.
package members

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/bedel-mcp/bedel/server/history"
	"github.com/bedel-mcp/bedel/server/store"
)

// Role is a member's standing. Each role can do what those below it can.
type Role int

// The roles, in rising order.
const (
	RoleMember Role = iota + 1
	// RoleAdmin makes keys, and so can act as any Moodle user.
	RoleAdmin
	RoleOwner
)

// Roles lists the roles from lowest to highest.
var Roles = []Role{RoleMember, RoleAdmin, RoleOwner}

var roleNames = []string{"", "member", "admin", "owner"}

func (r Role) String() string { return roleNames[r] }

// ParseRole reads a role's name in any letter case.
func ParseRole(name string) (Role, error) {
	name = strings.ToLower(strings.TrimSpace(name))
	if name == "administrator" {
		return RoleAdmin, nil
	}
	if i := slices.Index(roleNames, name); i > 0 {
		return Role(i), nil
	}
	return 0, fmt.Errorf("unknown role %q: use owner, admin or member", name)
}

// Member is a person in the organisation.
type Member struct {
	ID, Name, Email string
	Role            Role
	// MoodleUserID is the Moodle account that the member has linked, or zero.
	MoodleUserID int64
	Created      time.Time

	password string
}

// Host stands for whoever can run commands on the state directory.
var Host = Member{Role: RoleOwner}

// Refusals, which a person can act on.
var (
	ErrNotFound      = errors.New("there is no such member")
	ErrForbidden     = errors.New("your role does not allow that")
	ErrLastOwner     = errors.New("the organisation needs an owner: make another first")
	ErrAlreadyLinked = errors.New("another member has linked that Moodle account")
)

// Service is the organisation's members.
type Service struct{ store *store.Store }

// New returns the members in st.
func New(st *store.Store) *Service { return &Service{st} }

const selectMembers = `SELECT id, name, email, role, COALESCE(moodle_user_id, 0), created_at, password FROM members`

func scan(row store.Scanner) (m Member, err error) {
	err = row.Scan(&m.ID, &m.Name, &m.Email, &m.Role, &m.MoodleUserID, store.Time(&m.Created), &m.password)
	return m, orMissing(err, ErrNotFound)
}

func orMissing(err, missing error) error {
	if errors.Is(err, sql.ErrNoRows) {
		return missing
	}
	return err
}

func find(ctx context.Context, db store.RowQuerier, column string, value any) (Member, error) {
	return scan(db.QueryRowContext(ctx, selectMembers+` WHERE `+column+` = ?`, value))
}

// Get returns a member, or [ErrNotFound].
func (s *Service) Get(ctx context.Context, id string) (Member, error) {
	return find(ctx, s.store, "id", id)
}

// ByEmail returns the member with that address in any letter case, or [ErrNotFound].
func (s *Service) ByEmail(ctx context.Context, email string) (Member, error) {
	return find(ctx, s.store, "email", FoldEmail(email))
}

// ByMoodleUser returns the member who linked that account, or [ErrNotFound].
func (s *Service) ByMoodleUser(ctx context.Context, userID int64) (Member, error) {
	return find(ctx, s.store, "moodle_user_id", userID)
}

// List returns everyone, the highest roles first.
func (s *Service) List(ctx context.Context) ([]Member, error) {
	return store.Collect(ctx, s.store, scan, selectMembers+` ORDER BY role DESC, LOWER(name), id`)
}

// CanManage reports whether m may give that role, and change those who have it.
func (m Member) CanManage(role Role) bool {
	return m.Role >= RoleAdmin && role >= RoleMember && role <= m.Role
}

// authorise is [Member.CanManage] for by as stored at this moment, so that a
// request in flight cannot outlive a demotion.
func authorise(ctx context.Context, tx *sql.Tx, by Member, role Role) error {
	if by != Host {
		stored, err := find(ctx, tx, "id", by.ID)
		if err != nil && !errors.Is(err, ErrNotFound) {
			return err
		}
		by.Role = min(by.Role, stored.Role)
	}
	if !by.CanManage(role) {
		return ErrForbidden
	}
	return nil
}

// manage runs change on a member whom by may manage, and undoes it if it leaves
// no owner.
func (s *Service) manage(ctx context.Context, by Member, id string, change func(*sql.Tx, Member) error) error {
	return s.store.Transact(ctx, func(tx *sql.Tx) error {
		m, err := find(ctx, tx, "id", id)
		if err != nil {
			return err
		}
		if err := authorise(ctx, tx, by, m.Role); err != nil {
			return err
		}
		if err := change(tx, m); err != nil || m.Role != RoleOwner {
			return err
		}
		if _, err = find(ctx, tx, "role", RoleOwner); errors.Is(err, ErrNotFound) {
			return ErrLastOwner
		}
		return err
	})
}

// SetRole changes a member's role. A demotion also ends the links that the
// member made, and the tokens of one who is no longer an administrator.
func (s *Service) SetRole(ctx context.Context, by Member, id string, role Role) error {
	return s.manage(ctx, by, id, func(tx *sql.Tx, m Member) error {
		if err := authorise(ctx, tx, by, role); err != nil || role == m.Role {
			return err
		}
		statements := []string{`UPDATE members SET role = ` + strconv.Itoa(int(role)) + ` WHERE id = ?`}
		if role < m.Role {
			statements = append(statements, `DELETE FROM member_links WHERE made_by = ?`)
		}
		if role < RoleAdmin {
			statements = append(statements, `DELETE FROM admin_tokens WHERE member_id = ?`)
		}
		for _, statement := range statements {
			if _, err := tx.ExecContext(ctx, statement, id); err != nil {
				return err
			}
		}
		return history.Record(ctx, tx, "member_role", m.Email, m.Role.String()+" → "+role.String())
	})
}

// Remove deletes a member with their sessions, tokens and links.
func (s *Service) Remove(ctx context.Context, by Member, id string) error {
	return s.manage(ctx, by, id, func(tx *sql.Tx, m Member) error {
		if _, err := tx.ExecContext(ctx, `DELETE FROM members WHERE id = ?`, id); err != nil {
			return err
		}
		return history.Record(ctx, tx, "member_removed", m.Email, m.Role.String())
	})
}

// LinkMoodle lets a Moodle account sign in as the member. The caller has seen
// the member sign in to that account. Zero removes the link.
func (s *Service) LinkMoodle(ctx context.Context, m Member, userID int64) error {
	return s.store.Transact(ctx, func(tx *sql.Tx) error {
		other, err := find(ctx, tx, "moodle_user_id", userID)
		if err == nil && other.ID != m.ID {
			return ErrAlreadyLinked
		} else if err != nil && !errors.Is(err, ErrNotFound) {
			return err
		}
		if _, err := tx.ExecContext(ctx, `UPDATE members SET moodle_user_id = NULLIF(?, 0) WHERE id = ?`, userID, m.ID); err != nil {
			return err
		}
		if userID == 0 {
			return history.Record(ctx, tx, "member_unlinked", m.Email, "")
		}
		return history.Record(ctx, tx, "member_linked", m.Email, fmt.Sprintf("id:%d", userID))
	})
}

// Sweep deletes expired links, sessions and tokens.
func (s *Service) Sweep(ctx context.Context) error {
	for _, table := range []string{"member_links", "browser_sessions", "admin_tokens"} {
		if _, err := s.store.ExecContext(ctx, `DELETE FROM `+table+` WHERE expires_at <= ?`, now()); err != nil {
			return err
		}
	}
	return nil
}

func now() store.Column { return store.Time(new(time.Now())) }

func newID() string { return strings.ToLower(rand.Text()[:12]) }
