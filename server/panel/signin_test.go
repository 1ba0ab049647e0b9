package panel_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/bedel-mcp/bedel/server"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/members"
	"github.com/bedel-mcp/bedel/server/panel/ui/uitest"
	"github.com/bedel-mcp/bedel/server/pluginapi"
)

func TestSignIn(t *testing.T) {
	s := start(t, func(c *server.Config) { c.Address.URL = strings.Replace(c.Address.URL, "http:", "https:", 1) })
	stranger := browser{t: t, s: s}
	stranger.post("/sign-in", "email", "owner@example.org", "password", "not the password").want(t, 422, "is wrong", "owner@example.org")
	for next, want := range map[string]string{"/keys?q=a": "/keys?q=a", "//other.example": "/", `/\other.example`: "/", "/\t/other.example": "/", "https://other.example": "/"} {
		r := stranger.post("/sign-in", "email", " Owner@Example.org ", "password", uitest.Password, "next", next).want(t, 303)
		if got := r.header.Get("Location"); got != want {
			t.Errorf("next=%q led to %q", next, got)
		}
		cookie := must(http.ParseSetCookie(r.header.Get("Set-Cookie")))
		if cookie.Name != "__Host-bedel_session" || !cookie.Secure || !cookie.HttpOnly || cookie.SameSite != http.SameSiteLaxMode {
			t.Fatalf("the cookie is %s", cookie)
		}
		owner := stranger.follow(r)
		owner.get("/keys").want(t, 200)
		browser{t, s, "bedel_session=" + cookie.Value}.get("/keys").want(t, 303)
		owner.post("/sign-out").want(t, 303)
		owner.get("/keys").want(t, 303)
	}
}

func TestGuessingIsLimited(t *testing.T) {
	s := start(t)
	// The window slides, so a burst that straddles its edge gets a little more.
	refused := func(limit int, try func(i int) reply) {
		t.Helper()
		for i := range 2 * limit {
			if r := try(i); r.status == http.StatusTooManyRequests && i >= limit && r.header.Get("Retry-After") != "" {
				return
			}
		}
		t.Errorf("no limit near %d", limit)
	}
	refused(10, func(i int) reply {
		return s.send(t, "POST", "/sign-in", "email=owner@example.org&password=x", "X-Forwarded-For", fmt.Sprint("192.0.2.", i))
	})
	refused(30, func(i int) reply {
		return s.send(t, "POST", "/join/guess", "", "X-Forwarded-For", fmt.Sprint("2001:db8::", i+1))
	})
}

// throughMoodle plays Moodle's part in a sign-in that r began.
func (b browser) throughMoodle(r reply, userID int64) reply {
	b.t.Helper()
	r.want(b.t, 303)
	state := must(url.Parse(r.header.Get("Location"))).Query().Get("state")
	callback := must(b.s.SignIn.Deliver(b.t.Context(), pluginapi.Delivery{State: state, UserID: userID}))
	return b.follow(r).get(strings.TrimPrefix(callback, b.s.origin))
}

func TestMoodleSignIn(t *testing.T) {
	s := start(t)
	check(t, pluginapi.NewConnection().Save(t.Context(), s.Store))
	mine := s.Key(t, keys.Spec{User: "admin", Name: "My laptop"})
	theirs := s.Key(t, keys.Spec{User: "teacher", Name: "Their laptop"})
	stranger := browser{t: t, s: s}
	visitor := stranger.follow(stranger.throughMoodle(stranger.get("/sign-in/moodle"), mine.UserID).want(t, 303))

	// Even Moodle's administrator is no member.
	visitor.get("/keys").want(t, 403)
	if page := visitor.get("/connections").want(t, 200, "My laptop"); strings.Contains(page.body, "Their laptop") {
		t.Error("another user's key is listed")
	}
	visitor.post("/connections/"+theirs.ID+"/revoke").want(t, 404)
	visitor.post("/connections/"+mine.ID+"/revoke").want(t, 303)
	if a, b := must(s.Keys.Get(t.Context(), mine.ID)), must(s.Keys.Get(t.Context(), theirs.ID)); a.Status != keys.Revoked || b.Status != keys.Active {
		t.Errorf("the keys are %s and %s", a.Status, b.Status)
	}

	owner := s.as(t, s.owner)
	owner.post("/account/link", "confirm", "a guess").want(t, 422)
	owner.throughMoodle(owner.post("/account/link", "confirm", uitest.Password), mine.UserID).want(t, 303)
	visitor.get("/keys").want(t, 200, "owner@example.org")
	visitor.post("/organisation/invitations", "role", "owner").want(t, 403, "with their password")
	other := s.as(t, uitest.Member(t, s.Members, members.RoleMember, "other"))
	other.throughMoodle(other.post("/account/link", "confirm", uitest.Password), mine.UserID).want(t, 409)
	owner.post("/account/unlink").want(t, 303)
	visitor.get("/keys").want(t, 403)

	owner.post("/organisation/sign-in", "roles", "admin").want(t, 303)
	stranger.throughMoodle(stranger.get("/sign-in/moodle"), theirs.UserID).want(t, 403)
}

