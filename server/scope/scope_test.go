package scope

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/bedel-mcp/bedel/generator/catalog"
)

var biology = []int64{2}

func isRefusal(err error) bool {
	_, ok := errors.AsType[*Refusal](err)
	return ok
}

// Each call has # where an id goes. It passes with an id of the allowed course,
// and is refused in the same words with another course's id and an unused one.
func TestEveryIDMustBeAllowed(t *testing.T) {
	x := newFixture(t)
	for _, call := range []string{
		`core_course_delete_modules {'cmids': [21, #]}`,
		`core_course_edit_section {'id': #}`,
		`core_course_get_course_module_by_instance {'module': 'forum', 'instance': #}`,
		`core_course_get_contents {'courseid': 2, 'options': [{'name': 'excludemodules', 'value': '3'}, {'name': 'cmid', 'value': '#'}]}`,
		`core_course_get_courses_by_field {'field': 'sectionid', 'value': '#'}`,
		`core_course_update_courses {'courses': [{'id': 2, 'categoryid': #}]}`,
		`core_courseformat_update_course {'action': 'section_hide', 'courseid': 2, 'ids': [#]}`,
		`core_courseformat_update_course {'action': 'cm_move', 'courseid': 2, 'ids': [21], 'targetsectionid': #}`,
		`core_update_inplace_editable {'component': 'core_course', 'itemtype': 'activityname', 'itemid': '#'}`,
		`core_update_inplace_editable {'component': 'core_user', 'itemtype': 'user_roles', 'itemid': '2:#'}`,
		`core_group_add_group_members {'members': [{'groupid': 20, 'userid': 21}, {'groupid': #, 'userid': 21}]}`,
		`gradereport_user_get_grade_items {'courseid': 2, 'userid': #}`,
		`core_enrol_get_enrolled_users {'courseid': 2, 'options': [{'name': 'groupid', 'value': '#'}]}`,
		`core_enrol_submit_user_enrolment_form {'formdata': 'ue=#&status=1&timeend%5Bday%5D=3'}`,
		`core_role_assign_roles {'assignments': [{'roleid': 5, 'userid': 21, 'contextid': #}]}`,
		`core_role_assign_roles {'assignments': [{'roleid': 5, 'userid': 21, 'contextlevel': 'module', 'instanceid': #}]}`,
		`core_files_get_files {'contextid': -1, 'contextlevel': 'module', 'instanceid': #}`,
		`core_comment_get_comments {'contextlevel': 'course', 'instanceid': 2, 'component': 'assignsubmission_comments', 'itemid': #}`,
		`core_rating_get_item_ratings {'contextlevel': 'module', 'instanceid': 21, 'component': 'mod_forum', 'itemid': 20, 'scaleid': -#}`,
		`core_grades_update_grades {'courseid': 2, 'activityid': #}`,
		`core_calendar_get_calendar_event_by_id {'eventid': #}`,
		`core_calendar_submit_create_update_form {'formdata': 'id=#&eventtype=course&courseid=2&name=x'}`,
		`core_question_move_questions {'newcontextid': 21, 'newcategoryid': 20, 'questionids': '20,#'}`,
		`qbank_managecategories_move_category {'pagecontextid': 21, 'categoryid': #, 'targetparentid': 22}`,
		`qbank_tagquestion_submit_tags_form {'questionid': 20, 'contextid': 21, 'formdata': 'id=#&tags[]=a&tags[]=b'}`,
		`core_message_get_conversation_messages {'currentuserid': 2, 'convid': #}`,
		`mod_assign_get_grades {'assignmentids': [20, #]}`,
		`mod_forum_set_lock_state {'forumid': 20, 'discussionid': #}`,
		`mod_forum_delete_post {'postid': #}`,
		`mod_lesson_process_page {'lessonid': 20, 'pageid': 20, 'data': [{'name': 'answerid', 'value': '#'}]}`,
		`mod_workshop_update_assessment {'assessmentid': 20, 'data': [{'name': 'gradeid__idx_0', 'value': '#'}]}`,
		`mod_quiz_add_random_questions {'cmid': 23, 'filtercondition': '{\'filter\':{\'category\':{\'jointype\':1,\'values\':[20,#]}}}'}`,
		`mod_quiz_add_random_questions {'cmid': 23, 'newcategory': 'New', 'parentcategory': '#,21'}`,
		`local_mcpconnector_add_random_questions {'cmid': 23, 'categoryid': #}`,
		`local_mcpconnector_purge_questions {'questionids': [20, #]}`,
		`local_mcpconnector_update_assign {'cmid': 20, 'scaleid': #}`,
		`local_mcpconnector_update_module {'cmid': 20, 'availability': '{\'op\':\'&\',\'c\':[{\'op\':\'|\',\'c\':[{\'type\':\'group\',\'id\':#}]}],\'showc\':[true]}'}`,
	} {
		confine := func(id string) error {
			f, args := x.call(t, strings.ReplaceAll(call, "#", id))
			_, err := x.Confine(t.Context(), f, args, admin, biology)
			return err
		}
		if err := confine("20"); err != nil {
			t.Errorf("%s: %v", call, err)
		}
		other, unused := confine("30"), confine("99")
		if !isRefusal(other) || !isRefusal(unused) {
			t.Errorf("%s: another course's id gives %v, an unused one %v", call, other, unused)
		} else if strings.ReplaceAll(other.Error(), "30", "99") != unused.Error() {
			t.Errorf("%s: the refusals differ: %v; %v", call, other, unused)
		}
	}
}

