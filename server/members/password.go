package members

import (
	"context"
	"database/sql"
	"errors"
	"net/mail"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"

	"github.com/bedel-mcp/bedel/server/history"
	"golang.org/x/crypto/bcrypt"
	"golang.org/x/text/unicode/norm"
)

const (
	minPassword = 12
	maxName     = 120
	maxEmail    = 254
	hashCost    = 11
)

// Faults in what a person typed. Several may be joined.
var (
	ErrName          = errors.New("give a name of one line and at most 120 characters")
	ErrEmail         = errors.New("that is not an email address")
	ErrEmailTaken    = errors.New("a member already has that email address")
	ErrShortPassword = errors.New("a password needs at least 12 characters")
	ErrLongPassword  = errors.New("a password can have at most 72 bytes")
	ErrWrongPassword = errors.New("the email address or the password is wrong")
)

// Profile is what a person gives on joining.
type Profile struct{ Name, Email, Password string }

// FoldEmail returns an address as it is stored and compared.
func FoldEmail(email string) string { return strings.ToLower(strings.TrimSpace(email)) }

func (p Profile) member() (Member, error) {
	m := Member{ID: newID(), Name: strings.TrimSpace(p.Name), Email: FoldEmail(p.Email)}
	var badEmail, badPassword error
	if address, err := mail.ParseAddress(m.Email); err != nil || address.Address != m.Email || len(m.Email) > maxEmail {
		badEmail = ErrEmail
	}
	m.password, badPassword = hash(p.Password)
	return m, errors.Join(checkName(m.Name), badEmail, badPassword)
}

func checkName(name string) error {
	if name == "" || utf8.RuneCountInString(name) > maxName || !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return ErrName
	}
	return nil
}

// hash composes accents first, because keyboards differ in how they send them.
func hash(password string) (string, error) {
	password = norm.NFC.String(password)
	if utf8.RuneCountInString(password) < minPassword {
		return "", ErrShortPassword
	}
	hashed, err := bcrypt.GenerateFromPassword([]byte(password), hashCost)
	if errors.Is(err, bcrypt.ErrPasswordTooLong) {
		err = ErrLongPassword
	}
	return string(hashed), err
}

// decoy makes an unknown address take as long to refuse as a wrong password.
var decoy = sync.OnceValues(func() (string, error) { return hash(newID()) })

// Authenticate returns the member with that address and password, or
// [ErrWrongPassword].
func (s *Service) Authenticate(ctx context.Context, email, password string) (Member, error) {
	m, err := s.ByEmail(ctx, email)
	if errors.Is(err, ErrNotFound) {
		m.password, err = decoy()
	}
	if err != nil {
		return Member{}, err
	}
	if bcrypt.CompareHashAndPassword([]byte(m.password), []byte(norm.NFC.String(password))) != nil || m.ID == "" {
		return Member{}, ErrWrongPassword
	}
	return m, nil
}

// ChangePassword replaces a member's password, and ends all their sessions.
func (s *Service) ChangePassword(ctx context.Context, m Member, current, next string) error {
	if _, err := s.Authenticate(ctx, m.Email, current); err != nil {
		return err
	}
	hashed, err := hash(next)
	if err != nil {
		return err
	}
	return s.store.Transact(ctx, func(tx *sql.Tx) error { return setPassword(ctx, tx, m, hashed) })
}

func setPassword(ctx context.Context, tx *sql.Tx, m Member, hashed string) error {
	if _, err := tx.ExecContext(ctx, `UPDATE members SET password = ? WHERE id = ?`, hashed, m.ID); err != nil {
		return err
	}
	if _, err := tx.ExecContext(ctx, `DELETE FROM browser_sessions WHERE member_id = ? OR member_id IS NULL AND moodle_user_id = ?`, m.ID, m.MoodleUserID); err != nil {
		return err
	}
	if _, err := tx.ExecContext(ctx, `DELETE FROM member_links WHERE member_id = ?`, m.ID); err != nil {
		return err
	}
	return history.Record(ctx, tx, "member_password", m.Email, "")
}
