package shape

// part names the fields to show of the object at the path under. A name may be
// a dotted path, and "name~300" shortens a text to about 300 characters. Names
// that a site's Moodle lacks are skipped.
type part struct{ under, names string }

const (
	userFields   = "id fullname email"
	courseFields = "id shortname fullname categoryid summary~200"
	eventFields  = "id name course.id course.shortname modulename instance eventtype timesort overdue groupname location " +
		"action.name action.itemcount description~200"
	postFields = "id parentid author.id author.fullname timecreated subject message unread isprivatereply " +
		"attachments.url"
	submissionFields = "id userid groupid attemptnumber status gradingstatus timemodified"
	moduleFields     = "id coursemodule course name visible"
)

var (
	actionEvents = []part{{"events", eventFields}, {"", "lastid"}}
	enrolled     = []part{{"", userFields + " roles.shortname groups.name lastcourseaccess"}}
	timeline     = []part{
		{"courses", "id shortname fullname coursecategory visible startdate enddate progress isfavourite"},
		{"", "nextoffset"},
	}
	conversation = "id name type membercount unreadcount members.id members.fullname " +
		"messages.useridfrom messages.timecreated messages.text~300"
)

// defaultViews say what people read of the results that are asked for every
// day, with the ids that a follow-up call needs. Other functions show all.
var defaultViews = map[string][]part{
	"core_webservice_get_site_info": {{"", "userid username fullname userissiteadmin lang sitename siteurl release"}},

	"core_enrol_get_users_courses": {
		{"", "id shortname fullname visible enrolledusercount startdate enddate lastaccess progress completed"},
	},
	"core_course_get_courses_by_field": {{"courses", courseFields + " categoryname visible startdate enddate contacts.fullname"}},
	"core_course_get_courses":          {{"", courseFields + " visible startdate enddate"}},
	"core_course_search_courses":       {{"", "total"}, {"courses", courseFields + " categoryname contacts.fullname"}},
	"core_course_get_recent_courses":   {{"", "id shortname fullname coursecategory timeaccess progress"}},

	"core_course_get_enrolled_courses_by_timeline_classification":                    timeline,
	"core_course_get_enrolled_courses_with_action_events_by_timeline_classification": timeline,

	"core_course_get_contents": {
		{"", "id section name visible uservisible availabilityinfo summary~300 modules.id"},
		{"modules", "modname instance name visible uservisible completiondata.state dates.label dates.timestamp " +
			"availabilityinfo description~200"},
	},

	"core_enrol_get_enrolled_users": enrolled,
	"core_enrol_search_users":       {{"", userFields + " username idnumber"}},
	"core_user_get_users_by_field": {
		{"", userFields + " username idnumber suspended department institution city country lastaccess"},
	},
	"core_user_get_users":          {{"users", userFields + " username idnumber suspended lastaccess"}},
	"core_group_get_course_groups": {{"", "id name idnumber description~200"}},

	gradesFunction: {
		{"usergrades", "userid userfullname"},
		{"usergrades.gradeitems", "id itemname itemtype itemmodule cmid graderaw gradeformatted grademin grademax " +
			"percentageformatted lettergradeformatted status gradeishidden gradeneedsupdate " +
			"gradedategraded rank averageformatted feedback"},
	},

	"core_calendar_get_calendar_events": {
		{"events", "id courseid name eventtype timestart modulename instance timeduration visible groupid description~160"},
	},
	"core_calendar_get_action_events_by_timesort": actionEvents,
	"core_calendar_get_action_events_by_course":   actionEvents,
	"core_calendar_get_action_events_by_courses": {
		{"groupedbycourse", "courseid lastid"}, {"groupedbycourse.events", eventFields},
	},
	"core_calendar_get_calendar_upcoming_view": {{"events", eventFields + " timestart timeduration"}},
	"core_calendar_get_calendar_day_view":      {{"events", eventFields + " timestart timeduration"}},
	"core_calendar_get_calendar_monthly_view": {
		{"", "periodname weeks.days.mday"},
		{"weeks.days.events", "id name course.id modulename eventtype timestart timeduration"},
	},

	"mod_assign_get_assignments": {
		{"courses", "id shortname"},
		{"courses.assignments", "id cmid name duedate grade teamsubmission allowsubmissionsfromdate cutoffdate " +
			"intro~160 introattachments.filename"},
	},
	"mod_assign_get_submissions": {
		{"assignments", "assignmentid"},
		{"assignments.submissions", submissionFields +
			" plugins.editorfields.text~300 plugins.fileareas.files.fileurl"},
	},
	"mod_assign_list_participants": {
		{"", "id fullname submitted submissionstatus requiregrading grantedextension groupid groupname"},
	},

	"mod_forum_get_forums_by_courses": {
		{"", "id cmid course name type numdiscussions unreadpostscount cancreatediscussions duedate cutoffdate intro~200"},
	},
	"mod_forum_get_forum_discussions": {
		{"discussions", "discussion id name userid userfullname created numreplies numunread timemodified pinned locked " +
			"groupid message~240 attachments.filename"},
	},
	"mod_forum_get_discussion_posts": {{"", "forumid courseid"}, {"posts", postFields}},
	"mod_forum_get_discussion_post":  {{"post", postFields + " discussionid"}},
	"mod_forum_add_discussion_post":  {{"", "postid post.discussionid post.subject post.isprivatereply post.urls.view"}},

	"mod_quiz_get_quizzes_by_courses": {
		{"quizzes", moduleFields + " timeopen timeclose timelimit attempts grademethod grade sumgrades hasquestions intro~200"},
	},
	"mod_page_get_pages_by_courses": {{"pages", moduleFields + " timemodified intro~200 content~600"}},

	"core_message_get_messages": {
		{"messages", "id useridfrom userfromfullname useridto usertofullname timecreated timeread subject text~600 contexturl"},
	},
	"core_message_get_conversations": {{"conversations", conversation}},
	"core_message_get_conversation_messages": {
		{"", "id members.id members.fullname"}, {"messages", "id useridfrom timecreated text"},
	},
	"message_popup_get_popup_notifications": {
		{"", "unreadcount"}, {"notifications", "id subject timecreated read fullmessage~240 contexturl"},
	},
}

const instanceIsCMID = "instance is the activity's cmid"

// viewNotes explain what a default view would otherwise be misread for.
var viewNotes = map[string]string{
	"core_course_get_contents":                    "modules.id is the cmid; mod_* tools take instance; select contents.fileurl for files",
	"mod_forum_get_forum_discussions":             "discussion is the discussionid; id is the postid of its first post",
	"core_calendar_get_action_events_by_timesort": instanceIsCMID,
	"core_calendar_get_action_events_by_course":   instanceIsCMID,
	"core_calendar_get_action_events_by_courses":  instanceIsCMID,
	"core_calendar_get_calendar_upcoming_view":    instanceIsCMID,
	"core_calendar_get_calendar_day_view":         instanceIsCMID,
}