func TestConfineRefuses(t *testing.T) {
	x := newFixture(t)
	for call, want := range map[string]string{
		`core_course_get_contents {'courseid': 3}`:                                                                                      "(ids 2): courseid: they hold no course with the id 3",
		`core_course_get_contents {'courseid': 0}`:                                                                                      "say which course",
		`core_course_get_contents {'courseid': -1}`:                                                                                     "no course with the id -1",
		`core_course_delete_courses {'courseids': []}`:                                                                                  "say which course",
		`core_course_get_courses_by_field {'field': 'ids', 'value': '2,3'}`:                                                             "id 3",
		`core_course_get_courses_by_field {'field': 'ids', 'value': '2,-3'}`:                                                            "no course id can be read",
		`core_course_get_courses_by_field {'field': 'id', 'value': '2e1'}`:                                                              "no course id can be read",
		`core_course_get_courses_by_field {'field': 'summary', 'value': 'x'}`:                                                           `when field is "summary"`,
		`core_course_search_courses {'page': 1, 'perpage': 5}`:                                                                          "page: \"1\" could reach beyond them; leave it out",
		`core_course_get_course_module_by_instance {'module': 'forum', 'instance': 25}`:                                                 "id 25",
		`core_course_update_courses {'courses': [{'id': 2, 'categoryid': 0}]}`:                                                          "give a category's id",
		`core_course_create_courses {}`:                                                                                                 "works across the whole site",
		`core_block_get_course_blocks {'courseid': 2, 'returncontents': true}`:                                                          "leave it out",
		`core_files_get_files {'contextid': 0, 'contextlevel': 'course', 'instanceid': 2}`:                                              "say which context",
		`core_files_get_files {'contextid': 30, 'contextlevel': 'course', 'instanceid': 2}`:                                             "id 30",
		`core_files_get_files {'contextid': -1}`:                                                                                        "instanceid",
		`core_files_get_files {'contextid': 1}`:                                                                                         "id 1",
		`core_files_get_files {'contextid': 91}`:                                                                                        "id 91",
		`core_files_get_files {'contextid': 92}`:                                                                                        "id 92",
		`core_files_get_files {'contextid': 93}`:                                                                                        "id 93",
		`core_files_upload {'contextlevel': 'user', 'instanceid': 21}`:                                                                  "your own user id, 2",
		`core_role_assign_roles {'assignments': [{'contextid': 20}, {'contextlevel': 'system'}]}`:                                       "assignments[1].contextid",
		`core_role_assign_roles {'assignments': [{'contextlevel': 'coursecat', 'instanceid': 2}]}`:                                      `when contextlevel is "coursecat"`,
		`core_calendar_create_calendar_events {'events': [{'courseid': 2, 'eventtype': 'site'}]}`:                                       `give "course" or "group"`,
		`core_calendar_create_calendar_events {'events': [{'eventtype': 'course'}]}`:                                                    "events[0].courseid",
		`core_calendar_get_calendar_event_by_id {'eventid': 31}`:                                                                        "id 31",
		`core_calendar_get_calendar_event_by_id {'eventid': 91}`:                                                                        "id 91",
		`core_calendar_get_calendar_upcoming_view {}`:                                                                                   "say which course",
		`core_notes_create_notes {'notes': [{'userid': 21, 'courseid': 2, 'publishstate': 'site'}]}`:                                    `give "course"`,
		`core_notes_update_notes {}`:                                                                                                    "names nothing in them",
		`core_enrol_submit_user_enrolment_form {'formdata': 'ue=20&ue=30'}`:                                                             "has a field twice",
		`core_enrol_submit_user_enrolment_form {'formdata': 'ue=20&+ue=30'}`:                                                            `its field " ue"`,
		`core_enrol_submit_user_enrolment_form {'formdata': 'ue=20&ue%00=30'}`:                                                          "its field",
		`core_enrol_submit_user_enrolment_form {'formdata': 'status=1'}`:                                                                "formdata.ue",
		`enrol_meta_add_instances {'instances': [{'metacourseid': 2, 'courseid': '3'}]}`:                                                "id 3",
		`core_message_delete_message {'messageid': 31}`:                                                                                 "id 31",
		`core_message_get_conversation {'conversationid': 90}`:                                                                          "id 90",
		`core_message_send_instant_messages {'messages': [{'touserid': 90}]}`:                                                           "no user with the id 90",
		`mod_lti_delete_course_tool_type {'tooltypeid': 90}`:                                                                            "names nothing in them",
		`local_mcpconnector_add_to_content_bank {'fileurl': 'x'}`:                                                                       "say which course",
		`local_mcpconnector_purge_questions {'categoryid': 90}`:                                                                         "id 90",
		`qbank_managecategories_move_category {'pagecontextid': 21, 'categoryid': 22, 'targetparentid': 20}`:                            "movable question category",
		`local_mcpconnector_import_questions {'format': 'gift'}`:                                                                        "say which",
		`mod_quiz_add_random_questions {'cmid': 23}`:                                                                                    "filtercondition",
		`mod_quiz_add_random_questions {'cmid': 23, 'filtercondition': '{\'filter.category.values.0\':20}'}`:                            "malformed",
		`mod_quiz_add_random_questions {'cmid': 23, 'filtercondition': '{\'filter\':{\'category\':{\'jointype\':0,\'values\':[20]}}}'}`: "give 1",
	} {
		f, args := x.call(t, call)
		if _, err := x.Confine(t.Context(), f, args, admin, biology); !isRefusal(err) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want a refusal with %q", call, err, want)
		}
	}
}

