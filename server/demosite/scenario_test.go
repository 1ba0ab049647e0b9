package demosite_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/bedel-mcp/bedel/server/demosite"
)

// The same scenarios run on the simulator and on a real site, so that the two
// cannot drift apart.
func TestScenariosOnSimulator(t *testing.T) { runScenarios(simulatedStage(t, start(t))) }
func TestScenariosOnMoodle(t *testing.T)    { runScenarios(realStage(t)) }

func runScenarios(s *stage) {
	for _, scenario := range []struct {
		name string
		run  func(*stage)
	}{
		{"protocol", protocol}, {"courses", courses}, {"people", people}, {"groups", groups}, {"calendar", calendar},
		{"assignments", assignments}, {"forums", forums}, {"messages", messages}, {"enrolment", enrolment}, {"access", access},
	} {
		s.Run(scenario.name, func(t *testing.T) {
			sub := *s
			sub.T = t
			scenario.run(&sub)
		})
	}
	for _, name := range demosite.Functions() {
		if !s.succeeded[name] {
			s.Errorf("no scenario calls %s", name)
		}
	}
}

// post sends a body as it is, and returns the error code and text of the reply.
func (s *stage) post(contentType, body string) (code, reply string) {
	s.Helper()
	resp, err := http.Post(s.url+"/webservice/rest/server.php?moodlewsrestformat=json", contentType, strings.NewReader(body))
	if err != nil {
		s.Fatal(err)
	}
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	if err != nil || resp.StatusCode != http.StatusOK {
		s.Fatalf("status %d, %v", resp.StatusCode, err)
	}
	var e struct{ ErrorCode string }
	_ = json.Unmarshal(text[max(0, strings.Index(string(text), `{"exception"`)):], &e) // A list is no error.
	return e.ErrorCode, string(text)
}

func protocol(s *stage) {
	const form = "application/x-www-form-urlencoded"
	token, course := "&wstoken="+s.tokens["teacher"], fmt.Sprint(s.vars["$course"])
	groups := "wsfunction=core_group_get_course_groups"
	mine := "wsfunction=core_enrol_get_users_courses&userid=" + fmt.Sprint(s.vars["$teacher"])
	for _, c := range []struct{ name, body, code string }{
		{"valid", groups + "&courseid=" + course + token, ""},
		{"settings", groups + "&moodlewssettingraw=1&moodlewssettingfilter=0&courseid=" + course + token, ""},
		{"no token", groups + "&courseid=" + course, "invalidtoken"},
		{"wrong token", groups + "&courseid=" + course + "&wstoken=0123", "invalidtoken"},
		{"unknown function", "wsfunction=core_course_find_everything" + token, "invalidrecord"},
		{"missing field", groups + token, "invalidparameter"},
		{"unknown field", groups + "&colour=red&courseid=" + course + token, "invalidparameter"},
		{"leading zero", groups + "&courseid=0" + course + token, "invalidparameter"},
		{"exponent", groups + "&courseid=2e0" + token, "invalidparameter"},
		{"empty integer", groups + "&courseid=" + token, "invalidparameter"},
		{"list for a value", groups + "&courseid[0]=" + course + token, "invalidparameter"},
		{"value for a list", "wsfunction=core_group_get_group_members&groupids=1" + token, "invalidparameter"},
		{"boolean as a digit", mine + "&returnusercount=0" + token, ""},
		{"boolean as a word", mine + "&returnusercount=true" + token, "invalidparameter"},
		{"digit in alpha", "wsfunction=core_course_get_courses_by_field&field=id2&value=2" + token, "invalidparameter"},
		{"past max_input_vars", "wsfunction=core_group_get_group_members" + strings.Repeat("&groupids[]=1", 50000) + token, "invalidtoken"},
	} {
		code, reply := s.post(form, c.body)
		if strings.TrimSuffix(code, "unknown") != c.code {
			s.Errorf("%s: got %.200s, want code %q", c.name, reply, c.code)
		}
	}
	if code, _ := s.post("application/json", `{"wsfunction":"core_webservice_get_site_info","wstoken":"`+s.tokens["teacher"]+`"}`); code != "invalidtoken" {
		s.Errorf("a JSON body gave %q, want invalidtoken", code)
	}
	create := ""
	for _, i := range []string{"10", "2"} {
		create += fmt.Sprintf("&groups[%[1]s][courseid]=%[2]s&groups[%[1]s][name]=order%[1]s&groups[%[1]s][description]=", i, course)
	}
	if _, reply := s.post(form, "wsfunction=core_group_create_groups"+create+token); !strings.Contains(reply, "order10") || strings.Index(reply, "order10") > strings.Index(reply, "order2") {
		s.Errorf("a list did not keep its arrival order: %s", reply)
	}
	s.want("student1", "core_webservice_get_site_info", `{}`, `[.username, .userissiteadmin, (.userprivateaccesskey | length), (.functions | length > 600)]`, `["student1", false, 32, true]`)
}

