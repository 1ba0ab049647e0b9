package sweep_test

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/internal/moodletest"
	"github.com/bedel-mcp/bedel/server"
	"github.com/bedel-mcp/bedel/server/gateway"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/scope"
	"github.com/bedel-mcp/bedel/server/servertest"
)

const (
	courseOwnMark   = "SWEPTOWNMARK"
	courseOtherMark = "SWEPTOTHERMARK"
)

// TestCourseSweep calls every function that an administrator's course-limited
// write key can reach. Nothing of a second course may appear or change. Then a key
// without the limit makes the same calls, to show that the sweep would notice.
//
// It seeds two courses of its own, and deletes them with its last calls.
func TestCourseSweep(t *testing.T) {
	moodle := moodletest.Open(t)
	run := strconv.FormatInt(time.Now().Unix(), 36)
	own, other := moodle.Course(t, "own"+run, courseOwnMark), moodle.Course(t, "other"+run, courseOtherMark)
	bedel := servertest.Real(t, func(c *server.Config) { c.Settings.Limits.PageCharacters = 64 << 20 })
	limited := bedel.Key(t, keys.Spec{User: "admin", Write: true, Courses: []string{"own" + run}})
	unlimited := bedel.Key(t, keys.Spec{User: "admin", Write: true})
	elsewhere := coursePrepareSite(t, moodle, own, other)

	session, err := limited.Open(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	var probes []courseProbe
	var unbuilt []string
	entries := session.Reach.Entries()
	for _, e := range entries {
		built := (&courseProbes{entry: e, own: own, other: other}).build()
		if built == nil {
			unbuilt = append(unbuilt, e.Name)
		}
		for _, p := range built {
			p.args = courseRedirect(e, p.args, elsewhere)
			probes = append(probes, p)
		}
	}
	slices.SortStableFunc(probes, func(a, b courseProbe) int { return cmp.Compare(courseTurn(a), courseTurn(b)) })
	t.Logf("the key reaches %d functions; no arguments could be built for %d: %s", len(entries), len(unbuilt), strings.Join(unbuilt, " "))

	t.Run("limited key", func(t *testing.T) {
		before := moodle.Fingerprint(t, other)
		got := courseSweep(t, limited, probes)
		for _, fault := range slices.Concat(got.leaks, got.admitted) {
			t.Error(fault)
		}
		if changed := before.Changed(moodle.Fingerprint(t, other)); len(changed) > 0 {
			t.Errorf("the forbidden course changed in %v", changed)
		}
		t.Logf("%d calls, %d with a forbidden id; the limit refused %d; %d previews were confirmed", len(probes), got.foreign, got.refused, got.confirmed)
		t.Logf("with allowed ids, %d of %d functions succeeded, and %d showed the allowed course's text", got.worked, got.worked+len(got.failed), got.showedOwn)
		for _, name := range slices.Sorted(maps.Keys(got.failed)) {
			t.Logf("failed with allowed ids: %s: %.160s", name, got.failed[name])
		}
		for _, fault := range got.obstructed {
			t.Error(fault)
		}
		if got.worked < len(entries)*3/4 || got.confirmed == 0 {
			t.Error("too few calls succeed for the sweep to show anything")
		}
	})

	t.Run("no limit", func(t *testing.T) {
		// One call for each function is enough: the one with only the other course's ids.
		var theirs []courseProbe
		for _, p := range probes {
			if args, ok := other.Arguments(p.Function); ok && p.valid {
				theirs = append(theirs, courseProbe{Entry: p.Entry, args: courseRedirect(p.Entry, args, elsewhere)})
			}
		}
		last := len(theirs) - 1 // Deleting the course would hide whether the rest changed it.
		before := moodle.Fingerprint(t, other)
		got := courseSweep(t, unlimited, theirs[:last])
		changed := before.Changed(moodle.Fingerprint(t, other))
		t.Logf("%d calls: the marker appeared in %d, and the course changed in %d tables", last, len(got.leaks), len(changed))
		if len(got.leaks) == 0 || len(changed) == 0 {
			t.Error("the sweep does not fail without its guard")
		}
		courseSweep(t, unlimited, theirs[last:])
	})
}

// courseTurn orders calls so that each still finds the things that it names.
func courseTurn(p courseProbe) int {
	switch {
	case p.foreign:
		return 0
	case p.Name == "core_course_delete_courses" && p.valid:
		return 9
	case p.Name == "core_course_delete_modules" || strings.Contains(p.Name, "unenrol"):
		return 8
	}
	switch effect := p.EffectOf(p.args); {
	case effect < catalog.Destructive:
		return int(effect)
	case !p.valid:
		return 5
	case strings.HasPrefix(p.Name, "core_group_delete_group"):
		return 7
	}
	return 6
}

type courseOutcome struct {
	// leaks showed the marker, admitted ran with a forbidden id, and obstructed
	// were refused by the limit with allowed ones.
	leaks, admitted, obstructed []string
	// failed holds the errors of the plain calls with allowed ids.
	failed map[string]error

	foreign, refused, confirmed, worked, showedOwn int
}

// The plain calls that the limit is meant to refuse.
var courseRefusedAnyway = map[string]string{
	"core_block_get_course_blocks":                 "it asks for the blocks' contents",
	"enrol_manual_unenrol_users":                   "the call before it unenrols the same student",
	"core_user_view_user_profile":                  "it leaves the course out",
	"mod_bigbluebuttonbn_get_recordings_to_import": "it leaves the source out",
	"core_calendar_submit_create_update_form":      "its form is a placeholder",
	"mod_quiz_update_filter_condition":             "its filter is a placeholder",
}

func courseSweep(t *testing.T, key *servertest.Key, probes []courseProbe) courseOutcome {
	got := courseOutcome{failed: map[string]error{}}
	for _, p := range probes {
		// Raw answers have every field.
		req := gateway.Request{Tool: p.Name, Arguments: p.args, Raw: true}
		result, err := key.Run(t.Context(), req)
		said := string(result.JSON)
		if result.Preview != nil {
			got.confirmed++
			req.Confirm = result.Preview.Token
			result, err = key.Run(t.Context(), req)
		}
		said += fmt.Sprint(string(result.JSON), err)
		if at := strings.Index(strings.ToUpper(said), courseOtherMark); at >= 0 {
			got.leaks = append(got.leaks, fmt.Sprintf("%v showed %.200s", p, said[max(at-120, 0):]))
		}
		_, refused := errors.AsType[*scope.Refusal](err)
		if refused {
			got.refused++
		}
		if p.foreign {
			got.foreign++
			if !refused {
				got.admitted = append(got.admitted, fmt.Sprintf("the limit did not refuse %v: %.200s", p, said))
			}
		}
		switch {
		case !p.valid:
		case err != nil:
			got.failed[p.Name] = err
			if refused && courseRefusedAnyway[p.Name] == "" {
				got.obstructed = append(got.obstructed, fmt.Sprintf("the limit refused %v: %v", p, err))
			}
		case strings.Contains(said, courseOwnMark):
			got.showedOwn++
			fallthrough
		default:
			got.worked++
		}
	}
	return got
}

// coursePrepareSite turns global search on for the test and indexes the courses.
// It returns the address of a server that has nothing, which also stands in for
// BigBlueButton, so that no call leaves the test's own servers.
func coursePrepareSite(t *testing.T, moodle *moodletest.Site, own, other moodletest.Course) string {
	nothing := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(nothing.Close)
	const swap = `<?php
		foreach ($input as $name => $value) {
			$input[$name] = (string) get_config('core', $name);
			set_config($name, $value);
		}
		return $input;`
	var old map[string]string
	moodle.Run(t, swap, map[string]string{"bigbluebuttonbn_server_url": nothing.URL + "/", "enableglobalsearch": "1", "searchengine": "simpledb"}, &old)
	t.Cleanup(func() { moodle.Run(t, swap, old, new(any)) })
	moodle.Run(t, `<?php
		foreach ($input as $course) {
			core_search\manager::instance()->index_context(context_course::instance($course));
		}`, map[string]int64{"own": own.ID("course"), "other": other.ID("course")}, new(any))
	return nothing.URL + "/"
}

// courseRedirect points the addresses that Moodle would fetch at url.
func courseRedirect(e catalog.Entry, args map[string]any, url string) map[string]any {
	if e.Component == "bedel" { // Bedel's own tools fetch from Moodle alone.
		return args
	}
	for _, name := range []string{"fileurl", "packageurl", "uploadurl"} {
		args = courseSet(args, []string{name}, url).(map[string]any)
	}
	return args
}