func TestConfineNarrows(t *testing.T) {
	x := newFixture(t)
	const same = ""
	for call, want := range map[string]string{
		`mod_assign_get_assignments {}`:                                               `{'courseids': [2, 4]}`,
		`mod_forum_get_forums_by_courses {'courseids': []}`:                           `{'courseids': [2, 4]}`,
		`core_course_get_courses {}`:                                                  `{'options': {'ids': [2, 4]}}`,
		`core_course_get_courses {'options': {'ids': []}}`:                            `{'options': {'ids': [2, 4]}}`,
		`core_course_get_courses_by_field {}`:                                         `{'field': 'ids', 'value': '2,4'}`,
		`core_course_search_courses {'criteriavalue': 'a', 'page': 0, 'perpage': 5}`:  `{'criteriavalue': 'a', 'page': 0}`,
		`core_calendar_get_calendar_events {}`:                                        `{'events': {'courseids': [2, 4]}}`,
		`core_calendar_get_action_events_by_timesort {'limitnum': 5}`:                 `{'limitnum': 50}`,
		`core_search_get_results {'query': 'a'}`:                                      `{'query': 'a', 'filters': {'courseids': [2, 4]}}`,
		`core_calendar_get_calendar_events {'events': {'eventids': [21]}}`:            same,
		`core_course_get_courses_by_field {'field': 'shortname', 'value': 'HIS'}`:     same,
		`core_webservice_get_site_info {}`:                                            same,
		`core_enrol_get_users_courses {'userid': 2}`:                                  same,
		`gradereport_user_get_grade_items {'courseid': 2, 'userid': 0, 'groupid': 0}`: same,
		`mod_lesson_get_page_data {'lessonid': 20, 'pageid': -9}`:                     same,
		`local_mcpconnector_update_assign {'cmid': 20, 'scaleid': 90}`:                same,
		`enrol_manual_enrol_users {'enrolments': [{'userid': 90, 'courseid': 2}]}`:    same,
		`core_message_delete_message {'messageid': 21}`:                               same,
	} {
		f, args := x.call(t, call)
		_, before := x.call(t, call)
		got, err := x.Confine(t.Context(), f, args, admin, []int64{4, 2, 1})
		if err != nil {
			t.Errorf("%s: %v", call, err)
			continue
		}
		var expected any = before
		if want != same {
			expected = data(t, want)
		}
		if diff := cmp.Diff(expected, any(got)) + cmp.Diff(before, args); diff != "" {
			t.Errorf("%s (-want +got):\n%s", call, diff)
		}
	}
}

