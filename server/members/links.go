package members

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"strings"
	"time"

	"github.com/bedel-mcp/bedel/server/history"
	"github.com/bedel-mcp/bedel/server/secret"
	"github.com/bedel-mcp/bedel/server/store"
)

// Purpose is what a one-time link does.
type Purpose string

// The purposes.
const (
	Invitation Purpose = "invitation"
	// Founding makes the first owner, and dies once there is one.
	Founding Purpose = "founding"
	// Reset sets a member's password.
	Reset Purpose = "reset"
	// Entry signs a member in.
	Entry Purpose = "entry"
)

// LinkPath is where the panel serves links: the secret follows it.
const LinkPath = "/join/"

// ErrDeadLink is the error of a link that is unknown, used, withdrawn or expired.
var ErrDeadLink = errors.New("the link is used or has expired: ask for a new one")

// Link is a one-time link into the panel.
type Link struct {
	ID      string
	Purpose Purpose
	// Role is what an invitation gives.
	Role Role
	// Note says whom an invitation is for.
	Note string
	// MemberID is whose a Reset or an Entry is.
	MemberID string
	Expires  time.Time
	// Secret is known only when the link is made.
	Secret string
}

// URL returns a new link's address on the server at origin.
func (l Link) URL(origin string) string { return origin + LinkPath + l.Secret }

const selectLinks = `SELECT id, purpose, role, note, COALESCE(member_id, ''), expires_at FROM member_links WHERE expires_at > ? AND `

func scanLink(row store.Scanner) (l Link, err error) {
	err = row.Scan(&l.ID, &l.Purpose, &l.Role, &l.Note, &l.MemberID, store.Time(&l.Expires))
	return l, orMissing(err, ErrDeadLink)
}

func (l *Link) insert(ctx context.Context, tx *sql.Tx, by Member) error {
	life := 24 * time.Hour
	if l.Purpose == Invitation {
		life *= 7
	}
	l.ID, l.Secret, l.Expires = newID(), rand.Text(), time.Now().Add(life)
	_, err := tx.ExecContext(ctx, `INSERT INTO member_links (id, digest, purpose, role, note, member_id, made_by, expires_at)
		VALUES (?, ?, ?, ?, ?, NULLIF(?, ''), NULLIF(?, ''), ?)`,
		l.ID, secret.Digest(l.Secret), l.Purpose, l.Role, l.Note, l.MemberID, by.ID, store.Time(&l.Expires))
	return err
}

// Invite makes a link that lets one person join with that role.
func (s *Service) Invite(ctx context.Context, by Member, role Role, note string) (Link, error) {
	l := Link{Purpose: Invitation, Role: role, Note: strings.TrimSpace(note)}
	if l.Note != "" && checkName(l.Note) != nil {
		return Link{}, ErrName
	}
	err := s.store.Transact(ctx, func(tx *sql.Tx) error {
		if err := authorise(ctx, tx, by, role); err != nil {
			return err
		}
		if err := l.insert(ctx, tx, by); err != nil {
			return err
		}
		return history.Record(ctx, tx, "invitation_made", l.ID, l.String())
	})
	return l, err
}

// String describes an invitation without its secret.
func (l Link) String() string { return strings.TrimSpace(l.Role.String() + " " + l.Note) }

// Found makes the first owner's link, and ends any earlier one unless another
// replica may have printed it. If there is an owner it returns the zero Link.
func (s *Service) Found(ctx context.Context) (l Link, err error) {
	err = s.store.Transact(ctx, func(tx *sql.Tx) error {
		if _, err := find(ctx, tx, "role", RoleOwner); !errors.Is(err, ErrNotFound) {
			return err
		}
		if !s.store.Shared() {
			if err := endFounding(ctx, tx); err != nil {
				return err
			}
		}
		l = Link{Purpose: Founding, Role: RoleOwner}
		return l.insert(ctx, tx, Host)
	})
	return l, err
}

func endFounding(ctx context.Context, tx *sql.Tx) error {
	_, err := tx.ExecContext(ctx, `DELETE FROM member_links WHERE purpose = ?`, Founding)
	return err
}

