package main

import (
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/bedel-mcp/bedel/internal/moodletest"
	"github.com/bedel-mcp/bedel/server/panel/ui/uitest"
)

var linkPattern = regexp.MustCompile(`http://\S+/join/\w+`)

// accept posts a link's form, and returns the status of that page afterwards.
func accept(t *testing.T, link, email, page string) int {
	t.Helper()
	origin, _, _ := strings.Cut(link, "/join/")
	client := uitest.Client(t, origin)
	resp, err := client.PostForm(link, url.Values{"name": {"Ana"}, "email": {email}, "password": {uitest.Password}})
	if err == nil {
		resp.Body.Close()
		resp, err = client.Get(origin + page)
	}
	if err != nil {
		t.Fatal(err)
	}
	resp.Body.Close()
	client.CloseIdleConnections()
	return resp.StatusCode
}

func TestDemoOpensIntoThePanel(t *testing.T) {
	_, _, stderr := serving(t, "demo")
	for _, want := range []int{http.StatusOK, http.StatusSeeOther} {
		if got := accept(t, linkPattern.FindString(stderr), "", "/keys"); got != want {
			t.Errorf("got %d, want %d", got, want)
		}
	}
}

func TestFirstOwnerAndInvitations(t *testing.T) {
	moodle := moodletest.Open(t)
	t.Setenv("BEDEL_STATE", t.TempDir())
	t.Setenv("BEDEL_PHP", moodle.PHP.Command)
	_, _, stderr := serving(t, "serve", "--moodle", moodle.Dir, "--yes")
	if got := accept(t, linkPattern.FindString(stderr), "owner@example.org", "/keys"); got != http.StatusOK {
		t.Errorf("the first owner got %d", got)
	}
	if got := accept(t, mustBedel(t, "invite", "--role", "Member"), "ana@example.org", "/keys"); got != http.StatusForbidden {
		t.Errorf("a member got %d", got)
	}
	if got := accept(t, mustBedel(t, "invite", "--reset", "Owner@example.org"), "", "/keys"); got != http.StatusOK {
		t.Errorf("after a reset the owner got %d", got)
	}
	if mcpURL, _, again := serving(t, "serve"); statusWith(t, mcpURL, "") != http.StatusUnauthorized || linkPattern.MatchString(again) {
		t.Errorf("a second run offers ownership: %s", again)
	}
}