func TestNoListAllowsTheFrontPageOrEverything(t *testing.T) {
	x := newFixture(t)
	for _, allowed := range [][]int64{nil, {0}, {1}, {1, 2}} {
		calls := []string{`core_enrol_get_enrolled_users {'courseid': 1}`, `mod_forum_view_forum {'forumid': 90}`, `core_files_get_files {'contextid': 1}`}
		if len(allowed) < 2 {
			calls = append(calls, `core_course_get_courses {}`)
		}
		for _, call := range calls {
			f, args := x.call(t, call)
			if _, err := x.Confine(t.Context(), f, args, admin, allowed); !isRefusal(err) {
				t.Errorf("%s with the courses %v: %v", call, allowed, err)
			}
		}
	}
}

func TestAnswersFollowTheDatabase(t *testing.T) {
	x := newFixture(t)
	f, args := x.call(t, `local_mcpconnector_purge_questions {'questionids': [20]}`)
	_, err := x.Confine(t.Context(), f, args, admin, biology)
	must(t, err)
	_, err = x.sql.Exec("UPDATE question_bank_entries SET questioncategoryid = 30")
	must(t, err)
	if _, err := x.Confine(t.Context(), f, args, admin, biology); !isRefusal(err) {
		t.Errorf("after the question moved: %v", err)
	}
	must(t, x.sql.Close())
	if _, err := x.Confine(t.Context(), f, args, admin, biology); err == nil || isRefusal(err) {
		t.Errorf("without a database: %v", err)
	}
}

// plugin makes a function from "name" (required) and "name?" integer arguments.
// Those that end in "s" are lists.
func plugin(component, name string, args ...string) *catalog.Function {
	f := &catalog.Function{Name: name, Component: component, Params: &catalog.Node{Kind: catalog.Object}}
	for _, arg := range args {
		arg, optional := strings.CutSuffix(arg, "?")
		n := &catalog.Node{Kind: catalog.Value, Type: "int"}
		if strings.HasSuffix(arg, "s") {
			n = &catalog.Node{Kind: catalog.List, Item: n}
		}
		if n.Name = arg; optional {
			n.Presence = catalog.Defaulted
		}
		f.Params.Fields = append(f.Params.Fields, n)
	}
	return f
}

func TestUnknownPlugins(t *testing.T) {
	x := newFixture(t)
	const module, do = "mod_attendance", "mod_attendance_do"
	for _, c := range []struct {
		f               *catalog.Function
		passes, refused string
	}{
		{plugin(module, do, "attendanceid", "page"), `{'attendanceid': 20, 'page': 30}`, `{'attendanceid': 30}`},
		{plugin(module, do, "attendanceids"), `{'attendanceids': [20]}`, `{'attendanceids': [20, 25]}`},
		{plugin(module, do, "cmid", "groupid?"), `{'cmid': 22}`, `{'cmid': 22, 'groupid': 30}`},
		{plugin(module, do, "contextid", "courseid?"), `{'contextid': 21, 'courseid': 2}`, `{'contextid': 21}`},
		{plugin(module, do, "cmid", "sessionid?"), `{'cmid': 22}`, `{'cmid': 22, 'sessionid': 1}`},
		{plugin(module, do, "groupid?"), `{'groupid': 20}`, `{'groupid': 0}`},
		{plugin(module, "mod_attendance_get_all", "courseids?"), `{}`, `{'courseids': [3]}`},
		{plugin(module, "mod_attendance_reset", "courseids?"), `{'courseids': [2]}`, `{}`},
		{plugin("local_x", "local_x_report", "courseid"), `{'courseid': 2}`, `{'courseid': 3}`},
		{plugin("bedel", "moodle_x", "courseid?", "cmid?"), `{}`, `{'cmid': 30}`},
		{plugin(module, do, "cmid", "sessionid"), "", `{'cmid': 22, 'sessionid': 1}`},
		{plugin(module, do, "cmid", "answers"), "", `{'cmid': 22, 'answers': [1]}`},
		{plugin(module, do, "cmid", "attendance"), "", `{'cmid': 22, 'attendance': 30}`},
		{plugin(module, do, "cmid", "targetcourse"), "", `{'cmid': 22, 'targetcourse': 3}`},
		{plugin(module, do, "id"), "", `{'id': 20}`},
		{plugin(module, do, "userid"), "", `{'userid': 21}`},
		{plugin("local_x", "local_x_list", "contextid"), "", `{'contextid': 20}`},
		{plugin("moodle", "core_new_thing", "courseid"), "", `{'courseid': 2}`},
	} {
		if got := x.Provable(c.f); got != (c.passes != "") {
			t.Errorf("%s %s: provable is %t", c.f.Name, c.refused, got)
		}
		if c.passes != "" {
			if _, err := x.Confine(t.Context(), c.f, data(t, c.passes).(map[string]any), admin, biology); err != nil {
				t.Errorf("%s %s: %v", c.f.Name, c.passes, err)
			}
		}
		if _, err := x.Confine(t.Context(), c.f, data(t, c.refused).(map[string]any), admin, biology); !isRefusal(err) {
			t.Errorf("%s %s: %v", c.f.Name, c.refused, err)
		}
	}
}

