package pluginapi_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/bedel-mcp/bedel/generator/catalog"
	contract "github.com/bedel-mcp/bedel/plugin-contract"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/pluginapi"
	"github.com/bedel-mcp/bedel/server/servertest"
	"github.com/google/go-cmp/cmp"
)

type fields = map[string]any

// plugin stands in for local_mcpconnector.
type plugin struct {
	*servertest.Bedel
	t          *testing.T
	connection pluginapi.Connection
	// clock gives each request a second of its own.
	clock time.Time
}

type request struct{ path, signature, body string }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func connected(t *testing.T) *plugin {
	t.Parallel()
	p := &plugin{Bedel: servertest.Demo(t), t: t, connection: pluginapi.NewConnection(), clock: time.Now()}
	check(t, p.connection.Save(t.Context(), p.Store))
	return p
}

func (p *plugin) signAt(at time.Time, path string, body fields) request {
	all := fields{"licenseKey": p.connection.License}
	maps.Copy(all, body)
	data, _ := json.Marshal(all)
	return request{path, contract.Sign(p.connection.Secret, at, data), string(data)}
}

func (p *plugin) sign(path string, body fields) request {
	p.clock = p.clock.Add(time.Second)
	return p.signAt(p.clock, path, body)
}

func (p *plugin) send(r request) (answer fields) {
	req, _ := http.NewRequest(http.MethodPost, p.Address.URL+"/api/moodle/"+r.path, strings.NewReader(r.body))
	req.Header.Set(contract.SignatureHeader, r.signature)
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		p.t.Error(err)
		return nil
	}
	defer resp.Body.Close()
	if err := json.NewDecoder(resp.Body).Decode(&answer); err != nil || (resp.StatusCode >= 400) != (answer["error"] != nil) {
		p.t.Errorf("%s: %s with %v, %v", r.path, resp.Status, answer, err)
	}
	return answer
}

func (p *plugin) expect(r request, want fields) {
	p.t.Helper()
	if diff := cmp.Diff(want, p.send(r)); diff != "" {
		p.t.Errorf("%s %.200s:\n%s", r.path, r.body, diff)
	}
}

func (p *plugin) creation(username string, roles ...string) fields {
	token, err := p.Demo.Token(p.t.Context(), username)
	check(p.t, err)
	return fields{"name": "Zoë\tK (role)", "moodleToken": token, "moodleRoles": roles, "expiresAt": nil}
}

func (p *plugin) create(body fields) keys.Key {
	p.t.Helper()
	made := p.send(p.sign("keys", body))
	jwt, _ := made["mcpKey"].(string)
	key, err := p.Keys.Find(p.t.Context(), jwt)
	if err != nil || key.ID != made["id"] || !strings.HasSuffix(jwt, made["keyLast4"].(string)) {
		p.t.Fatalf("made %v: %v", made, err)
	}
	return key
}

func (p *plugin) suspension(key keys.Key, on bool) request {
	return p.sign("keys/suspend", fields{"keyId": key.ID, "suspend": on})
}

func (p *plugin) revoke(key keys.Key) {
	p.t.Helper()
	p.expect(p.sign("keys/revoke", fields{"keyId": key.ID}), state(key, "revoked"))
}

func (p *plugin) expectStatus(key keys.Key, want keys.Status) {
	p.t.Helper()
	if got, err := p.Keys.Get(p.t.Context(), key.ID); err != nil || got.Status != want {
		p.t.Errorf("the key is %s, %v; want %s", got.Status, err, want)
	}
}

func state(key keys.Key, status string) fields { return fields{"id": key.ID, "status": status} }

func TestAuthentication(t *testing.T) {
	p := connected(t)
	site := fields{"moodleUrl": p.Site.URL}
	good := p.sign("verify", site)
	p.expect(good, fields{"valid": true})
	p.expect(good, fields{"valid": true})
	p.expect(request{"verify", "", good.body}, fields{"error": "missing_signature"})
	p.expect(request{"verify", good.signature, good.body + " "}, fields{"error": "invalid_credentials"})
	p.expect(p.sign("verify", fields{"moodleUrl": p.Site.URL, "licenseKey": "x"}), fields{"error": "invalid_credentials"})
	p.expect(p.sign("verify", fields{"moodleUrl": p.Site.URL + "/other"}), fields{"error": "url_mismatch"})
	p.expect(p.signAt(time.Now().Add(-6*time.Minute), "verify", site), fields{"error": "invalid_credentials", "message": contract.ErrStale.Error()})
	p.expect(p.sign("telemetry", fields{"pluginRelease": "1.0.2", "keys": fields{"active": 1}}), fields{"stored": false})
	for _, r := range []request{
		p.sign("verify", fields{"moodleUrl": strings.Repeat("x", 70_000)}),
		p.sign("verify", fields{"moodleUrl": 1}),
		p.sign("keys/suspend", fields{"keyId": "a", "suspend": nil}),
		p.sign("keys", p.creation("teacher")),
		p.sign("keys", p.creation("teacher", "dean")),
		p.sign("keys", fields{"name": "n", "moodleToken": "unknown", "moodleRoles": []string{"user"}}),
	} {
		if answer := p.send(r); answer["error"] != "invalid_body" || answer["message"] == nil {
			t.Errorf("%.200s gave %v", r.body, answer)
		}
	}
	check(t, pluginapi.Connection{}.Save(t.Context(), p.Store))
	p.connection = pluginapi.Connection{}
	p.expect(p.sign("verify", site), fields{"error": "invalid_credentials", "message": pluginapi.ErrNotConnected.Error()})
}

