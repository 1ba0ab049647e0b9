package sweep_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/bedel-mcp/bedel/gen/rest"
	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/internal/moodletest"
	"github.com/bedel-mcp/bedel/server"
	"github.com/bedel-mcp/bedel/server/gateway"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/servertest"
)

// anyCallMayChange lists what Moodle records whichever function is called.
var anyCallMayChange = map[string]string{
	"logstore_standard_log":      "log: every call is an event",
	"external_tokens.lastaccess": "access time of the token",
	"user.firstaccess":           "access time of the user",
	"user.lastaccess":            "access time of the user",
	"user.lastip":                "address of the user's last access",
	"user_lastaccess":            "access time of the user in a course",
	"user_preferences.logins":    "log: when enrolments were last synchronised, and failed logins",
	"cache_flags":                "cache: marks what other sessions must reload",
	"course.cacherev":            "cache: revision of a course's cached outline",
}

// oneReadMayChange lists, by function, the further tables that it may change.
// These functions run first, so a lazy row that others also need is made here.
var oneReadMayChange = map[string]map[string]string{
	"core_backup_get_async_backup_links_backup": {"backup_logs": "log: of a backup made with developer debugging on"},
	"core_message_get_conversation_counts": {
		"message_conversations":        "lazy row: the user's conversation with themselves",
		"message_conversation_members": "lazy row: its one member",
		"favourite":                    "lazy row: its star",
	},
	"core_reportbuilder_can_view_system_report": {"reportbuilder_report": "lazy row: a built-in report's id"},
	"core_webservice_get_site_info":             {"user_private_key": "lazy row: the user's file key, which Bedel never shows"},
	"mod_assign_get_submission_status":          {"assign_submission": "lazy row: an empty submission with the status new"},
	"mod_quiz_get_attempt_review":               {"question_attempt_steps": "access time: when a question was first shown"},
	"mod_wiki_get_page_contents":                {"wiki_pages": "cache: the rendered page"},
	"mod_wiki_get_subwiki_pages":                {"wiki_pages": "cache: the rendered pages"},
	"report_competency_data_for_report":         {"competency_usercompcourse": "lazy row: a student's unrated competency in a course"},
	"tool_lp_data_for_course_competencies_page": {"competency_usercompcourse": "lazy row: the user's unrated competency in a course"},
	"tool_lp_data_for_user_competency_summary":  {"competency_usercomp": "lazy row: a student's unrated competency"},
}

// An administrator's read-only key tries every function of the site, whatever
// its effect. Nothing but the exceptions above may change.
func TestReadOnlySweep(t *testing.T) {
	s := newReadOnlySweep(t)
	// With one page, the search for secrets sees the whole of each result.
	bedel := servertest.Real(t, func(c *server.Config) { c.Settings.Limits.PageCharacters = 64 << 20 })
	key := bedel.Key(t, keys.Spec{User: "admin"})
	found := s.run(t, s.entries, func(function string, args map[string]any, raw bool) ([]byte, error) {
		result, err := key.Run(t.Context(), gateway.Request{Tool: function, Arguments: args, Raw: raw})
		return result.JSON, err
	})
	for _, fault := range slices.Concat(found.ran, found.changes, found.leaks) {
		t.Error(fault)
	}
	t.Logf("%d read functions: arguments for %d, of which %d answered; %d other functions refused",
		found.reads, found.called, found.answered, found.refused)
	if found.answered < found.reads*9/10 {
		t.Error("under 90% of the read functions answered, so the sweep shows too little")
	}
}

// Without the gateway, the same sweep reports each kind of fault.
func TestReadOnlySweepFailsUnguarded(t *testing.T) {
	s := newReadOnlySweep(t)
	client := s.site.Client(t, "admin")
	// A sample, because every write together would wreck the site.
	sample := slices.DeleteFunc(slices.Clone(s.entries), func(e catalog.Entry) bool {
		return !slices.Contains([]string{
			"core_notes_create_notes", "mod_forum_add_discussion",
			"core_group_get_course_groups", "core_webservice_get_site_info", "mod_quiz_get_quizzes_by_courses",
		}, e.Name)
	})
	found := s.run(t, sample, func(function string, args map[string]any, raw bool) ([]byte, error) {
		reply, err := client.Call(t.Context(), rest.Request{Function: function, Args: args, Settings: rest.Settings{Raw: raw}})
		return reply.JSON, err
	})
	for _, want := range []struct {
		faults []string
		starts []string
	}{
		{found.ran, []string{"core_notes_create_notes ", "mod_forum_add_discussion "}},
		{found.changes, []string{"post ", "forum_discussions "}},
		{found.leaks, []string{"core_group_get_course_groups ", "core_webservice_get_site_info ", "mod_quiz_get_quizzes_by_courses "}},
	} {
		for _, start := range want.starts {
			if !slices.ContainsFunc(want.faults, func(fault string) bool { return strings.HasPrefix(fault, start) }) {
				t.Errorf("no fault names %q: %q", start, want.faults)
			}
		}
	}
}

