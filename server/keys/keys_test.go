package keys_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/moodledb"
	"github.com/bedel-mcp/bedel/server/servertest"
	"github.com/google/go-cmp/cmp"
)

const siteInfo = "core_webservice_get_site_info"

func tokenOf(t *testing.T, b *servertest.Bedel, id string) string {
	t.Helper()
	key, err := b.Keys.Get(t.Context(), id)
	if err != nil {
		t.Fatal(err)
	}
	token, err := b.Keys.MoodleToken(key)
	if err != nil {
		t.Fatal(err)
	}
	return token
}

func inMoodle(t *testing.T, b *servertest.Bedel, token string) bool {
	t.Helper()
	_, err := b.Site.DB.Token(t.Context(), token)
	if err != nil && !errors.Is(err, moodledb.ErrNotFound) {
		t.Fatal(err)
	}
	return err == nil
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("error = %v, want %q", err, want)
	}
}

func TestLifeOfAKey(t *testing.T) {
	servertest.Both(t, func(t *testing.T, b *servertest.Bedel) {
		ctx := t.Context()
		key, sibling := b.Key(t, keys.Spec{User: " Teacher "}), b.Key(t, keys.Spec{User: "teacher"})
		if key.Role != catalog.EditingTeacher || key.Write || key.Status != keys.Active {
			t.Errorf("a default key is %+v", key.Key)
		}
		token := tokenOf(t, b, key.ID)
		claims, _ := base64.RawURLEncoding.DecodeString(strings.Split(key.JWT, ".")[1])
		if strings.Contains(string(claims), token) || strings.Contains(string(claims), "teacher") {
			t.Errorf("the JWT holds the token or the user: %s", claims)
		}

		if _, err := b.Keys.Suspend(ctx, key.ID, keys.Administrator); err != nil {
			t.Fatal(err)
		}
		_, err := key.Open(ctx)
		wantError(t, err, "suspended")
		if _, err := b.Keys.Resume(ctx, key.ID, keys.Administrator); err != nil {
			t.Fatal(err)
		}
		key.Text(t, siteInfo, `{}`)

		if _, err := b.Keys.Edit(ctx, key.ID, keys.Change{Role: new(catalog.Student)}); err != nil {
			t.Fatal(err)
		}
		if got := key.Refusal(t, "mod_assign_get_grades", `{"assignmentids":[1]}`); !strings.Contains(got, "needs the role") {
			t.Errorf("after lowering the role: %s", got)
		}
		key.Text(t, siteInfo, `{}`)

		rotated, err := b.Keys.Rotate(ctx, key.ID, nil)
		if err != nil {
			t.Fatal(err)
		}
		_, err = key.Open(ctx)
		wantError(t, err, "rotated")
		key.Issued = rotated
		key.Text(t, siteInfo, `{}`)

		last := tokenOf(t, b, key.ID)
		if _, err := b.Keys.Revoke(ctx, key.ID); err != nil {
			t.Fatal(err)
		}
		_, err = key.Open(ctx)
		wantError(t, err, "revoked")
		if inMoodle(t, b, token) || inMoodle(t, b, last) {
			t.Error("a token outlived its key")
		}
		if _, err := b.Keys.Resume(ctx, key.ID, keys.Administrator); !errors.Is(err, keys.ErrRevoked) {
			t.Errorf("resuming a revoked key: %v", err)
		}
		sibling.Text(t, siteInfo, `{}`)
	})
}

func TestGivenTokenIsNeverDeleted(t *testing.T) {
	b := servertest.Demo(t)
	owner := b.Key(t, keys.Spec{User: "teacher"})
	token := tokenOf(t, b, owner.ID)
	_, err := b.Keys.Create(t.Context(), keys.Spec{User: "student1", Token: token})
	wantError(t, err, "it belongs to teacher")

	borrower := b.Key(t, keys.Spec{Token: token})
	borrower.Text(t, siteInfo, `{}`)
	if _, err := b.Keys.Revoke(t.Context(), borrower.ID); err != nil {
		t.Fatal(err)
	}
	owner.Text(t, siteInfo, `{}`)
}

