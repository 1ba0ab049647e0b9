package writes_test

import (
	"strings"

	"github.com/bedel-mcp/bedel/gen/rest"
	"github.com/bedel-mcp/bedel/server/gateway"
)

const (
	updateAssign = "local_mcpconnector_update_assign"
	updateModule = "local_mcpconnector_update_module"
)

func assignmentDates(k *class) {
	k.needs(updateAssign)
	k.teacher.refused(updateAssign, `{"cmid":$dated.cmid,"cutoffdate":"2040-02-01"}`, "cut-off date", "would be before the due date")
	k.teacher.refused(updateAssign, `{"cmid":$dated.cmid,"duedate":"2040-04-01"}`, "would be before the due date")
	k.teacher.refused(updateAssign, `{"cmid":$page.cmid,"duedate":"2040-04-01"}`, "not an assignment")
	moved := k.teacher.do(updateAssign, `{"cmid":$dated.cmid,"duedate":"2040-03-02T12:00"}`,
		"due date: Thu 2040-03-01 12:00 → Fri 2040-03-02 12:00", "submission comments: no → yes (changed unasked)", `"1 changed unasked, 1 changed"`)
	k.teacher.undo(moved, "submission comments cannot be put back")
	k.holds("2214216000", `SELECT duedate FROM {assign} WHERE id = $dated`)

	k.teacher.refused(saveExtensions, `{"assignmentid":$dated,"userids":[$ben,$ana],"dates":["2040-03-05","2040-02-05"]}`, "Ana Test", "before the assignment is due")
	k.holds("", `SELECT userid FROM {assign_user_flags} WHERE assignment = $dated`)
	extended := k.teacher.do(saveExtensions, `{"assignmentid":$dated,"userids":[$ana],"dates":["2040-03-05"]}`, "none → Mon 2040-03-05 23:59:59")
	k.teacher.do(updateAssign, `{"cmid":$dated.cmid,"duedate":"2040-03-03"}`, "1 not moved")
	k.teacher.preview(updateAssign, `{"cmid":$dated.cmid,"duedate":"2040-03-10"}`, "1 of its extensions would end before the new due date")
	k.teacher.undo(extended)
	k.holds("0", `SELECT extensionduedate FROM {assign_user_flags} WHERE assignment = $dated`)

	k.teacher.do(saveGrade, oneGrade("$dated", gradeRow("$ana", 80)))
	k.teacher.refused(updateAssign, `{"cmid":$dated.cmid,"grade":50}`, "above the new maximum")
	k.teacher.undo(k.teacher.confirm(updateAssign, `{"cmid":$dated.cmid,"grade":200,"file":1}`, "not rescaled"))
	k.holds("100", `SELECT grade FROM {assign} WHERE id = $dated`)
}

func flags(k *class) {
	const set = "mod_assign_set_user_flags"
	k.teacher.refused(set, `{"assignmentid":$flow,"userflags":[{"userid":$cy,"workflowstate":"released"}]}`, "without sending it to the gradebook")
	k.teacher.undo(k.teacher.do(set, `{"assignmentid":$flow,"userflags":[{"userid":$cy,"workflowstate":"inreview","locked":1,"extensionduedate":"2040-04-01"}]}`, "3 changed"))
	k.teacher.undo(k.teacher.do("mod_assign_lock_submissions", `{"assignmentid":$flow,"userids":[$cy]}`, "submission locked: no → yes"))
	k.holds("0", `SELECT locked + extensionduedate FROM {assign_user_flags} WHERE assignment = $flow AND userid = $cy`)
}

func quizOverrides(k *class) {
	const save = "mod_quiz_save_overrides"
	k.needs(save)
	one := func(row string) string { return `{"data":{"quizid":$fresh,"overrides":[{` + row + `}]}}` }
	k.teacher.refused(save, one(`"userid":$outsider,"timelimit":60`), "not in the quiz's course")
	k.teacher.refused(save, one(`"userid":$ana,"timeopen":"2040-02-01","timeclose":"2040-01-01"`), "would be before")
	k.teacher.refused(save, one(`"userid":$ana,"timelimit":0`), "would equal the quiz's own")
	made := k.teacher.do(save, one(`"userid":$ana,"timelimit":600,"password":"sesame"`), "override: no → yes", "0 → 600")
	added := k.teacher.do(save, one(`"userid":$ana,"timeclose":"2040-01-01"`), "1 changed")
	lacks(k.t, made+added, "sesame")
	const kept = `SELECT CONCAT(timelimit, password) FROM {quiz_overrides} WHERE quiz = $fresh`
	k.holds("600sesame", kept)
	k.teacher.refused(gateway.UndoTool, undoing(k.t, made), "changed since")
	k.teacher.undo(added)
	id := stored(k.t, k.Bedel, k.fill(`SELECT id FROM {quiz_overrides} WHERE quiz = $fresh`))
	k.teacher.undo(k.teacher.confirm("mod_quiz_delete_overrides", `{"data":{"quizid":$fresh,"ids":[`+id+`]}}`))
	k.holds("600sesame", kept)
	k.teacher.undo(made)
	k.holds("", kept)
}