func TestRoles(t *testing.T) {
	p := connected(t)
	for _, c := range []struct {
		user  string
		roles []string
		want  catalog.Role
	}{
		{"teacher", []string{"student", "editingteacher"}, catalog.EditingTeacher},
		{"teacher", []string{"user"}, catalog.User},
		{"student1", []string{"admin"}, catalog.Student},
	} {
		key := p.create(p.creation(c.user, c.roles...))
		if key.Role != c.want || !key.Write || key.Origin != keys.Plugin || key.Username != c.user || key.Name != "Zoë K (role)" || !key.Expires.IsZero() {
			t.Errorf("%s as %s got %+v", c.user, c.roles, key)
		}
	}
}

func TestOnlyItsOwnKeys(t *testing.T) {
	p := connected(t)
	other := p.Key(t, keys.Spec{User: "teacher"}).Key
	list := fields{"createdBy": "moodle"}
	p.expect(p.sign("keys/list", list), fields{"keys": []any{}, "truncated": false})
	p.expect(p.suspension(other, true), fields{"error": "not_found"})
	p.expect(p.sign("keys/revoke", fields{"keyId": other.ID}), fields{"error": "not_found"})

	body := p.creation("teacher", "editingteacher")
	body["expiresAt"] = "2099-01-02T03:04:05Z"
	own := p.create(body)
	if got := own.Expires.Format(time.RFC3339); got != body["expiresAt"] {
		t.Errorf("it expires at %s", got)
	}
	_, err := p.Store.ExecContext(t.Context(), `UPDATE access_keys SET expires_at = 1 WHERE id = ?`, own.ID)
	check(t, err)
	p.expect(p.sign("keys/list", list), fields{"keys": []any{state(own, "active")}, "truncated": false})

	all := p.sign("keys/revoke-all", fields{"reason": "uninstall"})
	p.expect(all, fields{"revoked": 1.0})
	p.expect(p.suspension(own, false), fields{"error": "key_revoked"})
	later := p.create(body)
	p.expect(all, fields{"revoked": 0.0})
	p.expect(p.sign("keys/list", list), fields{"keys": []any{state(later, "active"), state(own, "revoked")}, "truncated": false})
	p.expectStatus(other, keys.Active)
}

func TestAReplayMakesNoKey(t *testing.T) {
	p := connected(t)
	r := p.sign("keys", p.creation("teacher", "editingteacher"))
	var group sync.WaitGroup
	for range 5 {
		group.Go(func() { p.send(r) })
	}
	group.Wait()
	stamp, sum, _ := strings.Cut(r.signature, "v1=")
	r.signature = strings.Replace(stamp, "t=", "t=0", 1) + "v1=" + strings.ToUpper(sum)
	p.expect(r, fields{"error": "rate_limited"})
	if made, err := p.Keys.List(t.Context(), keys.Filter{}); err != nil || len(made) != 1 {
		t.Errorf("%d keys, %v", len(made), err)
	}
}

func TestAReplayUndoesNoSuspension(t *testing.T) {
	p := connected(t)
	key := p.create(p.creation("teacher", "editingteacher"))
	resume, overtaken, suspend := p.suspension(key, false), p.suspension(key, false), p.suspension(key, true)
	p.expect(resume, state(key, "active"))
	p.expect(suspend, state(key, "suspended"))
	p.expect(resume, state(key, "suspended"))
	p.expect(overtaken, state(key, "suspended"))
	if suspend.path = "keys/revoke"; p.send(suspend)["error"] != "invalid_body" {
		t.Error("a suspension was taken for a revocation")
	}
	p.expectStatus(key, keys.Suspended)
}