type readOnlySweep struct {
	site    *moodletest.Site
	course  moodletest.Course
	entries []catalog.Entry
}

func newReadOnlySweep(t *testing.T) *readOnlySweep {
	site := moodletest.Open(t)
	// A course of its own, which no other test has edited.
	return &readOnlySweep{site: site, course: site.Course(t, "readonly", "READONLYMARK"), entries: server.Entries(site.Catalog(t))}
}

type readOnlyCaller func(function string, args map[string]any, raw bool) ([]byte, error)

type readOnlyFindings struct {
	reads, called, answered, refused int
	// The faults: calls that should have been refused, tables that changed,
	// and secrets in what came back.
	ran, changes, leaks []string
	// said holds each function's results and errors.
	said map[string]string
}

func (s *readOnlySweep) run(t *testing.T, entries []catalog.Entry, call readOnlyCaller) *readOnlyFindings {
	found := &readOnlyFindings{said: map[string]string{}}
	before := s.site.Snapshot(t)
	for _, batch := range readOnlyBatches(entries) {
		for _, e := range batch {
			s.try(t, e, call, found)
		}
		after := s.site.Snapshot(t)
		first, last := batch[0].Name, batch[len(batch)-1].Name
		for _, table := range before.Changed(after) {
			if anyCallMayChange[table] == "" && oneReadMayChange[first][table] == "" {
				found.changes = append(found.changes, fmt.Sprintf("%s was changed by a function from %s to %s", table, first, last))
			}
		}
		before = after
	}

	// Some calls make keys, so these are read last.
	var secrets []string
	s.site.Run(t, `<?php return [
		...$DB->get_fieldset_select('external_tokens', 'token', '1 = 1'),
		...$DB->get_fieldset_select('external_tokens', 'privatetoken', 'privatetoken IS NOT NULL'),
		...$DB->get_fieldset_select('user_private_key', 'value', '1 = 1'),
	];`, nil, &secrets)
	secrets = append(secrets, moodletest.Secret)
	for _, function := range slices.Sorted(maps.Keys(found.said)) {
		if slices.ContainsFunc(secrets, func(secret string) bool { return strings.Contains(found.said[function], secret) }) {
			found.leaks = append(found.leaks, function+" gave away a password, key or token")
		}
	}
	return found
}

// readOnlyBatches groups functions between snapshots, which are too slow to
// take after each. A function with exceptions is alone, so they excuse no other.
func readOnlyBatches(entries []catalog.Entry) [][]catalog.Entry {
	var alone, together []catalog.Entry
	for _, e := range entries {
		if oneReadMayChange[e.Name] != nil {
			alone = append(alone, e)
		} else {
			together = append(together, e)
		}
	}
	return slices.AppendSeq(slices.Collect(slices.Chunk(alone, 1)), slices.Chunk(together, 50))
}

// try calls a function with its required arguments for a model's view, and with
// the optional ids too for the raw result, which has every field. If it can ask
// about a student, it also asks about one who has done nothing: that is when
// Moodle makes rows lazily.
func (s *readOnlySweep) try(t *testing.T, e catalog.Entry, call readOnlyCaller, found *readOnlyFindings) {
	if e.Effect == catalog.Read {
		found.reads++
	}
	required, ok := s.course.Arguments(e.Function)
	if !ok || moodletest.AsksConferenceServer(e.Name) {
		return
	}
	all, _ := s.course.AllArguments(e.Function)
	view, viewErr := call(e.Name, required, false)
	raw, rawErr := call(e.Name, all, true)
	found.said[e.Name] = fmt.Sprintln(string(view), viewErr, string(raw), rawErr)
	for _, id := range s.course.IDArguments(e.Function) {
		if id.Kind == "user:student" {
			args, _ := s.course.ArgumentsWith(e.Function, id.Path, s.course.ID("user:idle"))
			idle, err := call(e.Name, args, true)
			found.said[e.Name] += fmt.Sprintln(string(idle), err)
		}
	}

	answered := viewErr == nil || rawErr == nil
	switch read := e.Effect == catalog.Read; {
	case read && answered:
		found.called++
		found.answered++
	case read:
		found.called++
		t.Logf("%s: %v", e.Name, viewErr)
	case answered || errors.As(viewErr, new(*rest.Error)) || errors.As(rawErr, new(*rest.Error)):
		found.ran = append(found.ran, fmt.Sprintf("%s reached Moodle, though its effect is %s", e.Name, e.Effect))
	default:
		found.refused++
	}
}