// overridesInOwnGroups has an editing teacher who may not see other groups.
func overridesInOwnGroups(k *class) {
	const save = "mod_quiz_save_overrides"
	k.needs(save)
	k.Moodle.Run(k.t, `<?php global $CFG, $DB; require_once("$CFG->dirroot/group/lib.php");
		groups_add_member($input['red'], $input['teacher']);
		assign_capability('moodle/site:accessallgroups', CAP_PROHIBIT, $DB->get_field('role', 'id', ['shortname' => 'editingteacher']),
			context_module::instance($input['apart.cmid'])->id);`, k.IDs, nil)
	one := func(row string) string { return `{"data":{"quizid":$apart,"overrides":[{` + row + `}]}}` }
	for _, row := range []string{`"userid":$cy,"timelimit":60`, `"userid":$cy,"timelimit":0`, `"groupid":$blue,"timelimit":60`} {
		lacks(k.t, k.teacher.refused(save, one(row), "was not sent", "outside the groups that you may see"), "Cy", "Blue")
	}
	k.teacher.undo(k.teacher.do(save, one(`"userid":$ana,"timelimit":60`), "Ana Test"))
	k.teacher.undo(k.teacher.do(save, one(`"groupid":$red,"timelimit":60`), `group "Red"`))
}

func calendar(k *class) {
	const create, events = "core_calendar_create_calendar_events", `FROM {event} WHERE courseid = $course AND name = 'Trip'`
	const trip = `{"events":[{"name":"Trip","courseid":$course,"timestart":"2040-05-01T09:30"}]}`
	k.ana.refused(create, trip, "did not apply", "nopermissions")
	k.teacher.undo(k.teacher.do(create, trip, "0 → 1"))
	k.holds("", `SELECT id `+events)
	k.teacher.do(create, trip)
	k.holds("course", `SELECT eventtype `+events)
	id := stored(k.t, k.Bedel, k.fill(`SELECT id `+events))
	k.teacher.undo(k.teacher.do("core_calendar_update_event_start_day", `{"eventid":`+id+`,"daytimestamp":"2040-05-03"}`, "→ Thu 2040-05-03 09:30", `"1 changed"`))
	k.teacher.confirm("core_calendar_delete_calendar_events", `{"events":[{"eventid":`+id+`,"repeat":false}]}`, "cannot be undone")

	const update = "core_course_update_courses"
	k.teacher.refused(update, `{"courses":[{"id":$course,"enddate":"2019-01-01"}]}`, "before the start date")
	k.teacher.undo(k.teacher.do(update, `{"courses":[{"id":$course,"enddate":"2041-01-01"}]}`, "end date: none → Tue 2041-01-01"))
	k.holds("0", `SELECT enddate FROM {course} WHERE id = $course`)
}

func attemptedQuiz(k *class) {
	const importQuestions = "local_mcpconnector_import_questions"
	k.needs(importQuestions)
	const gift = `"format":"gift","questions":"Cells divide. {T}"`
	k.teacher.refused(importQuestions, `{"cmid":$quiz.cmid,`+gift+`}`, "has been attempted")
	k.teacher.do(importQuestions, `{"cmid":$quiz.cmid,"addtoquiz":0,`+gift+`}`, "not verified")
	k.holds("", `SELECT id FROM {quiz_slots} WHERE quizid = $quiz`)
	k.teacher.do(importQuestions, `{"cmid":$fresh.cmid,`+gift+`}`, "questions: 0 → 1")

	// Moodle drops a question with these grades, and with stoponerror 0 calls that a success.
	const odd = `"stoponerror":0,"format":"gift","questions":"Odd {~%33%a ~%67%b ~c}`
	for _, target := range []string{`"cmid":$fresh.cmid`, `"cmid":$fresh.cmid,"addtoquiz":0`} {
		lacks(k.t, k.teacher.refused(importQuestions, `{`+target+`,`+odd+`"}`, "nothing was imported", "line 1: 33% is not one of Moodle's grades"), "already so")
	}
	k.teacher.do(importQuestions, `{"cmid":$fresh.cmid,`+odd+`\n\nEven {T}"}`, "imported 1 of 2", "questions: 1 → 2 (asked for 3)")
}

