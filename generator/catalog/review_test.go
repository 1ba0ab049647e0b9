package catalog

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/bedel-mcp/bedel/gen"
)

func reviewedReference(t *testing.T) *Catalog {
	t.Helper()
	c, err := Parse(gen.Catalog)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func reviewOf(name string) Entry { return EntryOf(&Function{Name: name}) }

func TestTableCoversReferenceCatalogue(t *testing.T) {
	for _, e := range reviewedReference(t).Entries() {
		if !e.Reviewed {
			t.Errorf("%s has no row in reviewed.tsv", e.Name)
		}
	}
}

func TestSummariesAreShortAndDistinct(t *testing.T) {
	seen := map[string]string{}
	for name, r := range reviews() {
		if n := utf8.RuneCountInString(r.Summary); n < 10 || n > maxSummaryRunes || strings.HasSuffix(r.Summary, ".") {
			t.Errorf("%s: summary %q should be one short line without a full stop", name, r.Summary)
		}
		if twin, ok := seen[r.Summary]; ok {
			t.Errorf("%s and %s share a summary", name, twin)
		}
		seen[r.Summary] = name
	}
}

func TestDeletingIsNeverAPlainWrite(t *testing.T) {
	for name, r := range reviews() {
		for _, word := range []string{"_delete", "_unenrol", "_purge", "_unassign"} {
			if strings.Contains(name, word) && r.Effect < Destructive {
				t.Errorf("%s is %s", name, r.Effect)
			}
		}
	}
}

func TestKnownTraps(t *testing.T) {
	for want, names := range map[Effect]string{
		// Moodle labels all of these "read".
		Write: `core_backup_submit_copy_form core_course_set_favourite_courses mod_lti_view_lti
			core_competency_create_user_evidence_competency mod_glossary_prepare_entry_for_edition
			mod_chat_get_chat_latest_messages mod_quiz_get_attempt_data mod_quiz_get_attempt_summary
			mod_quiz_get_attempt_access_information core_blog_view_entries core_competency_competency_viewed`,
		Destructive: `core_moodlenet_send_course local_mcpconnector_set_course_completion
			mod_assign_reveal_identities mod_assign_submit_for_grading core_user_update_private_files`,
		Never: `tool_mobile_call_external_functions tool_mobile_get_content core_get_fragment
			core_dynamic_tabs_get_content core_table_get_dynamic_table_content core_form_dynamic_form
			tool_mobile_get_autologin_key tool_mobile_get_tokens_for_qr_login tiny_premium_get_api_key
			core_calendar_get_calendar_export_token mod_lti_get_tool_launch_data core_user_add_user_device
			mod_bigbluebuttonbn_get_join_url core_auth_request_password_reset core_auth_confirm_user`,
	} {
		for _, name := range strings.Fields(names) {
			if e := reviewOf(name); e.Effect != want || !e.Reviewed {
				t.Errorf("%s is %s (reviewed: %t), want %s", name, e.Effect, e.Reviewed, want)
			}
		}
	}
}

func TestRolesReachTheirWork(t *testing.T) {
	for want, names := range map[Role]string{
		User: "core_calendar_get_action_events_by_timesort core_user_get_users_by_field enrol_self_enrol_user",
		Student: `core_enrol_get_enrolled_users gradereport_user_get_grade_items mod_assign_save_submission
			mod_quiz_start_attempt core_completion_get_activities_completion_status mod_forum_add_discussion`,
		Teacher: `mod_assign_get_submissions mod_assign_get_grades mod_assign_save_grades mod_assign_list_participants
			core_group_get_course_groups core_group_get_group_members core_completion_override_activity_completion_status`,
		EditingTeacher: "enrol_manual_enrol_users core_group_create_groups local_mcpconnector_create_quiz core_course_delete_modules",
		Manager:        "core_user_create_users core_course_create_courses core_course_delete_courses",
		Admin:          "core_admin_set_plugin_state core_message_set_default_notification",
	} {
		for _, name := range strings.Fields(names) {
			if e := reviewOf(name); e.Role != want || !e.Reviewed {
				t.Errorf("%s starts at %s (reviewed: %t), want %s", name, e.Role, e.Reviewed, want)
			}
		}
	}
}

func TestUnreviewedDefaults(t *testing.T) {
	for _, tc := range []struct {
		name, label, param string
		want               Effect
	}{
		{"get_notes", "read", "", Read},
		{"get_log", "read", "action", Read},
		{"notes_list", "read", "", Read},
		{"get_deleted_notes", "read", "", Read},
		{"get_notes", "write", "", Write},
		{"get_notes", "", "", Write},
		{"notes", "read", "", Write},
		{"view_board", "read", "", Write},
		{"get_or_create_board", "read", "", Write},
		{"get_and_lock", "read", "", Write},
		{"list_add_item", "read", "", Write},
		{"log_search", "read", "", Write},
		{"delete_note", "read", "", Destructive},
		{"get_and_purge", "read", "", Destructive},
		{"ResetBoard_Reset", "write", "", Destructive},
		{"deleteuser", "write", "", Destructive},
		{"manage_note", "write", "action", Destructive},
		{"get_user_token", "read", "", Never},
		{"get_api_key", "read", "", Never},
		{"request_login_url", "write", "", Never},
		{"call_function", "write", "", Never},
		{"get_data", "read", "sql", Never},
	} {
		f := &Function{
			Name: "local_demo_" + tc.name, Component: "local_demo", Label: tc.label,
			Params: &Node{Kind: Object, Fields: []*Node{{Name: tc.param}}},
		}
		if e := EntryOf(f); e.Effect != tc.want || e.Role != EditingTeacher || e.Reviewed {
			t.Errorf("%s labelled %q: %+v, want an unreviewed %s for editing teachers", f.Name, tc.label, e.Review, tc.want)
		}
	}
	// A component's name says nothing about its functions.
	if e := EntryOf(&Function{Name: "local_search_notes", Component: "local_search", Label: "read"}); e.Effect != Write {
		t.Errorf("local_search_notes is %s, want write", e.Effect)
	}
}

func TestUnreviewedSummary(t *testing.T) {
	for description, want := range map[string]string{
		"":                               "local demo get notes",
		" Lists\n notes. Needs a board.": "Lists notes",
		strings.Repeat("é", 500):         strings.Repeat("é", maxSummaryRunes-1) + "…",
	} {
		if got := EntryOf(&Function{Name: "local_demo_get_notes", Description: description}).Summary; got != want {
			t.Errorf("summary of %q = %q, want %q", description, got, want)
		}
	}
}

func TestEffectOf(t *testing.T) {
	type obj = map[string]any
	users := func(second obj) obj { return obj{"users": []any{obj{"id": int64(3), "city": "Graz"}, second}} }
	for _, tc := range []struct {
		name string
		args obj
		want Effect
	}{
		{"core_course_get_contents", obj{"action": "delete"}, Read},
		{"core_course_edit_module", obj{"action": "hide"}, Write},
		{"core_course_edit_module", obj{"action": "delete"}, Destructive},
		{"core_course_edit_module", obj{"action": "explode"}, Never},
		{"core_course_edit_module", nil, Never},
		{"core_courseformat_update_course", obj{"action": "section_add"}, Write},
		{"core_courseformat_update_course", obj{"action": "section_delete"}, Destructive},
		// The action is a PHP method's name, and those ignore letter case.
		{"core_courseformat_update_course", obj{"action": "CM_Delete"}, Never},
		{"core_update_inplace_editable", obj{"component": "core_course", "itemtype": "activityname"}, Write},
		{"core_update_inplace_editable", obj{"component": "core_user", "itemtype": "user_roles"}, Destructive},
		{"core_update_inplace_editable", obj{"component": "local_demo", "itemtype": "activityname"}, Never},
		{"core_reportbuilder_retrieve_system_report", obj{"source": `core_cohort\reportbuilder\local\systemreports\cohorts`}, Read},
		{"core_reportbuilder_retrieve_system_report", obj{"source": `core_webservice\reportbuilder\local\systemreports\tokens`}, Never},
		{"core_course_import_course", obj{"deletecontent": int64(0)}, Write},
		{"core_course_import_course", obj{"deletecontent": int64(1)}, Destructive},
		{"mod_quiz_process_attempt", obj{"finishattempt": false}, Write},
		{"mod_quiz_process_attempt", obj{"finishattempt": true}, Destructive},
		{"core_user_update_users", users(obj{"suspended": false}), Write},
		{"core_user_update_users", users(obj{"suspended": true}), Destructive},
		{"core_user_update_users", users(obj{"password": "x"}), Destructive},
		{"local_mcpconnector_update_module", obj{"name": "x", "completion": nil}, Write},
		{"local_mcpconnector_update_module", obj{"completion": int64(0)}, Destructive},
		{"local_mcpconnector_update_scorm", obj{"packageurl": ""}, Write},
		{"local_mcpconnector_update_scorm", obj{"packageurl": "https://files.example/a.zip"}, Destructive},
		{"core_admin_set_plugin_state", obj{"plugin": " Auth_None"}, Never},
	} {
		if got := reviewOf(tc.name).EffectOf(tc.args); got != tc.want {
			t.Errorf("%s %v is %s, want %s", tc.name, tc.args, got, tc.want)
		}
	}
}

func TestEffectOfKeepsARaisedEffect(t *testing.T) {
	e := reviewOf("core_course_edit_module")
	e.Effect = Destructive
	if got := e.EffectOf(map[string]any{"action": "hide"}); got != Destructive {
		t.Errorf("got %s, want destructive", got)
	}
}

func TestActions(t *testing.T) {
	if got := reviewOf("core_course_edit_module").Actions(); !slices.Contains(got, "action=delete") {
		t.Errorf("got %q, want action=delete among them", got)
	}
	if got := reviewOf("core_user_update_users").Actions(); got != nil {
		t.Errorf("got %q for a function without actions", got)
	}
}

// A misspelt path would switch its rule off without a sound.
func TestRulesNameRealArguments(t *testing.T) {
	c := reviewedReference(t)
	for _, name := range slices.Sorted(maps.Keys(actionRules())) {
		f, set := c.Function(name), actionRules()[name]
		if f == nil || EntryOf(f).Effect == Never {
			t.Errorf("%s has rules but is not served", name)
			continue
		}
		for i, r := range slices.Concat(set.allow, set.raise) {
			for _, cond := range r.conditions {
				node, inList := f.Params, false
				for _, field := range cond.path {
					if node = node.Field(field); node != nil && node.Kind == List {
						node, inList = node.Item, true
					}
				}
				if node == nil || node.Kind != Value {
					t.Errorf("%s: %q names no argument", name, r.text)
				}
				if inList && i < len(set.allow) {
					t.Errorf("%s: %q would let one item of a list vouch for the rest", name, r.text)
				}
			}
		}
	}
}

func TestBadRowsAreNamed(t *testing.T) {
	reviewsErr := func(s string) error { _, err := parseReviews(s); return err }
	rulesErr := func(s string) error { _, err := parseRules(s); return err }
	const row = "f\tread\tuser\tcommon\tSummary\n"
	for want, err := range map[string]error{
		"line 2: 2 tab-separated": reviewsErr("# note\nf\tread"),
		"line 2: f has a row":     reviewsErr(row + row),
		`unknown effect "peek"`:   reviewsErr(strings.Replace(row, "read", "peek", 1)),
		`unknown role "guest"`:    reviewsErr(strings.Replace(row, "user", "guest", 1)),
		`unknown use "rare"`:      reviewsErr(strings.Replace(row, "common", "rare", 1)),
		`unknown kind of rule`:    rulesErr("f\tdeny\twrite\ta"),
		`bad path in "a..b=1"`:    rulesErr("f\traise\twrite\ta..b=1"),
	} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func FuzzReviewFiles(f *testing.F) {
	f.Add("f\tallow\twrite\ta.b!=x|y c")
	f.Add("f\tread\tuser\tcommon\tSummary")
	f.Fuzz(func(t *testing.T, file string) {
		if table, err := parseReviews(file); err == nil {
			for name, r := range table {
				if r.Effect < Read || r.Role < User {
					t.Errorf("%s was accepted as %+v", name, r)
				}
			}
		}
		sets, _ := parseRules(file)
		for _, set := range sets {
			for _, r := range set.allow {
				if r.matches(nil, exactly) {
					t.Errorf("%q allows a call without arguments", r.text)
				}
			}
		}
	})
}