func TestDemotionBitesAtOnce(t *testing.T) {
	s := start(t)
	m := uitest.Member(t, s.Members, members.RoleAdmin, "ana")
	admin, owner := s.as(t, m), s.as(t, s.owner)
	admin.post("/organisation/members/"+m.ID+"/role", "role", "owner").want(t, 403)
	admin.post("/organisation/members/"+s.owner.ID+"/remove").want(t, 403)
	owner.post("/organisation/members/"+s.owner.ID+"/remove").want(t, 409)
	owner.post("/organisation/members/"+m.ID+"/role", "role", "member").want(t, 303)
	admin.get("/keys").want(t, 403)
	admin.get("/catalogue").want(t, 200)
	owner.post("/organisation/members/"+m.ID+"/remove").want(t, 303)
	admin.get("/catalogue").want(t, 303)
	owner.get("/audit/changes").want(t, 200, "admin → member", "Member removed")
}

func TestNobodyRevokesTheirWayOutOfASuspension(t *testing.T) {
	s := start(t)
	key := s.Key(t, keys.Spec{User: "teacher", Origin: keys.Plugin})
	holder, path := browser{t, s, uitest.Session(t, s.Members, "", key.UserID).String()}, "/connections/"+key.ID+"/revoke"
	for _, by := range []keys.Party{keys.Administrator, keys.Plugin} {
		must(s.Keys.Suspend(t.Context(), key.ID, by))
		if strings.Contains(holder.get("/connections").want(t, 200, "Suspended").body, path) {
			t.Error("the page offers to revoke the key")
		}
		holder.post(path).want(t, 409, "only an administrator")
		must(s.Keys.Resume(t.Context(), key.ID, by))
	}
	holder.post(path).want(t, 303)

	path = "/connections/" + s.Key(t, keys.Spec{User: "teacher", Origin: keys.Chat}).ID + "/revoke"
	if strings.Contains(holder.get("/connections").want(t, 200, "Only your chat").body, path) {
		t.Error("the page offers to revoke the chat's key")
	}
	holder.post(path).want(t, 409, "unlink your Moodle account")
}

func TestAFormThatStallsIsToldSo(t *testing.T) {
	// The server cancels a request whose body it could not read.
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	s, answer := start(t), httptest.NewRecorder()
	req := httptest.NewRequestWithContext(ctx, "POST", s.Address.URL+"/sign-in", iotest.ErrReader(os.ErrDeadlineExceeded))
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	must(s.Handler()).ServeHTTP(answer, req)
	if answer.Code != 400 || !strings.Contains(answer.Body.String(), "too slowly") {
		t.Errorf("got %d: %s", answer.Code, answer.Body)
	}
}

func TestAFormLeadsBackToItsPage(t *testing.T) {
	s := start(t)
	stranger := browser{t: t, s: s}
	stranger.post("/sign-in?next=%2Fkeys", "email", "owner@example.org").want(t, 422, `name="back" value="/sign-in?next=%2Fkeys"`)
	s.as(t, s.owner).post("/account/password").want(t, 422, `name="back" value="/account"`)
	for _, step := range []struct {
		reply reply
		want  string
	}{
		{stranger.post("/keys/abc/suspend"), "/sign-in?next=%2Fkeys%2Fabc"},
		{stranger.post("/organisation/tokens/abc/revoke"), "/sign-in?next=%2Forganisation%2Ftokens"},
		{stranger.post("/sign-in?next=%2Fkeys", "email", "owner@example.org", "password", uitest.Password), "/keys"},
	} {
		if got := step.reply.want(t, 303).header.Get("Location"); got != step.want {
			t.Errorf("led to %q, want %q", got, step.want)
		}
	}
}

func TestAnOutageSignsNobodyOut(t *testing.T) {
	s := start(t)
	owner := s.as(t, s.owner)
	must(s.Store.ExecContext(t.Context(), `ALTER TABLE browser_sessions RENAME TO away`))
	if cookie := owner.get("/keys").want(t, 500).header.Get("Set-Cookie"); cookie != "" {
		t.Errorf("the outage set the cookie %s", cookie)
	}
	owner.get("/sign-in").want(t, 200)
	must(s.Store.ExecContext(t.Context(), `ALTER TABLE away RENAME TO browser_sessions`))
	owner.get("/keys").want(t, 200)
}
