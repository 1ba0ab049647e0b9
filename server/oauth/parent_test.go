package oauth_test

import (
	"fmt"
	"net/url"
	"testing"
	"time"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/servertest"
)

func (a *app) course(shortName string) string {
	return fmt.Sprint(must(a.Site.DB.FindCourse(a.t.Context(), shortName)).ID)
}

func (a *app) createGroup(tokens reply, course string) reply {
	return a.run(tokens.field("access_token"), "core_group_create_groups", `{"groups":[{"courseid":`+course+`,"name":"New group","description":""}]}`)
}

func TestAGrantFollowsThePastedKey(t *testing.T) {
	a, ctx := newApp(t, servertest.Demo(t)), t.Context()
	course := a.course("BIO101")
	edit := func(changes ...keys.Change) func(string) {
		return func(id string) {
			for _, change := range changes {
				must(a.Keys.Edit(ctx, id, change))
			}
		}
	}
	suspend := func(id string) { must(a.Keys.Suspend(ctx, id, keys.Administrator)) }
	for _, test := range []struct {
		name   string
		change func(id string)
		status int
		want   string
	}{
		{"suspended", suspend, 401, "suspended"},
		{"resumed", func(id string) { suspend(id); must(a.Keys.Resume(ctx, id, keys.Administrator)) }, 200, "New group"},
		{"revoked", func(id string) { must(a.Keys.Revoke(ctx, id)) }, 401, "revoked"},
		{"rotated", func(id string) { must(a.Keys.Rotate(ctx, id, nil)) }, 401, "revoked"},
		{"read-only", edit(keys.Change{Write: new(false)}), 200, "read-only"},
		{"widened again", edit(keys.Change{Write: new(false)}, keys.Change{Write: new(true)}), 200, "read-only"},
		{"fewer tools", edit(keys.Change{Tools: &[]string{"core_course_*"}}), 200, "allowed tools"},
		{"lower role", edit(keys.Change{Role: new(catalog.Student)}), 200, "has the role student"},
		{"other courses", edit(keys.Change{Courses: &[]string{"HIST201"}}), 401, "revoked"},
		{"expired", func(id string) {
			end := time.Now().Add(1500 * time.Millisecond).Truncate(time.Second)
			edit(keys.Change{Expires: &end})(id)
			time.Sleep(time.Until(end))
		}, 401, "expired"},
	} {
		t.Log(test.name)
		key := a.Key(t, keys.Spec{User: "teacher", Write: true})
		tokens := a.connect(a.paste(key.JWT), "access=write&range=some&course="+course)
		test.change(key.ID)
		a.createGroup(tokens, course).expect(test.status, test.want)
		if refreshed := a.refresh(tokens, ""); (refreshed.status == 200) != (test.status == 200) {
			t.Errorf("%s: refreshing gave %s", test.name, refreshed.body)
		}
	}
}

func TestAGrantCannotBeWidenedBeyondThePastedKey(t *testing.T) {
	a, ctx := newApp(t, servertest.Demo(t)), t.Context()
	key := a.Key(t, keys.Spec{User: "teacher", Courses: []string{"BIO101"}, Tools: []string{"core_*"}, Expires: time.Now().Add(time.Hour)})
	tokens := a.connect(a.paste(key.JWT), "")
	grant := a.grants(keys.Active)[0]
	if grant.Parent != key.ID || grant.Fingerprint() != key.Fingerprint() || !grant.Expires.Equal(key.Expires) {
		t.Errorf("the grant is %+v within %+v", grant, key.Key)
	}
	for _, change := range []keys.Change{
		{Write: new(true)}, {Courses: new([]string)}, {Courses: &[]string{"HIST201"}}, {Tools: new([]string)}, {Expires: new(time.Time)},
	} {
		if k, err := a.Keys.Edit(ctx, grant.ID, change); err == nil {
			t.Errorf("the grant became %+v", k)
		}
	}
	must(a.Keys.Edit(ctx, grant.ID, keys.Change{Name: new("Laptop")}))
	must(a.Keys.Suspend(ctx, key.ID, keys.Administrator))
	must(a.Keys.Resume(ctx, grant.ID, keys.Administrator))
	a.call(tokens).expect(401, "suspended")
	must(a.Keys.Resume(ctx, key.ID, keys.Administrator))

	must(a.Keys.Revoke(ctx, grant.ID))
	key.Text(t, "core_webservice_get_site_info", `{}`)

	code := a.allow(a.paste(key.JWT), "").answer().Get("code")
	must(a.Keys.Rotate(ctx, key.ID, nil))
	a.exchange(code, "").expect(400, "invalid_grant")
}

func TestThePastedKeysTokenStillBinds(t *testing.T) {
	a, ctx := newApp(t, servertest.Demo(t)), t.Context()
	key := a.Key(t, keys.Spec{User: "teacher", Write: true})
	must(0, a.Demo.Exec(ctx, `DELETE FROM {external_services_functions} WHERE functionname = 'core_group_create_groups'`))
	key = a.Key(t, keys.Spec{Token: must(a.Keys.MoodleToken(key.Key)), Write: true})
	tokens := a.connect(a.paste(key.JWT), "access=write&range=some&course="+a.course("BIO101"))
	a.createGroup(tokens, a.course("BIO101")).expect(200, "not in the Moodle service")

	must(0, a.Demo.Exec(ctx, `UPDATE {external_tokens} SET iprestriction = '192.0.2.0/24'`))
	a.call(tokens, "X-Forwarded-For", "192.0.2.7").expect(200, "teacher")
	a.call(tokens).expect(401, "127.0.0.1")
	a.refresh(tokens, "").expect(400, "127.0.0.1")
	a.post(a.start("consent/key", ""), url.Values{"key": {key.JWT}}).expect(422, "127.0.0.1")
}

func TestAGrantSharesThePastedKeysRate(t *testing.T) {
	a := newApp(t, servertest.Demo(t, func(c *server.Config) { c.Settings.Limits.CallsPerMinute = 1 }))
	key := a.Key(t, keys.Spec{User: "teacher"})
	tokens := a.connect(a.paste(key.JWT), "access=read&range=some&course="+a.course("BIO101"))
	key.Text(t, "core_webservice_get_site_info", `{}`)
	a.call(tokens).expect(200, "calls a minute")
}
