package members_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bedel-mcp/bedel/server/members"
	"github.com/bedel-mcp/bedel/server/store"
	"github.com/bedel-mcp/bedel/server/store/storetest"
)

const password = "a long test password"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func open(t *testing.T) (*members.Service, *store.Store) {
	st := storetest.Open(t)
	return members.New(st), st
}

func profile(name string) members.Profile {
	return members.Profile{Name: name, Email: name + "@example.org", Password: password}
}

func wantErr(t *testing.T, want error) func(any, error) {
	return func(_ any, err error) {
		t.Helper()
		if !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func TestFounding(t *testing.T) {
	s, st := open(t)
	ctx := t.Context()
	earlier, link := must(s.Found(ctx)), must(s.Found(ctx))
	if !st.Shared() {
		wantErr(t, members.ErrDeadLink)(s.Peek(ctx, earlier.Secret))
	}
	must(s.Add(ctx, members.RoleOwner, profile("owner")))
	wantErr(t, members.ErrDeadLink)(s.Accept(ctx, link.Secret, profile("late")))
	if again := must(s.Found(ctx)); again.Secret != "" {
		t.Error("a founding link was made although there is an owner")
	}
}

func TestALinkWorksOnce(t *testing.T) {
	s, _ := open(t)
	ctx := t.Context()
	must(s.Add(ctx, members.RoleOwner, profile("owner")))
	link := must(s.Invite(ctx, members.Host, members.RoleAdmin, ""))
	for want, p := range map[error]members.Profile{
		members.ErrEmailTaken:    profile("OWNER"),
		members.ErrName:          {Name: "a\nb", Email: "a@example.org", Password: password},
		members.ErrEmail:         {Name: "a", Email: "A <a@example.org>", Password: password},
		members.ErrShortPassword: {Name: "a", Email: "a@example.org", Password: "ççççççç"},
		members.ErrLongPassword:  {Name: "a", Email: "a@example.org", Password: strings.Repeat("x", 73)},
	} {
		wantErr(t, want)(s.Accept(ctx, link.Secret, p))
	}
	var joined atomic.Int32
	var all sync.WaitGroup
	for i := range 3 {
		all.Go(func() {
			if _, err := s.Accept(ctx, link.Secret, profile(fmt.Sprint("racer", i))); err == nil {
				joined.Add(1)
			}
		})
	}
	all.Wait()
	if joined.Load() != 1 {
		t.Errorf("%d joined", joined.Load())
	}
}

func TestCredentialsAreHashedAndExpire(t *testing.T) {
	s, st := open(t)
	ctx := t.Context()
	m := must(s.Add(ctx, members.RoleOwner, profile("owner")))
	link, token := must(s.Invite(ctx, m, members.RoleMember, "")), must(s.CreateToken(ctx, m, "script", time.Hour))
	session := must(s.StartSession(ctx, m.ID, 0))
	for _, name := range must(filepath.Glob(filepath.Join(st.Dir, "bedel.db*"))) {
		data := string(must(os.ReadFile(name)))
		for _, secret := range []string{password, link.Secret, token.Secret, session} {
			if strings.Contains(data, secret) {
				t.Errorf("%s holds %s", name, secret)
			}
		}
	}
	for _, table := range []string{"member_links", "admin_tokens", "browser_sessions"} {
		must(st.Exec(`UPDATE ` + table + ` SET expires_at = 1`))
	}
	wantErr(t, members.ErrDeadLink)(s.Peek(ctx, link.Secret))
	wantErr(t, members.ErrNoToken)(s.CheckToken(ctx, token.Secret))
	wantErr(t, members.ErrNoSession)(s.Session(ctx, session))
}

func TestResetEndsSessions(t *testing.T) {
	s, _ := open(t)
	ctx := t.Context()
	m := must(s.Add(ctx, members.RoleAdmin, profile("ana")))
	session := must(s.StartSession(ctx, m.ID, 0))
	wantErr(t, members.ErrForbidden)(s.LinkFor(ctx, m, m.ID, members.Reset))
	must(s.Accept(ctx, must(s.LinkFor(ctx, members.Host, m.ID, members.Reset)).Secret, members.Profile{Password: "uma senha com aça\u0303o"}))
	wantErr(t, members.ErrNoSession)(s.Session(ctx, session))
	wantErr(t, members.ErrWrongPassword)(s.Authenticate(ctx, m.Email, password))
	must(s.Authenticate(ctx, m.Email, "uma senha com aç\u00e3o"))
}

// Whatever members try on each other, with whatever stale idea of their own
// role, an owner is left and nobody holds or hands out more than their role.
func TestRandomChangesKeepTheRules(t *testing.T) {
	s, _ := open(t)
	ctx := t.Context()
	var people []members.Member
	for i := range 5 {
		people = append(people, must(s.Add(ctx, members.RoleOwner, profile(fmt.Sprint("m", i)))))
	}
	random := rand.New(rand.NewPCG(7, 7))
	for range 300 {
		by, target, role := people[random.IntN(5)], people[random.IntN(5)], members.Roles[random.IntN(3)]
		actor, _ := s.Get(ctx, by.ID)
		was, _ := s.Get(ctx, target.ID)
		link, noLink := s.Invite(ctx, target, members.RoleAdmin, "")
		token, _ := s.CreateToken(ctx, target, "script", time.Hour)
		var err error
		if random.IntN(30) == 0 {
			role, err = 0, s.Remove(ctx, by, target.ID)
		} else {
			err = s.SetRole(ctx, by, target.ID, role)
		}
		if err == nil && actor.Role < max(members.RoleAdmin, was.Role, role) {
			t.Fatalf("a %s made a %s a %q", actor.Role, was.Role, role)
		}
		now, _ := s.Get(ctx, target.ID)
		_, linkErr := s.Peek(ctx, link.Secret)
		_, tokenErr := s.CheckToken(ctx, token.Secret)
		if works := was.Role >= members.RoleAdmin && now.Role >= members.RoleAdmin; works != (tokenErr == nil) || (linkErr == nil) != (noLink == nil && now.Role >= was.Role) {
			t.Fatalf("from %q to %q: the link gives %v, the token %v", was.Role, now.Role, linkErr, tokenErr)
		}
		if !slices.ContainsFunc(must(s.List(ctx)), func(m members.Member) bool { return m.Role == members.RoleOwner }) {
			t.Fatal("no owner is left")
		}
	}
}