func courses(s *stage) {
	s.want("student1", "core_enrol_get_users_courses", `{userid: $student1}`, `map(select(.id == $course).enrolledusercount)`, `[11]`)
	s.want("student11", "core_enrol_get_users_courses", `{userid: $student11}`, `map(select(.id == $course))`, `[]`)
	s.want("teacher", "core_course_get_courses_by_field", `{field: "id", value: "\($course)"}`, `.courses | map([.id, .contacts[].id])`, `[[$course, $teacher]]`)
	s.keep("name", "teacher", "core_course_get_courses_by_field", `{field: "ids", value: "\($course)"}`, `.courses[0].shortname`)
	s.want("student11", "core_course_get_courses_by_field", `{field: "shortname", value: $name}`, `.courses | map(.id)`, `[$course]`)
	s.refused("teacher", "core_course_get_courses_by_field", `{field: "colour", value: "red"}`, "invalidparameter")
	s.want("student1", "core_course_search_courses", `{criterianame: "search", criteriavalue: ($name | ascii_downcase)}`, `[.total, .courses[].id]`, `[1, $course]`)

	const hidden = `[length, (.[].modules[] | select(.name == "Marking notes").visible)]`
	s.want("teacher", "core_course_get_contents", `{courseid: $course}`, hidden, `[4, 0]`)
	s.want("student1", "core_course_get_contents", `{courseid: $course}`, hidden, `[4]`)
	s.want("student1", "core_course_get_contents", `{courseid: $course, options: [{name: "sectionnumber", value: "3"}, {name: "modname", value: "assign"}]}`,
		`map([.section, .modules[].instance])`, `[[3, $assign]]`)
	s.want("student1", "core_course_get_contents", `{courseid: $course, options: [{name: "excludemodules", value: "1"}]}`, `[.[].modules[]]`, `[]`)
	s.refused("student11", "core_course_get_contents", `{courseid: $course}`, "errorcoursecontextnotvalid")
	s.refused("teacher", "core_course_get_contents", `{courseid: 999999}`, "invalidrecord", "invalidrecordunknown")
}

func people(s *stage) {
	s.want("teacher", "core_enrol_get_enrolled_users", `{courseid: $course}`,
		`[length, (.[] | select(.id == $student1) | .roles[].shortname, has("email"), has("username"))]`, `[11, "student", true, false]`)
	s.want("teacher", "core_enrol_get_enrolled_users", `{courseid: $course, options: [{name: "userfields", value: "id,fullname,email"}, {name: "limitfrom", value: "1"}, {name: "limitnumber", value: "2"}]}`,
		`map(keys)`, `[range(2) | ["email", "fullname", "id"]]`)
	s.refused("student11", "core_enrol_get_enrolled_users", `{courseid: $course}`, "errorcoursecontextnotvalid")
	s.refused("student1", "core_enrol_get_enrolled_users", `{courseid: $course, options: [{name: "onlyactive", value: "1"}]}`, "nopermissions")
	s.want("admin", "core_user_get_users_by_field", `{field: "username", values: ["student1", "nobody"]}`, `map(.id)`, `[$student1]`)
	s.want("teacher", "core_user_get_users_by_field", `{field: "username", values: ["student1"]}`, `.`, `[]`)
	s.want("teacher", "core_user_get_users_by_field", `{field: "id", values: ["\($student1)"]}`, `map(.id)`, `[$student1]`)
	s.refused("admin", "core_user_get_users_by_field", `{field: "colour", values: ["red"]}`, "codingerror")
}

