package ui

import (
	"context"
	"errors"
	"net/http"
	"net/netip"
	"net/url"

	"github.com/bedel-mcp/bedel/server/history"
	"github.com/bedel-mcp/bedel/server/members"
	"github.com/gin-gonic/gin"
)

// Level is how far a visitor is trusted. Each level includes those below it.
type Level int

// The levels, in rising order.
const (
	Anonymous Level = iota
	// MoodleUser signed in with Moodle and is no member.
	MoodleUser
	Member
	Administrator
	Owner
)

// Visitor is who sent a request, as the store had it when the request arrived.
type Visitor struct {
	Level Level
	Name  string
	// Member is zero below the level [Member].
	Member members.Member
	// MoodleUserID is the account that signed in, or that the member has linked.
	// It is zero if there is none.
	MoodleUserID int64
	// Actor names the visitor in the audit and the history.
	Actor string
	// Address is [Caller].
	Address netip.Addr
}

// VisitorOf returns the visitor of a request to [Web.Routes].
func VisitorOf(ctx context.Context) Visitor { return current(ctx).visitor }

// SignInPath is the panel's sign-in page. Its parameter next is a local path.
const SignInPath = "/sign-in"

const sessionCookie = "session"

func (w *Web) identify(c *gin.Context) {
	secret := w.Cookie(c, sessionCookie)
	if secret == "" {
		return
	}
	ctx := c.Request.Context()
	v, err := w.visitor(ctx, secret)
	// While a session cannot be checked, its person can still sign in another way.
	if errors.Is(err, members.ErrNoSession) || err != nil && c.FullPath() == SignInPath {
		return
	} else if err != nil {
		Fail(c, err)
		return
	}
	v.Address = Caller(c)
	current(ctx).visitor = v
	c.Request = c.Request.WithContext(history.By(ctx, v.Actor))
}

func (w *Web) visitor(ctx context.Context, secret string) (Visitor, error) {
	session, err := w.Members.Session(ctx, secret)
	if err != nil {
		return Visitor{}, err
	}
	m := session.Member
	v := Visitor{Level: MoodleUser + Level(m.Role), Name: m.Name, Member: m, MoodleUserID: m.MoodleUserID, Actor: m.Email}
	if session.MoodleUserID == 0 {
		return v, nil
	}
	users, err := w.Site.DB.Users(ctx, []int64{session.MoodleUserID})
	if err != nil {
		return Visitor{}, err
	}
	user, ok := users[session.MoodleUserID]
	if !ok || user.Deleted || user.Suspended {
		return Visitor{}, members.ErrNoSession
	}
	if v.Level == MoodleUser {
		v.Name, v.MoodleUserID, v.Actor = user.FullName, user.ID, "Moodle user "+user.Username
	}
	return v, nil
}

// Require is middleware that admits visitors of that level and above. It sends
// an anonymous one to sign in.
func Require(level Level) gin.HandlerFunc {
	return func(c *gin.Context) {
		ctx := c.Request.Context()
		switch r := current(ctx); {
		case r.visitor.Level >= level:
		case r.visitor.Level == Anonymous && r.back == "/":
			Redirect(c, SignInPath, "")
		case r.visitor.Level == Anonymous:
			Redirect(c, SignInPath+"?next="+url.QueryEscape(r.back), "")
		case level == Owner:
			Refuse(c, http.StatusForbidden, tr(ctx, "owners_only"))
		default:
			Refuse(c, http.StatusForbidden, tr(ctx, "forbidden"))
		}
	}
}

// SignIn gives the browser a new session as a member or, with an empty
// memberID, as a Moodle user. It takes effect with the next request.
func (w *Web) SignIn(c *gin.Context, memberID string, moodleUserID int64) error {
	ctx := c.Request.Context()
	if err := w.Members.EndSession(ctx, w.Cookie(c, sessionCookie)); err != nil {
		return err
	}
	secret, err := w.Members.StartSession(ctx, memberID, moodleUserID)
	if err == nil {
		w.SetCookie(c, sessionCookie, secret, members.SessionLife)
	}
	return err
}

// SignOut ends the browser's session.
func (w *Web) SignOut(c *gin.Context) error {
	w.SetCookie(c, sessionCookie, "", 0)
	return w.Members.EndSession(c.Request.Context(), w.Cookie(c, sessionCookie))
}
