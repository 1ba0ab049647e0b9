package demosite

import (
	"maps"
	"slices"
)

// functions holds what is simulated. Each takes validated arguments and returns
// at least the fields that it keeps; its definition decides what is sent.
func functions() map[string]func(*call, row) any {
	return map[string]func(*call, row) any{
		"core_calendar_create_calendar_events":        (*call).createEvents,
		"core_calendar_get_action_events_by_timesort": (*call).actionEvents,
		"core_calendar_get_calendar_events":           (*call).events,
		"core_course_get_contents":                    (*call).contents,
		"core_course_get_courses_by_field":            (*call).coursesByField,
		"core_course_search_courses":                  (*call).searchCourses,
		"core_enrol_get_enrolled_users":               (*call).enrolledUsers,
		"core_enrol_get_users_courses":                (*call).usersCourses,
		"core_group_add_group_members":                (*call).addGroupMembers,
		"core_group_create_groups":                    (*call).createGroups,
		"core_group_delete_group_members":             (*call).deleteGroupMembers,
		"core_group_delete_groups":                    (*call).deleteGroups,
		"core_group_get_course_groups":                (*call).courseGroups,
		"core_group_get_group_members":                (*call).groupMembers,
		"core_message_get_messages":                   (*call).messages,
		"core_message_send_instant_messages":          (*call).sendMessages,
		"core_user_get_users_by_field":                (*call).usersByField,
		"core_webservice_get_site_info":               (*call).siteInfo,
		"enrol_manual_enrol_users":                    (*call).enrolUsers,
		"enrol_manual_unenrol_users":                  (*call).unenrolUsers,
		"gradereport_user_get_access_information":     (*call).gradeAccess,
		"gradereport_user_get_grade_items":            (*call).gradeItems,
		"mod_assign_get_assignments":                  (*call).assignments,
		"mod_assign_get_grades":                       (*call).assignmentGrades,
		"mod_assign_get_submission_status":            (*call).submissionStatus,
		"mod_assign_get_submissions":                  (*call).submissions,
		"mod_assign_get_user_flags":                   (*call).userFlags,
		"mod_assign_list_participants":                (*call).assignmentParticipants,
		"mod_assign_save_grade":                       (*call).saveGrade,
		"mod_assign_save_grades":                      (*call).saveGrades,
		"mod_assign_save_user_extensions":             (*call).saveExtensions,
		"mod_forum_add_discussion":                    (*call).addDiscussion,
		"mod_forum_add_discussion_post":               (*call).addPost,
		"mod_forum_get_discussion_posts":              (*call).posts,
		"mod_forum_get_forum_discussions":             (*call).discussions,
		"mod_forum_get_forums_by_courses":             (*call).forums,
	}
}

// Functions returns the sorted names of the functions that are simulated. Any
// other is answered with the error code "notsimulated".
func Functions() []string { return slices.Sorted(maps.Keys(functions())) }