func groups(s *stage) {
	const create = `{groups: [{courseid: $course, name: "Night owls", description: "", enrolmentkey: "Hoot-hoot-1"}]}`
	s.refused("student1", "core_group_create_groups", create, "nopermissions")
	s.keep("group", "teacher", "core_group_create_groups", create, `.[0].id`)
	s.refused("teacher", "core_group_create_groups", `{groups: [{courseid: $course, name: "x<5", description: ""}]}`, "invalidparameter")
	s.refused("teacher", "core_group_create_groups", `{groups: [{courseid: $course, name: ("Larks", "Night owls"), description: ""}]}`, "invalidparameter")
	const listed = `map(select(.name == "Larks" or .name == "Night owls") | [.id, .enrolmentkey])`
	s.want("teacher", "core_group_get_course_groups", `{courseid: $course}`, listed, `[[$group, "Hoot-hoot-1"]]`)
	s.refused("student1", "core_group_get_course_groups", `{courseid: $course}`, "nopermissions")

	s.want("teacher", "core_group_add_group_members", `{members: [{groupid: $group, userid: ($student1, $student2)}]}`, `.`, `null`)
	s.refused("teacher", "core_group_add_group_members", `{members: [{groupid: $group, userid: $student11}]}`, "invalidparameter")
	s.do("teacher", "core_group_delete_group_members", `{members: [{groupid: $group, userid: $student1}]}`)
	s.want("teacher", "core_group_get_group_members", `{groupids: [$group]}`, `.`, `[{groupid: $group, userids: [$student2]}]`)
	s.want("teacher", "core_enrol_get_enrolled_users", `{courseid: $course, options: [{name: "groupid", value: "\($group)"}]}`, `map(.id)`, `[$student2]`)

	s.refused("student1", "core_group_delete_groups", `{groupids: [$group]}`, "nopermissions")
	s.do("teacher", "core_group_delete_groups", `{groupids: [$group, 999999]}`)
	s.want("teacher", "core_group_get_course_groups", `{courseid: $course}`, listed, `[]`)
}

func calendar(s *stage) {
	const trip = `{events: [{name: "Field trip", courseid: $course, eventtype: "course", timestart: 2000000000}]}`
	s.want("student1", "core_calendar_create_calendar_events", trip, `[.events, .warnings[].warningcode]`, `[[], "nopermissions"]`)
	s.keep("trip", "teacher", "core_calendar_create_calendar_events", trip, `.events[0].id`)
	s.keep("own", "student1", "core_calendar_create_calendar_events", `{events: [{name: "Scenario reminder", timestart: 2000000001}]}`, `.events[0].id`)
	const late = `{events: {courseids: [$course]}, options: {timestart: 1999999999, timeend: 2000000002}}`
	s.want("student1", "core_calendar_get_calendar_events", late, `.events | map(.id)`, `[$trip, $own]`)
	s.want("student2", "core_calendar_get_calendar_events", late, `.events | map(.id)`, `[$trip]`)
	s.want("student11", "core_calendar_get_calendar_events", late, `[.events, .warnings[].warningcode]`, `[[], "nopermissions"]`)

	s.keep("cmid", "teacher", "mod_assign_get_assignments", `{courseids: [$course]}`, `.courses[].assignments[] | select(.id == $assign).cmid`)
	const timeline, poster = `{timesortfrom: (now | floor), limitnum: 50, searchvalue: "Food web"}`, `.events | map(select(.course.id == $course) | [.instance, .eventtype, .overdue])`
	s.want("student1", "core_calendar_get_action_events_by_timesort", timeline, poster, `[[$cmid, "due", false]]`)
	s.want("student2", "core_calendar_get_action_events_by_timesort", timeline, poster, `[]`)
}

