package members

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"github.com/bedel-mcp/bedel/server/secret"
	"github.com/bedel-mcp/bedel/server/store"
)

// SessionLife is how long a sign-in lasts.
const SessionLife = 12 * time.Hour

// ErrNoSession is the error of a session that is unknown or has ended.
var ErrNoSession = errors.New("the session has ended: sign in again")

// Session is who is behind a browser at this moment.
type Session struct {
	// Member is zero for a Moodle user whom no member has linked.
	Member Member
	// MoodleUserID is set if the person signed in with Moodle.
	MoodleUserID int64
}

// StartSession returns the secret of a new session for a member or, with an
// empty memberID, for a Moodle user.
func (s *Service) StartSession(ctx context.Context, memberID string, moodleUserID int64) (string, error) {
	text := rand.Text()
	_, err := s.store.ExecContext(ctx, `INSERT INTO browser_sessions (digest, member_id, moodle_user_id, expires_at) VALUES (?, NULLIF(?, ''), ?, ?)`,
		secret.Digest(text), memberID, moodleUserID, store.Time(new(time.Now().Add(SessionLife))))
	return text, err
}

// Session returns a live session, or [ErrNoSession].
//
// An owner who signed in with Moodle acts as an administrator. Administrators
// can take over any Moodle account with a key, and must not become owners so.
func (s *Service) Session(ctx context.Context, text string) (session Session, err error) {
	var memberID string
	err = s.store.QueryRowContext(ctx, `SELECT COALESCE(member_id, ''), moodle_user_id FROM browser_sessions WHERE digest = ? AND expires_at > ?`,
		secret.Digest(text), now()).Scan(&memberID, &session.MoodleUserID)
	if err != nil {
		return session, orMissing(err, ErrNoSession)
	}
	if memberID != "" {
		session.Member, err = s.Get(ctx, memberID)
		return session, err
	}
	session.Member, err = s.ByMoodleUser(ctx, session.MoodleUserID)
	session.Member.Role = min(session.Member.Role, RoleAdmin)
	if errors.Is(err, ErrNotFound) {
		err = nil
	}
	return session, err
}

// EndSession signs a browser out.
func (s *Service) EndSession(ctx context.Context, text string) error {
	_, err := s.store.ExecContext(ctx, `DELETE FROM browser_sessions WHERE digest = ?`, secret.Digest(text))
	return err
}