func TestHonestRepeatsInQuickSuccession(t *testing.T) {
	p := connected(t)
	now := func(path string, body fields) fields { return p.send(p.signAt(time.Now(), path, body)) }
	body := p.creation("teacher", "editingteacher")
	now("keys/revoke", fields{"keyId": now("keys", body)["id"]})
	id := now("keys", body)["id"]
	for _, on := range []bool{true, false, true} {
		if answer := now("keys/suspend", fields{"keyId": id, "suspend": on}); answer["id"] == nil || (answer["status"] == "suspended") != on {
			t.Fatalf("suspend %t gave %v", on, answer)
		}
	}
}

func TestAnAdministratorsSuspensionHolds(t *testing.T) {
	p := connected(t)
	body := p.creation("teacher", "editingteacher")
	key := p.create(body)
	_, err := p.Keys.Suspend(t.Context(), key.ID, keys.Administrator)
	check(t, err)
	p.expect(p.suspension(key, true), state(key, "suspended"))
	if answer := p.send(p.suspension(key, false)); answer["message"] == nil {
		t.Errorf("resuming gave %v", answer)
	}
	p.expectStatus(key, keys.Suspended)

	p.revoke(key)
	p.expectStatus(p.create(body), keys.Suspended)
	p.expectStatus(p.create(body), keys.Suspended)
	p.send(p.sign("keys/revoke-all", fields{"reason": "manual_deprovision"}))
	key = p.create(body)
	p.expectStatus(key, keys.Suspended)
	p.expectStatus(p.create(p.creation("student1", "student")), keys.Active)

	_, err = p.Keys.Resume(t.Context(), key.ID, keys.Administrator)
	check(t, err)
	p.revoke(key)
	p.expectStatus(p.create(body), keys.Active)
}

func TestAnAdministratorsLimitsHold(t *testing.T) {
	p := connected(t)
	body := p.creation("teacher", "editingteacher")
	var course string
	check(t, p.Site.DB.QueryRow(t.Context(), "SELECT MAX(id) FROM {course}").Scan(&course))
	narrowed, err := p.Keys.Edit(t.Context(), p.create(body).ID, keys.Change{
		Write: new(false), Role: new(catalog.Student), Tools: &[]string{"core_course_*"}, Courses: &[]string{course},
	})
	check(t, err)
	for range 2 {
		if diff := cmp.Diff(narrowed.Limits, p.create(body).Limits); diff != "" {
			t.Errorf("the next key's limits:\n%s", diff)
		}
	}
	check(t, p.Demo.Exec(t.Context(), "DELETE FROM {course} WHERE id = ?", course))
	p.expectStatus(p.create(body), keys.Suspended)
}

func TestDeliver(t *testing.T) {
	p := connected(t)
	student, err := p.Site.DB.FindUser(t.Context(), "student1")
	check(t, err)
	token := p.creation("student1")["moodleToken"].(string)
	delivery := func(state string, user int64) request {
		return p.sign("oauth/deliver", fields{"state": state, "moodleUserId": user, "moodleToken": token, "moodleRoles": []string{"manager"}, "expiresAt": 0})
	}
	p.Plugin.Deliver = nil
	p.expect(delivery("s", student.ID), fields{"error": "server_error", "message": "this server does not offer sign-in through Moodle"})
	p.Plugin.Deliver = func(_ context.Context, d pluginapi.Delivery) (string, error) {
		if want := (pluginapi.Delivery{State: d.State, Token: token, UserID: student.ID, Username: "student1", Role: catalog.Student}); d != want {
			t.Errorf("delivered %+v", d)
		}
		return "/next", map[string]error{"old": keys.Refusal("start again"), "broken": errors.New("internal detail")}[d.State]
	}
	r := delivery("s", student.ID)
	p.expect(r, fields{"callbackUrl": "/next"})
	p.expect(r, fields{"error": "rate_limited"})
	p.expect(delivery("s", student.ID+1), fields{"error": "invalid_body", "message": "the token belongs to another user"})
	p.expect(delivery("old", student.ID), fields{"error": "invalid_body", "message": "start again"})
	p.expect(delivery("broken", student.ID), fields{"error": "server_error"})
}

func TestTheGuideThatEmailsLinkTo(t *testing.T) {
	p := connected(t)
	resp, err := http.Get(p.Address.URL + "/docs/mcp-connection")
	check(t, err)
	defer resp.Body.Close()
	if page, err := io.ReadAll(resp.Body); err != nil || !bytes.Contains(page, []byte(p.Address.URL+"/mcp")) {
		t.Errorf("got %s, %v", page, err)
	}
}