func assignments(s *stage) {
	s.keep("due", "student1", "mod_assign_get_assignments", `{courseids: [$course]}`, `.courses[].assignments[] | select(.id == $assign).duedate`)
	s.want("student11", "mod_assign_get_assignments", `{courseids: [$course]}`, `[.courses, .warnings[].warningcode]`, `[[], "2"]`)
	const one, codes = `{assignmentids: [$assign]}`, `[.assignments, .warnings[].warningcode]`
	s.want("teacher", "mod_assign_get_submissions", `{assignmentids: [$assign], status: "submitted"}`,
		`.assignments[].submissions | [length, (.[] | select(.userid == $student2) | .gradingstatus, (.plugins[].editorfields[]?.text | contains("Simulated work")))]`, `[3, "notgraded", true]`)
	s.want("teacher", "mod_assign_get_grades", one, codes, `[[], "3"]`)
	s.want("student1", "mod_assign_get_grades", one, codes, `[[], "1"]`)

	const class = `{assignid: $assign, groupid: 0, filter: "", onlyids: true}`
	const progress = `[length, (.[] | select(.id == $student2) | .submitted, .requiregrading), (.[] | select(.id == $student1) | .submitted, .grantedextension)]`
	s.want("teacher", "mod_assign_list_participants", class, progress, `[10, true, true, false, false]`)
	s.refused("student1", "mod_assign_list_participants", class, "nopermission")
	s.want("teacher", "mod_assign_get_submission_status", `{assignid: $assign}`, `.gradingsummary | [.participantcount, .submissionssubmittedcount, .submissionsneedgradingcount]`, `[10, 3, 3]`)
	s.refused("student1", "mod_assign_get_submission_status", `{assignid: $assign, userid: $student2}`, "nopermission")
	s.refused("student11", "mod_assign_get_submission_status", `{assignid: $assign}`, "requireloginerror")

	const grade = `{assignmentid: $assign, userid: $student2, grade: 72.5, attemptnumber: -1, addattempt: false, workflowstate: "", applytoall: false,
		plugindata: {assignfeedbackcomments_editor: {text: "<p>Good.</p>", format: 1}}}`
	s.refused("student2", "mod_assign_save_grade", grade, "nopermissions")
	s.want("teacher", "mod_assign_save_grade", grade, `.`, `null`)
	s.want("teacher", "mod_assign_save_grades", grade+` | {assignmentid, applytoall, grades: [del(.assignmentid, .applytoall)]}`, `.`, `null`)
	s.do("teacher", "mod_assign_save_grade", grade+` | .grade = 101`)
	s.want("teacher", "mod_assign_get_grades", one, `.assignments[].grades | map([.userid, .grade, .grader])`, `[[$student2, "72.50000", $teacher]]`)
	s.want("student2", "mod_assign_get_submission_status", `{assignid: $assign}`,
		`[has("gradingsummary"), .lastattempt.submission.status, .feedback.grade.grade, .feedback.plugins[].editorfields[]?.text]`, `[false, "submitted", "72.50000", "<p>Good.</p>"]`)
	s.want("student2", "gradereport_user_get_grade_items", `{courseid: $course, userid: $student2}`,
		`.usergrades[].gradeitems | [(.[] | select(.itemmodule == "assign" and .iteminstance == $assign) | .graderaw, .percentageformatted, .feedback),
			.[-1].itemtype, .[-1].itemname, .[-1].graderaw == (.[:-1] | map(.graderaw) | add)]`, `[72.5, "72.50 %", "<p>Good.</p>", "course", null, true]`)
	s.want("teacher", "gradereport_user_get_grade_items", `{courseid: $course}`, `.usergrades | length`, `10`)
	const rights = `[.canviewusergradereport, .canviewmygrades, .canviewallgrades]`
	s.want("teacher", "gradereport_user_get_access_information", `{courseid: $course}`, rights, `[true, false, true]`)
	s.want("student1", "gradereport_user_get_access_information", `{courseid: $course}`, rights, `[true, true, false]`)
	s.refused("student1", "gradereport_user_get_grade_items", `{courseid: $course}`, "nopermissions")
	s.refused("student1", "gradereport_user_get_grade_items", `{courseid: $course, userid: $student2}`, "nopermissiontoviewgrades")

	const extend = `{assignmentid: $assign, userids: [$student1], dates: [$due + 86400]}`
	s.refused("student1", "mod_assign_save_user_extensions", extend, "nopermissions")
	s.refused("teacher", "mod_assign_save_user_extensions", extend+` | .dates = [$due - 86400]`, "couldnotgrantextensions")
	s.refused("teacher", "mod_assign_save_user_extensions", extend+` | .userids += [$student2]`, "invalidparameters")
	s.want("teacher", "mod_assign_save_user_extensions", extend, `.`, `[]`)
	s.want("teacher", "mod_assign_get_user_flags", one, `.assignments[].userflags | map(select(.extensionduedate > 0) | [.userid, .extensionduedate])`, `[[$student1, $due + 86400]]`)
	s.want("teacher", "mod_assign_list_participants", class, progress, `[10, true, false, false, true]`)
}