// LinkFor makes a [Reset] or an [Entry] link for a member. Whoever holds it can
// become that member, so only an owner may make one.
func (s *Service) LinkFor(ctx context.Context, by Member, id string, purpose Purpose) (Link, error) {
	l := Link{Purpose: purpose, MemberID: id}
	err := s.manage(ctx, by, id, func(tx *sql.Tx, m Member) error {
		if err := authorise(ctx, tx, by, RoleOwner); err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, `DELETE FROM member_links WHERE member_id = ?`, id); err != nil {
			return err
		}
		if err := l.insert(ctx, tx, by); err != nil {
			return err
		}
		return history.Record(ctx, tx, "member_link", m.Email, string(purpose))
	})
	return l, err
}

// Invitations returns those that can still be accepted.
func (s *Service) Invitations(ctx context.Context) ([]Link, error) {
	return store.Collect(ctx, s.store, scanLink, selectLinks+`purpose = ? ORDER BY expires_at DESC`, now(), Invitation)
}

// Withdraw ends an invitation.
func (s *Service) Withdraw(ctx context.Context, by Member, id string) error {
	return s.store.Transact(ctx, func(tx *sql.Tx) error {
		l, err := scanLink(tx.QueryRowContext(ctx, selectLinks+`purpose = ? AND id = ?`, now(), Invitation, id))
		if err != nil {
			return err
		}
		if err := authorise(ctx, tx, by, l.Role); err != nil {
			return err
		}
		if err := l.delete(ctx, tx); err != nil {
			return err
		}
		return history.Record(ctx, tx, "invitation_withdrawn", l.ID, l.String())
	})
}

// delete fails if another request has spent the link.
func (l Link) delete(ctx context.Context, tx *sql.Tx) error {
	deleted, err := store.Changed(tx.ExecContext(ctx, `DELETE FROM member_links WHERE id = ?`, l.ID))
	if err == nil && !deleted {
		return ErrDeadLink
	}
	return err
}

// Peek returns a live link without spending it, or [ErrDeadLink].
func (s *Service) Peek(ctx context.Context, text string) (Link, error) {
	return scanLink(s.store.QueryRowContext(ctx, selectLinks+`digest = ?`, now(), secret.Digest(text)))
}

// Accept spends a link and returns the member that it makes or belongs to. It
// reads as much of the profile as the link's purpose needs. After an error the
// link still works.
func (s *Service) Accept(ctx context.Context, text string, p Profile) (m Member, err error) {
	l, err := s.Peek(ctx, text)
	if err != nil {
		return m, err
	}
	var hashed string
	switch l.Purpose {
	case Invitation, Founding:
		m, err = p.member()
	case Reset:
		hashed, err = hash(p.Password)
	}
	if err != nil {
		return Member{}, err
	}
	err = s.store.Transact(ctx, func(tx *sql.Tx) error {
		if err := l.delete(ctx, tx); err != nil {
			return err
		}
		if l.MemberID == "" {
			return m.join(history.By(ctx, m.Email), tx, l)
		}
		if m, err = find(ctx, tx, "id", l.MemberID); err != nil || l.Purpose == Entry {
			return err
		}
		return setPassword(history.By(ctx, m.Email), tx, m, hashed)
	})
	return m, err
}

func (m *Member) join(ctx context.Context, tx *sql.Tx, l Link) error {
	if _, err := find(ctx, tx, "email", m.Email); err == nil {
		return ErrEmailTaken
	} else if !errors.Is(err, ErrNotFound) {
		return err
	}
	m.Role, m.Created = l.Role, time.Now()
	_, err := tx.ExecContext(ctx, `INSERT INTO members (id, name, email, role, password, created_at) VALUES (?, ?, ?, ?, ?, ?)`,
		m.ID, m.Name, m.Email, m.Role, m.password, store.Time(&m.Created))
	if err == nil && m.Role == RoleOwner {
		err = endFounding(ctx, tx)
	}
	if err != nil {
		return err
	}
	return history.Record(ctx, tx, "member_joined", m.Email, m.Role.String()+", "+string(l.Purpose)+" "+l.ID)
}

// Add makes a member without a link passing through anyone's hands.
func (s *Service) Add(ctx context.Context, role Role, p Profile) (Member, error) {
	l, err := s.Invite(ctx, Host, role, "")
	if err != nil {
		return Member{}, err
	}
	return s.Accept(ctx, l.Secret, p)
}
