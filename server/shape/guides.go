package shape

import "strings"

// guide is what a model needs to know about a function and cannot learn from
// its schema.
type guide struct {
	// arguments replaces Moodle's descriptions, by path.
	arguments map[string]string
	// hints are the few words that an argument gets in the tool list, by path.
	hints   map[string]string
	list    optionList
	note    string
	example string
}

// optionList spells out the names that a name/value argument accepts.
type optionList struct {
	// path is the argument's, and key is the field that takes the names.
	path, key string
	names     Object
}

// covers reports whether the list makes Moodle's prose about path needless.
func (l optionList) covers(path string) bool {
	return l.path != "" && (path == l.path || strings.HasPrefix(path, l.path+"[]"))
}

func options(names ...Member) optionList { return optionList{"options", "name", names} }

var (
	attachmentsID = Member{"attachmentsid", "draft item id of files to attach"}
	inlineID      = Member{"inlineattachmentsid", "draft item id of files that the text embeds"}
	subscribe     = Member{"discussionsubscribe", "0 not to subscribe to the discussion"}

	backupParts = Object{
		{"activities", "0 leaves them out"}, {"blocks", "0 leaves them out"}, {"filters", "0 leaves them out"},
	}
	blogOptions = options(
		Member{"publishstate", "draft, site or public"},
		Member{"courseassoc", "id of a course to link the entry to"},
		Member{"modassoc", "course module id of an activity to link the entry to"},
		Member{"tags", "separated by commas"},
		attachmentsID, inlineID)
	glossaryOptions = options(
		Member{"categories", "ids, separated by commas"},
		Member{"aliases", "other names for the concept, separated by commas"},
		Member{"usedynalink", "1 links the concept wherever it appears"},
		Member{"casesensitive", "1 links only in the same letter case"},
		Member{"fullmatch", "1 links only whole words"},
		attachmentsID, inlineID)
	participantOptions = Object{
		{"groupid", "members of this group"},
		{"onlyactive", "1 leaves out suspended and expired enrolments"},
		{"userfields", "the profile fields to fetch, separated by commas"},
		{"limitfrom", "how many users to skip"},
		{"limitnumber", "the most users to return"},
	}
	completionNote = "Completion state: 0 not done, 1 done, 2 passed, 3 failed."
)

