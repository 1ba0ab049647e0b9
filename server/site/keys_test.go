package site

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/netip"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/internal/moodletest"
	"github.com/bedel-mcp/bedel/server/moodledb"
)

// user returns the id of an account, made if need be with that system role.
func (r realSite) user(username, role string) (id int64) {
	r.t.Helper()
	r.moodle.Run(r.t, `<?php require_once("$CFG->dirroot/user/lib.php");
		[$name, $role, $password] = $input;
		$id = $DB->get_field('user', 'id', ['username' => $name]) ?: user_create_user(['username' => $name, 'password' => $password,
			'firstname' => 'Key', 'lastname' => 'Holder', 'email' => "$name@example.com", 'confirmed' => 1, 'mnethostid' => $CFG->mnet_localhost_id]);
		$role && role_assign($DB->get_field('role', 'id', ['shortname' => $role]), $id, context_system::instance());
		return (int) $id;`, []string{username, role, moodletest.Password}, &id)
	return id
}

func (r realSite) mint(userID, serviceID int64) Token {
	r.t.Helper()
	token, err := r.Admin.MintToken(r.t.Context(), userID, serviceID, "Key <b>one</b> "+strings.Repeat("é", 300))
	check(r.t, err)
	return token
}

// wantGrants checks the user's assignments of Bedel's role, and authorisations.
func (r realSite) wantGrants(userID int64, roles, authorisations int) {
	r.t.Helper()
	gotRoles := r.column("SELECT id FROM {role_assignments} WHERE userid = ? AND component = ?", userID, Component)
	got := r.column("SELECT a.id FROM {external_services_users} a JOIN {external_services} s ON s.id = a.externalserviceid WHERE a.userid = ? AND s.name LIKE 'Bedel%'", userID)
	if len(gotRoles) != roles || len(got) != authorisations {
		r.t.Errorf("%d role assignments and %d authorisations, want %d and %d", len(gotRoles), len(got), roles, authorisations)
	}
}

func TestTokensAreIndependent(t *testing.T) {
	r, ctx := freshSite(t), t.Context()
	services := r.setUp()
	user := r.user("site_plain", "")
	first, second, other := r.mint(user, services[catalog.Student]), r.mint(user, services[catalog.Student]), r.mint(user, services[catalog.User])
	r.wantGrants(user, 2, 2)
	state, err := r.DB.Token(ctx, first.Secret)
	check(t, errors.Join(err, state.Check(time.Now(), netip.Addr{})))
	if state.ID != first.ID || state.Username != "site_plain" || strings.Contains(fmt.Sprint(first), first.Secret) {
		t.Errorf("got %+v for %v", state, first)
	}

	check(t, r.Admin.DeleteToken(ctx, Token{ID: second.ID, Secret: first.Secret}))
	check(t, r.Admin.DeleteToken(ctx, first))
	if _, err := r.DB.Token(ctx, first.Secret); !errors.Is(err, moodledb.ErrNotFound) {
		t.Errorf("a deleted token gives %v", err)
	}
	check(t, r.call(second, siteInfo))
	check(t, r.Admin.DeleteToken(ctx, second))
	check(t, r.call(other, siteInfo))
	r.wantGrants(user, 1, 1)

	check(t, r.Admin.GrantREST(ctx, user))
	check(t, r.Admin.DeleteToken(ctx, other))
	r.wantGrants(user, 1, 0)
	check(t, r.WithdrawREST(ctx, user))
	r.wantGrants(user, 0, 0)

	_, err = r.Admin.MintToken(ctx, user, 1, "mobile")
	wantError(t, err, "not one of Bedel's")
	_, err = r.Admin.MintToken(ctx, r.seen.facts.Guest, services[catalog.User], "guest")
	wantError(t, err, "who could hold a key")
}