func TestSweepDeletesTheTokenOfAKeyRevokedWithoutMoodle(t *testing.T) {
	b := servertest.Demo(t)
	key := b.Key(t, keys.Spec{User: "teacher"})
	token := tokenOf(t, b, key.ID)
	if _, err := b.Keys.Registry.Revoke(t.Context(), key.ID); err != nil {
		t.Fatal(err)
	}
	if err := b.Keys.Sweep(t.Context()); err != nil || inMoodle(t, b, token) {
		t.Errorf("the token is left: %v", err)
	}
}

func TestBadSpecsNameTheirField(t *testing.T) {
	b := servertest.Demo(t)
	for _, test := range []struct {
		spec        keys.Spec
		field, want string
	}{
		{keys.Spec{}, "user", "give the username"},
		{keys.Spec{User: "nobody"}, "user", "nobody"},
		{keys.Spec{Token: "0123"}, "token", "no such token"},
		{keys.Spec{User: "student1", Role: catalog.Teacher}, "role", "teacher is above student"},
		{keys.Spec{User: "teacher", Tools: []string{"mod_forum_*,mod_fourm_*"}}, "tools", `"mod_fourm_*" matches no tool`},
		{keys.Spec{User: "teacher", Tools: []string{"core_group_create_groups"}}, "tools", "read-only"},
		{keys.Spec{User: "teacher", Tools: []string{"[unclosed"}}, "tools", "matches no tool"},
		{keys.Spec{User: "teacher", Tools: []string{"moodle_run_tool"}}, "tools", "every key has moodle_run_tool"},
		{keys.Spec{User: "teacher", Tools: []string{""}}, "tools", "empty"},
		{keys.Spec{User: "teacher", Courses: []string{" , "}}, "courses", "empty"},
		{keys.Spec{User: "teacher", Courses: []string{"BIO101,NOPE"}}, "courses", "NOPE"},
		{keys.Spec{User: "teacher", Name: "two\nlines"}, "name", "one line"},
		{keys.Spec{User: "teacher", Expires: time.Now().Add(-time.Hour)}, "expires", "in the past"},
	} {
		_, err := b.Keys.Create(t.Context(), test.spec)
		if bad, ok := errors.AsType[*keys.FieldError](err); !ok || bad.Field != test.field || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%+v gave %v, want %s: %s", test.spec, err, test.field, test.want)
		}
	}
	if made, _ := b.Keys.List(t.Context(), keys.Filter{}); len(made) > 0 {
		t.Errorf("%d keys were made", len(made))
	}
}

func TestNoKeyIsMadeThatCouldNotWork(t *testing.T) {
	b, ctx := servertest.Demo(t), t.Context()
	token, err := b.Demo.Token(ctx, "teacher")
	if err != nil {
		t.Fatal(err)
	}
	change := func(statement string) {
		t.Helper()
		if err := b.Demo.Exec(ctx, statement); err != nil {
			t.Fatal(err)
		}
	}
	change(`UPDATE {user} SET suspended = 1 WHERE username = 'student1'`)
	_, err = b.Keys.Create(ctx, keys.Spec{User: "student1"})
	wantError(t, err, "is suspended")
	var left int
	if err := b.Site.DB.QueryRow(ctx, `SELECT COUNT(*) FROM {external_tokens} WHERE token <> ?`, token).Scan(&left); err != nil || left > 0 {
		t.Errorf("%d tokens are left (%v)", left, err)
	}

	change(`UPDATE {external_tokens} SET validuntil = 100`)
	_, err = b.Keys.Create(ctx, keys.Spec{Token: token})
	wantError(t, err, "token expired")
	change(`UPDATE {external_tokens} SET validuntil = 0, iprestriction = '192.0.2.1'`)
	if _, err := b.Keys.Create(ctx, keys.Spec{Token: token}); err != nil {
		t.Errorf("a token for another address was refused: %v", err)
	}
}

