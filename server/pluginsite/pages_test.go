package pluginsite_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bedel-mcp/bedel/internal/browsertest"
	"github.com/bedel-mcp/bedel/internal/moodletest"
	"github.com/bedel-mcp/bedel/server/keys"
)

func TestThePluginsOwnPages(t *testing.T) {
	r := newRig(t)
	browser := browsertest.Open(t)
	r.connect(t)
	operator, holder := r.manager(t), r.manager(t)
	var admins string
	r.Moodle.Run(t, `<?php return $CFG->siteadmins;`, nil, &admins)
	r.configure(t, map[string]any{"siteadmins": fmt.Sprint(admins, ",", operator.ID)})
	pages := r.Site.URL + "/local/mcpconnector/"

	expect := func(key string, works bool, when string) {
		t.Helper()
		text, err := assistant{r, key}.call(t.Context(), "core_webservice_get_site_info", nil)
		if works && !strings.Contains(text, holder.Username) || !works && (err == nil || !strings.Contains(err.Error(), "Unauthorized")) {
			t.Fatalf("%s, /mcp gave %q, %v", when, text, err)
		}
	}
	newest := func() (id, key string) {
		t.Helper()
		key, _ = r.lastKey.Load().(string)
		found, err := r.Keys.Find(t.Context(), key)
		check(t, err)
		return found.ID, key
	}
	press := func(action, id, notice string) {
		t.Helper()
		browser.Follow(fmt.Sprintf(`form:has([name=action][value=%q]):has([name=keyid][value=%q]) [type=submit]`, action, id))
		if action == "revoke" || action == "regenerate" {
			browser.Follow(`form:has([name=confirm]) [type=submit]`)
		}
		browser.Expect("#user-notifications", notice)
	}
	refresh := func(id, offered string) {
		t.Helper()
		browser.Follow(`form:has([value=refresh]) [type=submit]`)
		browser.Expect("#user-notifications", "refreshed")
		browser.Expect(fmt.Sprintf(`tr:has([name=keyid][value=%q])`, id), offered)
	}

	browser.Visit(pages + "keys.php")
	browser.LogInToMoodle(operator.Username, moodletest.Password)

	browser.Visit(pages + "index.php")
	browser.Fill("[name=license_key]", "another licence")
	browser.Follow(`form:has([value=save_license]) [type=submit]`)
	browser.Expect("#region-main", "License status: Incorrect")
	check(t, r.link.Connect(t.Context()))
	browser.Visit(pages + "index.php")
	browser.Follow(`form:has([value=save_license]) [type=submit]`)
	browser.Expect("#user-notifications", "License verified")

	browser.Visit(pages + "users.php?service=mcpconnector_manager&addselect_searchtext=" + holder.Username)
	browser.Fill("#addselect", fmt.Sprint(holder.ID))
	browser.Follow("#add")
	browser.Expect("#user-notifications", "1 user added")
	id, first := newest()
	expect(first, true, "after assigning")

	browser.Visit(pages + "keys.php")
	browser.Expect("#region-main table", first[len(first)-4:])
	press("suspend", id, "Key suspended")
	expect(first, false, "after suspending")
	press("activate", id, "Key activated")
	expect(first, true, "after activating")

	press("regenerate", id, "Key email sent")
	id, second := newest()
	expect(first, false, "for the old key after regenerating")
	expect(second, true, "for the new key after regenerating")

	_, err := r.Keys.Suspend(t.Context(), id, keys.Administrator)
	check(t, err)
	refresh(id, "Suspended")
	press("activate", id, "an administrator suspended this key in Bedel")
	press("regenerate", id, "Key email sent")
	id, third := newest()
	expect(third, false, "after regenerating a key that an administrator suspended")
	_, err = r.Keys.Resume(t.Context(), id, keys.Administrator)
	check(t, err)
	refresh(id, "Active")
	expect(third, true, "after the administrator resumed it")

	press("revoke", id, "Key revoked")
	expect(third, false, "after revoking")
	if key, err := r.Keys.Get(t.Context(), id); err != nil || key.Status != keys.Revoked {
		t.Errorf("in Bedel the key is %s, %v", key.Status, err)
	}
}