// guides are in Bedel's own words, and model-checked against Moodle's source.
var guides = map[string]guide{
	"moodle_export_csv": {
		example: `{"name":"core_enrol_get_enrolled_users","arguments":{"courseid":2},"select":["fullname","email"]}`,
	},
	"core_enrol_get_users_courses": {hints: map[string]string{"userid": "yours is in site info"}},
	"core_course_get_contents": {
		list: options(
			Member{"sectionnumber", "only the section at this position; 0 is the top one"},
			Member{"sectionid", "only the section with this id"},
			Member{"cmid", "only the activity with this course module id"},
			Member{"modname", "only activities of this type, such as assign"},
			Member{"modid", "with modname: only the activity with this instance id"},
			Member{"excludemodules", "1 gives sections without activities"},
			Member{"excludecontents", "1 leaves out the activities' files"},
			Member{"includestealthmodules", "1 adds, for students, activities that are available but not listed"}),
		hints:   map[string]string{"options": "names: sectionnumber, modname, cmid"},
		note:    completionNote,
		example: `{"courseid":2,"options":[{"name":"sectionnumber","value":"1"}]}`,
	},
	"core_completion_get_activities_completion_status": {note: completionNote},
	"core_enrol_get_enrolled_users": {
		list: options(append(Object{
			{"onlysuspended", "1 gives only suspended enrolments; not with onlyactive"},
			{"withcapability", "users with this capability, such as mod/assign:submit"},
			{"sortby", "id, firstname, lastname or siteorder"},
			{"sortdirection", "ASC or DESC"},
		}, participantOptions...)...),
		hints:   map[string]string{"options": "names: groupid, onlyactive, sortby"},
		note:    "No lastcourseaccess means that the user has never opened the course, or that you may not see it.",
		example: `{"courseid":2,"options":[{"name":"onlyactive","value":"1"}]}`,
	},
	"core_enrol_get_enrolled_users_with_capability": {
		list:    options(participantOptions...),
		example: `{"coursecapabilities":[{"courseid":2,"capabilities":["mod/assign:submit"]}]}`,
	},
	"core_course_get_courses_by_field": {
		arguments: map[string]string{"field": "id, ids (separated by commas), shortname, idnumber or category; leave out for all courses"},
		hints:     map[string]string{"field": "id|ids|shortname|idnumber|category"},
		example:   `{"field":"shortname","value":"BIO101"}`,
	},
	"core_course_search_courses": {
		arguments: map[string]string{"criterianame": "search (for words), tagid, or for administrators modulelist or blocklist"},
		example:   `{"criterianame":"search","criteriavalue":"biology"}`,
	},
	"core_course_get_enrolled_courses_by_timeline_classification": {
		arguments: map[string]string{"classification": "inprogress, past, future, favourites, hidden, all or allincludinghidden"},
		example:   `{"classification":"inprogress"}`,
	},
	"core_course_get_categories": {
		list: optionList{"criteria", "key", Object{
			{"id", "one category"}, {"ids", "several, separated by commas"}, {"name", "the exact name"},
			{"parent", "children of this category; 0 is the top"}, {"idnumber", "for category managers"},
			{"visible", "1 or 0, for those who see hidden categories"}, {"theme", "for category managers"},
		}},
		example: `{"criteria":[{"key":"parent","value":"0"}]}`,
	},
	"core_course_duplicate_course": {list: options(append(Object{
		{"users", "1 copies enrolled users and their work"},
		{"enrolments", "enrolment methods: 0 never, 1 with users (the default), 2 always"},
		{"role_assignments", "1 copies them; needs users"},
		{"comments", "1 copies them; needs users"},
		{"userscompletion", "1 copies completion records; needs users"},
		{"logs", "1 copies them; needs users"},
		{"grade_histories", "1 copies them; needs users"},
	}, backupParts...)...)},
	"core_course_import_course": {list: options(backupParts...)},

	"core_user_get_users_by_field": {
		arguments: map[string]string{"field": "id, idnumber, username or email"},
		hints:     map[string]string{"field": "id|idnumber|username|email"},
		example:   `{"field":"email","values":["name@example.com"]}`,
	},
	"core_user_get_users": {
		list: optionList{"criteria", "key", Object{
			{"firstname", "% matches any text"}, {"lastname", "% matches any text"}, {"email", "% matches any text"},
			{"id", "exact"}, {"username", "exact"}, {"idnumber", "exact"}, {"auth", "sign-in method, such as manual"},
		}},
		note:    "A user must match every criterion. Give each key once.",
		example: `{"criteria":[{"key":"lastname","value":"Sil%"}]}`,
	},
	"core_cohort_add_cohort_members": {
		arguments: map[string]string{"members[].cohorttype.type": "id or idnumber", "members[].usertype.type": "id or username"},
		example:   `{"members":[{"cohorttype":{"type":"id","value":"2"},"usertype":{"type":"username","value":"jsmith"}}]}`,
	},
	"core_cohort_create_cohorts": {
		arguments: map[string]string{"cohorts[].categorytype.type": "system, or a course category's id or idnumber"},
		example:   `{"cohorts":[{"categorytype":{"type":"id","value":"1"},"name":"Year 1","idnumber":"Y1"}]}`,
	},

	gradesFunction: {
		arguments: map[string]string{"userid": "one student, with feedback; leave out for the class. Students must give their own"},
		hints:     map[string]string{"userid": "omit for the class, or a student's own"},
	},
	"mod_assign_get_assignments": {
		note:    "id is the assignmentid that other functions take. grade is the maximum; a negative one is minus the id of a scale.",
		example: `{"courseids":[2]}`,
	},
	"mod_assign_save_grade": {
		arguments: map[string]string{
			"grade":         "points, or the position in a scale from 1; -1 for no grade",
			"attemptnumber": "-1 for the latest attempt",
			"workflowstate": `"" unless the assignment uses a marking workflow`,
		},
		example: `{"assignmentid":2,"userid":3,"grade":85,"attemptnumber":-1,"addattempt":false,"workflowstate":"","applytoall":false,` +
			`"plugindata":{"assignfeedbackcomments_editor":{"text":"<p>Well argued.</p>","format":1}}}`,
	},
	"mod_assign_list_participants": {
		arguments: map[string]string{"groupid": "0 for everyone", "filter": `part of a name, or ""`},
		example:   `{"assignid":2,"groupid":0,"filter":""}`,
	},

	"core_calendar_get_calendar_events": {
		hints:   map[string]string{"events": "omit for all my courses"},
		note:    "Without events, it covers all my courses and groups. With it, only the courses and groups that it names.",
		example: `{"events":{"courseids":[2]},"options":{"timestart":"2027-01-01","timeend":"2027-01-31"}}`,
	},
	"core_calendar_create_calendar_events": {
		arguments: map[string]string{
			"events[].eventtype":    "user, course (with courseid), group (with groupid and courseid) or site",
			"events[].timeduration": "in seconds",
		},
		example: `{"events":[{"name":"Field trip","eventtype":"course","courseid":2,"timestart":"2027-01-31T09:00"}]}`,
	},

	"mod_forum_get_forum_discussions": {
		arguments: map[string]string{
			"sortorder": "1 latest post first, 3 newest first, 5 most replies first; 2, 4 and 6 reverse them. Pinned discussions lead",
			"page":      "from 0, with perpage",
		},
		hints:   map[string]string{"forumid": "the forum's instance", "sortorder": "1 latest post, 3 newest", "page": "from 0, with perpage"},
		example: `{"forumid":2,"sortorder":3,"page":0,"perpage":10}`,
	},
	"mod_forum_add_discussion": {
		list: options(Member{"discussionpinned", "1 pins it to the top"}, subscribe, attachmentsID, inlineID),
	},
	"mod_forum_add_discussion_post": {list: options(
		Member{"private", "1 shows the reply only to the author of postid, and to staff"},
		Member{"topreferredformat", "1 converts the message to HTML"},
		subscribe, attachmentsID, inlineID)},
	"mod_forum_update_discussion_post": {list: options(
		Member{"pinned", "1 or 0, for a discussion's first post"},
		Member{"discussionsubscribe", "1 or 0"},
		attachmentsID, inlineID)},

	"mod_glossary_add_entry":    {list: glossaryOptions},
	"mod_glossary_update_entry": {list: glossaryOptions},
	"core_blog_add_entry":       {list: blogOptions},
	"core_blog_update_entry":    {list: blogOptions},
	"core_blog_get_entries": {list: optionList{"filters", "name", Object{
		{"search", "words to find"}, {"userid", "the author"}, {"entryid", "one entry"}, {"courseid", "linked to this course"},
		{"cmid", "linked to this activity"}, {"groupid", "by this group's members"}, {"tag", "a tag's name"}, {"tagid", "a tag's id"},
	}}},

	"core_message_get_messages": {
		arguments: map[string]string{
			"useridto": "your id, for what you received; 0 with useridfrom for what you sent",
			"type":     "conversations, notifications or both",
			"read":     "0 unread, 1 read, 2 both",
		},
		hints: map[string]string{
			"useridto": "your id", "type": "conversations|notifications|both", "read": "0 unread, 1 read, 2 both (default)",
		},
		example: `{"useridto":2,"read":2,"limitnum":20}`,
	},
}