func TestListsAsPeopleTypeThem(t *testing.T) {
	b := servertest.Demo(t)
	for _, typed := range [][]string{{"2,3"}, {"3 2"}, {"bio101; HIST201;"}, {"BIO101, 3", "2"}, {"2\r\n3\r\n"}} {
		key := b.Key(t, keys.Spec{User: "teacher", Courses: typed, Tools: []string{"Mod_Forum_* ; core_course_get_contents"}})
		if !slices.Equal(key.Courses, []int64{2, 3}) || !slices.Equal(key.Tools, []string{"core_course_get_contents", "mod_forum_*"}) {
			t.Errorf("%q gave %v and %v", typed, key.Courses, key.Tools)
		}
	}
}

func TestExpiry(t *testing.T) {
	b := servertest.Demo(t)
	key := b.Key(t, keys.Spec{User: "teacher", Expires: time.Now().Add(time.Hour)})
	_, err := b.Keys.Edit(t.Context(), key.ID, keys.Change{Expires: &time.Time{}})
	wantError(t, err, "rotate it")
	if _, err := b.Store.Exec(`UPDATE access_keys SET expires_at = 1`); err != nil {
		t.Fatal(err)
	}
	_, err = key.Open(t.Context())
	wantError(t, err, "expired")
	for status, want := range map[keys.Status]int{keys.Expired: 1, keys.Active: 0} {
		if got, err := b.Keys.List(t.Context(), keys.Filter{Status: status}); len(got) != want || err != nil {
			t.Errorf("%d keys are %s: %v", len(got), status, err)
		}
	}
	if key.Issued, err = b.Keys.Rotate(t.Context(), key.ID, &time.Time{}); err != nil {
		t.Fatal(err)
	}
	key.Text(t, siteInfo, `{}`)
}

func TestPluginCannotLiftAnAdministratorsSuspension(t *testing.T) {
	b, ctx := servertest.Demo(t), t.Context()
	id := b.Key(t, keys.Spec{User: "teacher"}).ID
	var got []string
	note := func(k keys.Key, err error) { got = append(got, fmt.Sprint(k.Status, " ", err)) }
	note(b.Keys.Suspend(ctx, id, keys.Plugin))
	note(b.Keys.Resume(ctx, id, keys.Plugin))
	note(b.Keys.Suspend(ctx, id, keys.Administrator))
	note(b.Keys.Suspend(ctx, id, keys.Plugin))
	note(b.Keys.Resume(ctx, id, keys.Plugin))
	note(b.Keys.Resume(ctx, id, keys.Administrator))
	const active, suspended = "active <nil>", "suspended <nil>"
	if diff := cmp.Diff([]string{suspended, active, suspended, suspended, suspended, active}, got); diff != "" {
		t.Error(diff)
	}
}

func TestParseExpiry(t *testing.T) {
	now := time.Date(2027, 1, 2, 10, 0, 0, 0, time.UTC)
	for text, want := range map[string]string{
		"90d": "2027-04-02T10:00:00Z", "2027-06-30": "2027-07-01T00:00:00Z", "2027/6/30": "2027-07-01T00:00:00Z",
		"2027-06-30T12:00:00Z": "2027-06-30T12:00:00Z", "Never": "0001-01-01T00:00:00Z",
	} {
		if got, err := keys.ParseExpiry(text, now); err != nil || got.Format(time.RFC3339) != want {
			t.Errorf("%q gave %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"01/02/2027", "90", ""} {
		_, err := keys.ParseExpiry(text, now)
		wantError(t, err, "not an expiry")
	}
	_, err := keys.ParseExpiry("6m", now)
	wantError(t, err, "write 6min or 6months")
}