func submitting(k *class) {
	const save, submit = "mod_assign_save_submission", "mod_assign_submit_for_grading"
	const work, handIn = `"plugindata":{"onlinetext_editor":{"text":"<p>Mine</p>","format":1,"itemid":0}}}`, `{"assignmentid":$drafted,"acceptsubmissionstatement":true}`
	k.ana.refused(submit, handIn, "empty submission")
	k.ana.do(save, `{"assignmentid":$drafted,`+work, "→ draft, NOT submitted", "call "+submit)
	contains(k.t, k.ana.confirm(submit, handIn, "cannot be undone"), "NOT submitted → submitted")
	k.holds("submitted", `SELECT status FROM {assign_submission} WHERE assignment = $drafted AND userid = $ana`)
	k.ana.refused(save, `{"assignmentid":$drafted,`+work, "already submitted")
	k.ana.do(save, `{"assignmentid":$essay,`+work, "new → submitted")
	k.ana.refused(save, `{"assignmentid":$essay,"plugindata":{"files_filemanager":7}}`, "takes no files")
}

func groups(k *class) {
	const create, add = "core_group_create_groups", "core_group_add_group_members"
	k.teacher.refused(create, `{"groups":[{"courseid":$course,"name":"Green","description":""},{"courseid":$course,"name":"Red ","description":""}]}`, `already has a group named "Red" (id $red)`)
	made := k.teacher.do(create, `{"groups":[{"courseid":$course,"name":"Green","description":""}]}`, "exists: no → yes")
	const green = `SELECT id FROM {groups} WHERE courseid = $course AND name = 'Green'`
	id := stored(k.t, k.Bedel, k.fill(green))
	k.teacher.refused(add, `{"members":[{"groupid":`+id+`,"userid":$outsider}]}`, "not enrolled")
	joined := k.teacher.do(add, `{"members":[{"groupid":`+id+`,"userid":$cy}]}`, "Cy Test", "member: no → yes")
	k.teacher.refused(gateway.UndoTool, undoing(k.t, made), "changed since")
	k.teacher.undo(joined)
	k.teacher.refused("core_group_update_groups", `{"groups":[{"id":`+id+`,"name":"Blue"}]}`, "already has")
	k.teacher.refused("core_group_update_groups", `{"groups":[{"id":$red,"name":"Red","visibility":"3"}]}`, "a group that has members")
	k.teacher.undo(k.teacher.do("core_group_update_groups", `{"groups":[{"id":`+id+`,"name":"Lime","description":"x"}]}`, `"Green" → "Lime"`))
	k.teacher.undo(made)
	k.holds("", green)
	k.teacher.undo(k.teacher.do("core_group_create_groupings", `{"groupings":[{"courseid":$course,"name":"Labs","description":""}]}`, "exists: no → yes"))
	k.holds("", `SELECT id FROM {groupings} WHERE courseid = $course`)
}

func enrolments(k *class) {
	const enrol, unenrol = "enrol_manual_enrol_users", "enrol_manual_unenrol_users"
	one := func(row string) string { return `{"enrolments":[{"courseid":$course,"userid":$outsider` + row + `}]}` }
	const ends = `SELECT ue.timeend FROM {user_enrolments} ue WHERE ue.userid = $outsider`
	k.teacher.refused(unenrol, one(""), "not enrolled")
	first := k.teacher.do(enrol, one(`,"roleid":5,"timeend":2214216000`), "Outsider Test", "roles: none → student")
	second := k.teacher.do(enrol, one(`,"roleid":4`), "student → teacher, student")
	k.holds("2214216000", ends)
	k.teacher.undo(second)
	k.teacher.undo(k.teacher.confirm(enrol, one(`,"roleid":5,"suspend":1`), "suspended: no → yes"))
	k.teacher.undo(first)
	k.holds("", ends)
	k.teacher.do(enrol, one(`,"roleid":5`))
	lacks(k.t, k.teacher.confirm(unenrol, one(""), "cannot be undone"), "unasked")
}

func visibility(k *class) {
	for tool, args := range map[string]string{
		updateModule:                        `{"cmid":$page.cmid,"visible":0}`,
		"core_course_edit_module":           `{"id":$essay.cmid,"action":"hide"}`,
		"core_courseformat_update_course":   `{"courseid":$course,"action":"cm_hide","ids":[$page.cmid,$quiz.cmid]}`,
		"core_course_edit_section":          `{"id":$section,"action":"hide"}`,
		"local_mcpconnector_update_section": `{"courseid":$course,"sectionnum":1,"visible":0}`,
		"core_course_update_courses":        `{"courses":[{"id":$course,"visible":0}]}`,
	} {
		if k.Site.Catalog().Function(tool) != nil {
			k.teacher.undo(k.teacher.do(tool, args, "visible: yes → no"))
		}
	}
	k.holds("", `SELECT id FROM {course_modules} WHERE course = $course AND visible = 0 UNION SELECT id FROM {course_sections} WHERE course = $course AND visible = 0`)
}