func TestAnExpiredAuthorisationIsRefused(t *testing.T) {
	r := freshSite(t)
	user := r.user("site_plain", "")
	token := r.mint(user, r.setUp()[catalog.User])
	r.run(`$DB->set_field('external_services_users', 'validuntil', time() - 60, ['userid' => $input[0]]);`, []int64{user})
	t.Logf("Moodle's own answer: %v", r.call(token, siteInfo))
	state, err := r.DB.Token(t.Context(), token.Secret)
	check(t, err)
	wantError(t, state.Check(time.Now(), netip.Addr{}), "expired at")
}

// signIn returns a function that opens the site's pages as the user.
func (r realSite) signIn(username string) func(path string, form url.Values) string {
	jar, err := cookiejar.New(nil)
	check(r.t, err)
	browser := &http.Client{Jar: jar, Transport: r.REST.Transport()}
	open := func(path string, form url.Values) string {
		r.t.Helper()
		resp, err := browser.PostForm(r.URL+path, form)
		check(r.t, err)
		defer resp.Body.Close()
		page, err := io.ReadAll(resp.Body)
		check(r.t, err)
		return string(page)
	}
	loginToken := regexp.MustCompile(`name="logintoken" value="(\w+)"`).FindStringSubmatch(open("/login/index.php", nil))
	if loginToken == nil {
		r.t.Fatal("the site has no login form")
	}
	open("/login/index.php", url.Values{"username": {username}, "password": {moodletest.Password}, "logintoken": {loginToken[1]}})
	return open
}

// A manager is the hardest case: Moodle lets managers make and reset tokens.
func TestAKeyHolderCannotGetAToken(t *testing.T) {
	r := freshSite(t)
	service := r.setUp()[catalog.Manager]
	user := r.user("site_manager", "manager")
	token := r.mint(user, service)
	tokens := func() []string {
		return r.column("SELECT token FROM {external_tokens} WHERE externalserviceid = ?", service)
	}
	open := r.signIn("site_manager")
	pages := open("/user/managetoken.php", nil)
	sesskey := regexp.MustCompile(`"sesskey":"(\w+)"`).FindStringSubmatch(pages)
	if sesskey == nil || !strings.Contains(pages, "Bedel: manager") || strings.Contains(pages, "<b>one") {
		t.Fatal("the Security keys page does not list the token with its name as text")
	}
	pages += open("/user/managetoken.php", url.Values{"action": {"resetwstoken"}, "tokenid": {fmt.Sprint(token.ID)}, "confirm": {"1"}, "sesskey": {sesskey[1]}})
	for _, name := range []string{"", fmt.Sprint(service), "Bedel: manager"} {
		answer := open("/login/token.php", url.Values{"username": {"site_manager"}, "password": {moodletest.Password}, "service": {name}})
		if !strings.Contains(answer, "servicenotavailable") {
			t.Errorf("login/token.php for %q: %.200s", name, answer)
		}
		pages += open("/admin/tool/mobile/launch.php", url.Values{"service": {name}, "passport": {"1"}})
	}
	if got := tokens(); strings.Contains(pages, token.Secret) || len(got) != 1 || got[0] != token.Secret {
		t.Errorf("the token was shown or replaced: %d tokens", len(got))
	}

	// An administrator who saves the service's form gives it an empty short name.
	refresh(t, r.Site)
	r.run(`$DB->set_field('external_services', 'shortname', '', ['id' => $input[0]]);`, []int64{service})
	_, err := r.sharedCheck(t.Context(), false)
	check(t, err)
	if answer := open("/login/token.php", url.Values{"username": {"site_manager"}, "password": {moodletest.Password}, "service": {""}}); strings.Contains(answer, token.Secret) {
		t.Error("login/token.php hands out the token for an empty short name")
	}

	// A password change drops the token, and the page then makes one of its own.
	r.run(`webservice::delete_user_ws_tokens($input[0]);`, []int64{user})
	open("/user/managetoken.php", nil)
	t.Logf("tokens that Moodle made by itself: %d", len(tokens()))
	_, err = r.sharedCheck(t.Context(), false)
	check(t, err)
	open("/user/managetoken.php", nil)
	r.wantGrants(user, 0, 0)
	if got := tokens(); len(got) != 0 {
		t.Errorf("%d tokens are left", len(got))
	}
}