func TestAListPassesOnlyIfEachIDDoes(t *testing.T) {
	x := newFixture(t)
	f := x.catalog.Function("core_course_delete_modules")
	random := rand.New(rand.NewPCG(1, 2))
	for i := range 300 {
		size := 1 + random.IntN(6)
		ids, want := make([]any, size), true
		for i := range ids {
			id := []int64{20, 21, 22, 23, 24, 25, 20, 21, 30, 90, 0, -20}[random.IntN(12)]
			ids[i], want = id, want && id >= 20 && id <= 25
		}
		if i == 0 { // More than one query holds.
			ids, want = nil, false
			for id := range int64(2 * idsPerQuery) {
				ids = append(ids, 20+id)
			}
		}
		if _, err := x.Confine(t.Context(), f, map[string]any{"cmids": ids}, admin, biology); (err == nil) != want || err != nil && !isRefusal(err) {
			t.Fatalf("%.40v: %v", ids, err)
		}
	}
}

func TestCourses(t *testing.T) {
	x := newFixture(t)
	check := func(call string, want ...int64) {
		t.Helper()
		f, args := x.call(t, call)
		if got, err := x.Courses(t.Context(), f, args); err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: got %v, %v; want %v", call, got, err, want)
		}
	}
	check(`mod_forum_set_lock_state {'forumid': 30, 'discussionid': 20}`, 2, 3)
	check(`core_course_delete_modules {'cmids': [99, 21, 22]}`, 2)
	check(`core_role_assign_roles {'assignments': [{'contextlevel': 'system'}, {'contextid': 31}]}`, 3)
	must(t, x.sql.Close()) // The rest need no query.
	check(`gradereport_user_get_grade_items {'courseid': 3, 'userid': 21}`, 3)
	check(`core_course_duplicate_course {'courseid': 3, 'categoryid': 20}`, 3)
	check(`core_course_get_courses {}`)
}

// A text that passes must hold no digits but the allowed id's, however it is encoded.
func FuzzIDsInText(f *testing.F) {
	x := newFixture(f)
	for _, seed := range []string{"2", "2,2", " 2 , 3", "2,-3", "02", "2e1", "ue=20", "ue=20&ue=30", "ue=2%30", `{"filter":{"category":{"values":[20]}}}`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		passes := func(name string, args map[string]any) bool {
			_, err := x.Confine(t.Context(), x.catalog.Function(name), args, admin, biology)
			if err != nil && !isRefusal(err) {
				t.Fatal(err)
			}
			return err == nil
		}
		if passes("core_course_get_courses_by_field", map[string]any{"field": "ids", "value": text}) {
			// As Moodle cleans a sequence.
			cleaned := strings.Map(func(r rune) rune {
				if r == ',' || r >= '0' && r <= '9' {
					return r
				}
				return -1
			}, text)
			for part := range strings.SplitSeq(cleaned, ",") {
				if id, _ := strconv.Atoi(part); part != "" && id != 2 {
					t.Errorf("%q passed with the course %s", text, part)
				}
			}
		}
		if passes("core_enrol_submit_user_enrolment_form", map[string]any{"formdata": text}) &&
			passes("core_enrol_submit_user_enrolment_form", map[string]any{"formdata": text + "&ue=30"}) {
			t.Errorf("%q hides a later field", text)
		}
		if passes("mod_quiz_add_random_questions", map[string]any{"cmid": int64(23), "filtercondition": text}) && !strings.Contains(text, "2") {
			t.Errorf("%q passed without naming a category", text)
		}
	})
}

func BenchmarkConfine(b *testing.B) {
	x := newFixture(b)
	for _, call := range []string{`core_course_get_contents {'courseid': 2}`, `mod_forum_get_forum_discussions {'forumid': 20}`} {
		f, args := x.call(b, call)
		b.Run(f.Name, func(b *testing.B) {
			for b.Loop() {
				_, err := x.Confine(b.Context(), f, args, admin, biology)
				must(b, err)
			}
		})
	}
}