func forums(s *stage) {
	s.want("student1", "mod_forum_get_forums_by_courses", `{courseids: [$course]}`, `map(select(.type == "general").id)`, `[$forum]`)
	s.want("student11", "mod_forum_get_forums_by_courses", `{courseids: [$course]}`, `.`, `[]`)
	const ask = `{forumid: $forum, subject: "Poster size", message: "<p>A3?</p>"}`
	s.refused("student11", "mod_forum_add_discussion", ask, "requireloginerror")
	s.keep("discussion", "student1", "mod_forum_add_discussion", ask, `.discussionid`)
	const latest = `{forumid: $forum, page: 0, perpage: 1}`
	s.keep("post", "teacher", "mod_forum_get_forum_discussions", latest, `.discussions[0].id`)
	s.want("teacher", "mod_forum_add_discussion_post", `{postid: $post, subject: "Re: Poster size", message: "<p>Yes.</p>"}`, `[.post.id == .postid, .post.parentid]`, `[true, $post]`)
	s.refused("teacher", "mod_forum_add_discussion_post", `{postid: 999999, subject: "Re", message: "Yes"}`, "invalidparentpostid")
	s.want("student2", "mod_forum_get_forum_discussions", latest, `.discussions | map([.discussion, .name, .userid, .usermodified, .numreplies])`, `[[$discussion, "Poster size", $student1, $teacher, 1]]`)
	s.want("student2", "mod_forum_get_discussion_posts", `{discussionid: $discussion, sortby: "id", sortdirection: "ASC"}`,
		`[.courseid, (.posts[] | [.author.id, .parentid, .message])]`, `[$course, [$student1, null, "<p>A3?</p>"], [$teacher, $post, "<p>Yes.</p>"]]`)
	s.refused("student11", "mod_forum_get_forum_discussions", latest, "requireloginerror")
}

func messages(s *stage) {
	// These are two calls because Moodle 4.3 fails a mixed batch, after delivering its good part.
	const outcome = `map([.msgid > 0, has("errormessage")])`
	s.want("teacher", "core_message_send_instant_messages", `{messages: [{touserid: $student2, text: "Scenario greeting"}]}`, outcome, `[[true, false]]`)
	s.want("teacher", "core_message_send_instant_messages", `{messages: [{touserid: 999999, text: "Scenario greeting"}]}`, outcome, `[[false, true]]`)
	const unread, greeting = `{useridto: $student2, type: "conversations", read: 0}`, `.messages | map(select(.text | contains("Scenario greeting")).useridfrom)`
	s.want("student2", "core_message_get_messages", unread, greeting, `[$teacher]`)
	s.want("student2", "core_message_get_messages", unread+` | .read = 1`, greeting, `[]`)
	s.refused("student1", "core_message_get_messages", unread, "accessdenied")
}

func enrolment(s *stage) {
	const enrol = `{enrolments: [{roleid: 5, userid: $student11, courseid: $course}]}`
	s.refused("student1", "enrol_manual_enrol_users", enrol, "nopermissions")
	s.refused("teacher", "enrol_manual_enrol_users", enrol+` | .enrolments[0].roleid = 1`, "wsusercannotassign")
	s.want("teacher", "enrol_manual_enrol_users", enrol, `.`, `null`)
	s.want("student11", "core_course_get_contents", `{courseid: $course}`, `length`, `4`)
	s.do("teacher", "enrol_manual_enrol_users", enrol+` | .enrolments[0].suspend = 1`)
	s.refused("student11", "core_course_get_contents", `{courseid: $course}`, "errorcoursecontextnotvalid")
	s.want("teacher", "core_enrol_get_enrolled_users", `{courseid: $course, options: [{name: "onlysuspended", value: "1"}]}`, `map(.id)`, `[$student11]`)
	s.do("teacher", "enrol_manual_unenrol_users", enrol+` | del(.enrolments[0].roleid)`)
	s.want("teacher", "core_enrol_get_enrolled_users", `{courseid: $course}`, `length`, `11`)
}

// access comes last, because it uses up a token.
func access(s *stage) {
	token := "token = '" + s.tokens["student11"] + "'"
	service := "(SELECT externalserviceid FROM {external_tokens} WHERE " + token + ")"
	for _, c := range []struct{ statement, broken, mended, code string }{
		{"UPDATE {user} SET suspended = %s WHERE username = 'student11'", "1", "0", "wsaccessusersuspended"},
		{"UPDATE {external_services} SET enabled = %s WHERE id = " + service, "0", "1", "accessexception"},
		{"UPDATE {external_services_functions} SET functionname = '%s' WHERE functionname IN ('gone', '" + siteInfo + "') AND externalserviceid = " + service,
			"gone", siteInfo, "accessexception"},
	} {
		s.exec(fmt.Sprintf(c.statement, c.broken))
		s.refused("student11", siteInfo, `{}`, c.code)
		s.exec(fmt.Sprintf(c.statement, c.mended))
	}
	s.do("student11", siteInfo, `{}`)
	s.exec("UPDATE {external_tokens} SET validuntil = 1 WHERE " + token)
	s.refused("student11", siteInfo, `{}`, "accessexception")
	s.refused("student11", siteInfo, `{}`, "invalidtoken")
}