// needsFullEdits skips the releases on which the plugin cannot save an activity.
func (k *class) needsFullEdits() {
	k.needs(updateModule)
	if _, err := k.teacher.Call(k.t.Context(), updateModule, k.fill(`{"cmid":$label.cmid,"intro":"<p>Welcome</p>"}`)); err != nil && strings.Contains(err.Error(), "this release of Moodle") {
		k.t.Skip(err)
	}
}

func pageText(k *class) {
	k.needsFullEdits()
	const content = `SELECT content FROM {page} WHERE id = $page`
	original := stored(k.t, k.Bedel, k.fill(content))
	edit := func(text string) string { return `{"cmid":$page.cmid,"content":` + encode(text) + `}` }
	k.teacher.undo(k.teacher.do(updateModule, edit(strings.Replace(original, "matter", "count", 1)), `"1 changed"`, ">matter</b>", ">count</b>"))
	k.teacher.undo(k.teacher.confirm(updateModule, edit("Cells **matter**"), "the embedded file cell.png", "language es", "bold", "looks like Markdown"))
	k.holds(original, content)
}

func otherText(k *class) {
	original := stored(k.t, k.Bedel, k.fill(`SELECT summary FROM {course} WHERE id = $course`))
	k.teacher.undo(k.teacher.confirm("core_course_update_courses", `{"courses":[{"id":$course,"summary":"Cells"}]}`, "cell.png"))
	k.holds(original, `SELECT summary FROM {course} WHERE id = $course`)
	k.teacher.undo(k.teacher.confirm("mod_forum_update_discussion_post", `{"postid":$post,"message":"Read this"}`, "drops italics"))
	k.holds("<p>Read <em>this</em></p>", `SELECT message FROM {forum_posts} WHERE id = $post`)
	k.teacher.undo(k.teacher.confirm("local_mcpconnector_update_section", `{"courseid":$course,"sectionnum":2,"name":"Two","summary":"# Week two"}`, "looks like Markdown"))
}

func activityTypes(k *class) {
	k.needsFullEdits()
	for _, name := range []string{"page", "label", "fresh", "book", "folder", "forum"} {
		result := k.teacher.do(updateModule, `{"cmid":$`+name+`.cmid,"intro":"<p>New</p>"}`, `"1 changed"`)
		k.teacher.undo(result)
	}
	k.teacher.preview(updateModule, `{"cmid":$choice.cmid,"intro":"New"}`, "can reset other settings")
	contains(k.t, k.teacher.confirm(updateModule, `{"cmid":$link.cmid,"intro":"New"}`, "resets its appearance"), "displayoptions", "changed unasked")

	// The refusal is needed: sent straight to Moodle, the edit ends online submissions.
	const online = `SELECT value FROM {assign_plugin_config} WHERE assignment = $silent AND plugin = 'onlinetext' AND name = 'enabled'`
	k.teacher.refused(updateModule, `{"cmid":$silent.cmid,"intro":"New"}`, "switch off every submission")
	k.holds("1", online)
	_, err := k.Moodle.Client(k.t, "admin").Call(k.t.Context(), rest.Request{Function: updateModule, Write: true, Args: object{"cmid": k.IDs["silent.cmid"], "intro": "New"}})
	if err != nil {
		k.t.Fatal(err)
	}
	k.holds("0", online)
}

func messages(k *class) {
	const send = "core_message_send_instant_messages"
	k.ana.refused(send, `{"messages":[{"touserid":$ben,"text":"Hi"},{"touserid":99999999,"text":"Hi"}]}`, "user 99999999: you cannot message")
	k.ana.refused(send, `{"messages":[{"touserid":$ben,"text":"`+strings.Repeat("x", 5000)+`"}]}`, "limit is 4096")
	k.holds("", `SELECT id FROM {messages} WHERE useridfrom = $ana`)
	k.ana.do(send, `{"messages":[{"touserid":$ben,"text":"Hi"},{"touserid":$cy,"text":"Hi"}]}`, "Ben Test", "2 changed")
	result, err := k.ana.Call(k.t.Context(), send, k.fill(`{"messages":[{"touserid":$ben,"text":"Hi"},{"touserid":$outsider,"text":"Hi"}]}`))
	if text := f("%s %v", result.JSON, err); !strings.Contains(text, "cannot message") {
		contains(k.t, text, "messages from you: 1 → 2", "not applied")
	}
}
