# Nothing in these answers comes from a course.
- functions:
    - core_webservice_get_site_info
    - core_get_string
    - core_get_strings
    - core_get_component_strings
    - core_get_user_dates
    - core_calendar_get_timestamps
    - core_files_get_unused_draft_itemid
    - core_files_delete_draft_files
    - core_search_get_search_areas_list
    - core_form_get_filetypes_browser_data
  access: open
  args:
    stringid stringparams.value serviceshortnames: plain
    contextid: context?
    instanceid: {by: contextlevel, optional: true, cases: {course: course, module: cm}}

# Courses
- functions:
    - core_block_get_course_blocks
    - core_completion_*
    - core_course_check_updates
    - core_course_delete_courses
    - core_course_delete_modules
    - core_course_edit_module
    - core_course_edit_section
    - core_course_get_activity_chooser_footer
    - core_course_get_contents
    - core_course_get_course_content_items
    - core_course_get_course_module*
    - core_course_get_courses
    - core_course_get_enrolled_users_by_cmid
    - core_course_get_module
    - core_course_get_updates_since
    - core_course_get_user_*_options
    - core_course_import_course
    - core_course_set_favourite_courses
    - core_course_update_courses
    - core_course_view_*
    - core_courseformat_*
  access: proven
  args:
    courses.id importfrom importto: course
    # Moodle stores any number, and category 0 marks the front page.
    courses.categoryid: {all: [category, {only: '([1-9]\d*)?', hint: give a category's id}]}
    defaultgroupingid: grouping
    sectionid targetsectionid: section?
    targetcmid: cm?
    tocheck.id: {by: contextlevel, cases: {module: cm}}
    shortname courseformatoptions.value customfields.value options.value: plain
    # The contents of blocks such as "My courses" cannot be filtered.
    returncontents: {only: "0?", hint: leave it out}
- functions: [core_course_edit_module, core_course_get_module]
  args: {id: cm}
- functions: [core_course_edit_section]
  args: {id: section}
- functions: [core_course_get_course_module_by_instance]
  args:
    module: plain
    instance: {kind: instance, moduleFrom: module}
- functions: [core_course_get_contents]
  args:
    options.value: {by: name, cases: {sectionid: "section?", cmid: "cm?"}, else: plain}
- functions: [core_courseformat_update_course]
  args:
    ids: {by: action, optional: true, cases: {"cm_.*": cm, "section_.*": section}}
- functions: [core_update_inplace_editable]
  access: proven
  args:
    # Moodle looks the groups or roles in a value up within the course.
    value: plain
    itemid:
      by: component
      cases:
        core_course: {by: itemtype, cases: {activityname: cm}}
        format_topics|format_weeks: {by: itemtype, cases: {sectionname|sectionnamenl: section}}
        mod_quiz: {by: itemtype, cases: {slotdisplaynumber: quiz_slot}}
        qbank_viewquestionname: {by: itemtype, cases: {questionname: question}}
        core_group|core_user:
          by: itemtype
          cases:
            user_groups|user_roles:
              all: [{kind: course, find: '^(\d+):\d+$'}, {kind: user, find: '^\d+:(\d+)$'}]
# A course can be a prerequisite of another, which then shows its name.
- functions: [core_completion_get_course_completion_status]
  results:
    completions.details.criteria: {kind: course, optional: true, find: 'course/view\.php\?id=(\d+)'}

- functions: [core_course_get_courses]
  args:
    options.ids: {kind: course, fill: true}
  results: {/id: course}
- functions: [core_course_get_courses_by_field]
  access: open
  args:
    value:
      by: field
      cases:
        "": {kind: course, list: true, fill: true, set: {field: ids}}
        id: course
        ids: {kind: course, list: true}
        sectionid: section
        shortname|idnumber|category: plain

# Lists are asked for whole: a page cut before filtering would look like the last.
- functions:
    - core_course_search_courses
    - core_course_get_recent_courses
    - core_course_get_enrolled_courses_*by_timeline_classification
    - core_course_get_categories
    - core_enrol_get_users_courses
    - core_badges_get_user_badge*
    - block_starredcourses_get_starred_courses
    - block_recentlyaccesseditems_get_recent_items
    - gradereport_overview_get_course_grades
  access: open
  args:
    limit perpage: drop
    offset page: &whole {only: "0?", hint: "leave it out, since the whole list comes at once"}
    criteria.value: plain
    courseid: course?
  results:
    courses.id /courseid grades.courseid badges.courseid badge.courseid: course
    total: {count: courses}
    nextoffset morecoursesavailable coursecount: drop
- functions: [core_course_get_recent_courses, core_enrol_get_users_courses, block_starredcourses_get_starred_courses]
  results: {/id: course}
- functions: [core_course_get_categories]
  results: {/id: category}

# Groups, enrolment and people
- functions:
    - core_group_*
    - core_enrol_get_course_enrolment_methods
    - core_enrol_get_enrolled_users*
    - core_enrol_get_potential_users
    - core_enrol_search_users
    - core_enrol_submit_user_enrolment_form
    - core_enrol_unenrol_user_enrolment
    - core_role_*assign_roles
    - core_user_get_course_user_profiles
    - core_user_view_user_list
    - core_user_view_user_profile
  access: proven
  args:
    groups.id: group
    groupings.id: grouping
    enrolid: enrol
    ueid: user_enrolment
    cmid: cm?
    contextid: context?
    shortname customfields.value: plain
    options.value: {by: name, cases: {groupid: group}, else: plain}
    formdata:
      form:
        ue: user_enrolment
        'status|duration|ifilter|sesskey|_qf__\w+|time(start|end|created)(\[\w+\])?': plain
- functions: [core_group_get_course_user_groups]
  access: open
  args: {courseid: "course?"}
  results: {groups.courseid: course}
- functions: ["enrol_*_get_instance_info", enrol_guest_validate_password]
  args: {instanceid: enrol}
- functions: [enrol_self_enrol_user]
  args: {instanceid: "enrol?"}
- functions: [enrol_manual_enrol_users]
  args: {userid: anyone}
- functions: ["enrol_meta_*"]
  args: {metacourseid: course}
- functions: [core_user_get_users, core_user_get_users_by_field]
  access: open
  args: {values criteria.value: plain}
  results: {/id users.id: user}
# Preferences name the courses that a user has hidden or filtered.
- functions: ["core_user_get_*", "core_enrol_*", mod_assign_get_participant, mod_assign_list_participants]
  results: {preferences: drop}
- functions: [core_search_get_relevant_users]
  access: proven
  results: {/id: user}

# Things that name their context by id, or by level and instance.
- functions:
    - core_comment_*
    - core_rating_*
    - core_role_*assign_roles
    - core_files_get_files
    - core_filters_get_available_in_context
  access: proven
  args:
    contextid: {kind: context, or: [instanceid]}
    instanceid: {by: contextlevel, or: [contextid], cases: {course: course, module: cm}}
    comments: comment
    rateduserid: anyone
    scaleid: {kind: scale, negated: true}
    itemid:
      by: component
      optional: true
      cases:
        mod_data: data_entry
        mod_forum: post
        mod_glossary: glossary_entry
        mod_wiki: wiki_page
        assignsubmission_comments: assign_submission
- functions: [core_files_get_files]
  args:
    # Only -1 defers to the level: 0 is the system context.
    contextid: {by: contextid, cases: {"-1": plain}, else: context}
    # Moodle looks an item up within the context.
    itemid: plain
- functions: [core_files_upload]
  access: open
  args:
    contextid: {only: "0?", hint: 'give contextlevel "user" and your own id as instanceid instead'}
    instanceid: {by: contextlevel, cases: {user: self}}
    itemid: plain

# Grades
- functions: ["core_grades_*", "core_grading_*", "gradingform_*_grader_gradingpanel_*"]
  access: proven
  args:
    cmid: cm?
    activityid: cm
    itemid: grade_item
    parentcategoryid: grade_category
    definitionid: grading_form
    definitions.id copiedfromid: grading_form?
    guide_criteria.id: guide_criterion
    guide_comments.id: guide_comment
    rubric_criteria.id: rubric_criterion
    levels.id: rubric_level
    usercreated usermodified: anyone
    parentcategoryidnumber shortname: plain
    formdata:
      form:
        instanceid: grading_instance
        'grade|advancedgrading(\[\w+\])+|sesskey|_qf__\w+': plain
- functions: [core_grading_save_definitions]
  args: {contextid: context}

# Questions
- functions: ["core_question_*", qbank_editquestion_set_status, qbank_managecategories_move_category, qbank_tagquestion_submit_tags_form]
  access: proven
  args:
    categoryid newcategoryid targetparentid: question_category
    precedingsiblingid: question_category?
    newcontextid pagecontextid: context
    questionid: question
    questionids: {kind: question, list: true}
    qubaid: question_usage
    qaid: question_attempt
    tagids: plain
    # Moodle tags the question that the form names, not the argument's.
    formdata:
      form:
        id: question
        categoryid: question_category?
        contextid: context?
        '(course)?tags(\[\w*\])?|questionname|questioncategory|context|sesskey|_qf__\w+': plain
  results:
    sharedbanks.value: cm?
# Moodle renumbers a moved category's siblings. A bank's top category has those of
# every course as its siblings.
- functions: [qbank_managecategories_move_category]
  args: {categoryid: question_subcategory}
# The attempt fixes the question, which may come from another course's bank.
- functions: [core_question_update_flag]
  args: {questionid: plain}

# Calendar. Site, category and personal events belong to no course.
- functions:
    - core_calendar_create_calendar_events
    - core_calendar_delete_*
    - core_calendar_get_action_events_*
    - core_calendar_get_allowed_event_types
    - core_calendar_get_calendar_access_information
    - core_calendar_get_calendar_event*
    - core_calendar_get_calendar_*_view
    - core_calendar_submit_create_update_form
    - core_calendar_update_event_start_day
  access: proven
  args:
    eventid: event
    eventids aftereventid: event?
    subscriptionid: subscription
    categoryid categoryids: category
    events.courseids: {kind: course, fill: true, or: [eventids, groupids]}
    eventtype: &eventtype {only: course|group, hint: 'give "course" or "group"'}
    formdata:
      form:
        id: event?
        repeatid: event?
        eventtype: *eventtype
        courseid: {kind: course, or: [groupcourseid]}
        groupcourseid: course?
        groupid: group
        userid: user
        modulename: {only: "0?", hint: leave it out}
        instance: {only: "0?", hint: leave it out}
        'name|location|visible|duration|timedurationminutes|repeat|repeats|repeateditall|sesskey|_qf__\w+|mform_\w+|(description|timestart|timedurationuntil)\[\w+\]': plain
  results:
    events.courseid events.course.id: course
    /courseid: plain
    filter_selector: drop
- functions: [core_calendar_get_calendar_day_view, core_calendar_get_calendar_monthly_view]
  access: open
  args: {courseid: "course?"}
  results:
    hasevents calendareventtypes haslastdayofevent daytitle popovertitle: drop
# Moodle gives at most 50 events, from all of the user's courses together.
- functions: [core_calendar_get_action_events_by_timesort]
  access: open
  args:
    limitnum: {kind: plain, set: {limitnum: 50}}
  results:
    firstid lastid: drop
    /events: {full: 50, hint: "ask for a shorter time, or use core_calendar_get_action_events_by_courses"}

# Notes. A site note is moved to the front page course.
- functions: ["core_notes_*"]
  access: proven
  args:
    notes notes.id: note
    clientnoteid: plain
    publishstate: {only: personal|course, hint: 'give "course" or "personal"'}
  results:
    sitenotes.courseid: course

# Messages are a course's when everyone in the conversation takes part in an
# allowed course. A notification is a course's when its data or link says so.
- functions:
    - core_message_data_for_messagearea_search_messages
    - core_message_delete_conversations_by_id
    - core_message_delete_message*
    - core_message_get_conversation
    - core_message_get_conversation_between_users
    - core_message_get_conversation_members
    - core_message_get_conversation_messages
    - core_message_get_conversations
    - core_message_get_member_info
    - core_message_get_messages
    - core_message_get_user_contacts
    - core_message_mark_all_conversation_messages_as_read
    - core_message_mark_message_read
    - core_message_message_search_users
    - core_message_*mute_conversations
    - core_message_send_*
    - core_message_*set_favourite_conversations
    - message_popup_get_popup_notifications
  access: open
  args:
    useridto useridfrom currentuserid otheruserid referenceuserid touserid: user
    conversationid conversationids convid conversations: conversation
    messageid: message
    clientmsgid: plain
  results:
    conversations.id contacts.conversationid: conversation
    contacts.id noncontacts.id: user
- functions:
    - core_message_data_for_messagearea_search_messages
    - core_message_get_conversations
    - core_message_get_messages
    - core_message_get_user_contacts
    - core_message_message_search_users
    - message_popup_get_popup_notifications
  args:
    limit limitnum: drop
    offset limitfrom: *whole
- functions: [core_message_get_conversation_between_users]
  results: {/id: conversation}
- functions: [core_message_get_user_contacts]
  results: {/id: user}
- functions: [message_popup_get_popup_notifications]
  results:
    /unreadcount: drop
    customdata: &customdata
      all:
        - {kind: cm, find: '[{,]"cmid":"?(\d+)'}
        - {kind: course, find: '[{,]"courseid":"?(\d+)'}
    contexturl: &contexturl
      all:
        - {kind: cm, find: '/mod/\w+/view\.php\?id=(\d+)'}
        - {kind: course, find: '/course/view\.php\?id=(\d+)'}
        - {kind: discussion, find: '/mod/forum/discuss\.php\?d=(\d+)'}
- functions: [core_message_get_messages]
  results:
    useridfrom useridto: {by: notification, cases: {"0": user}, else: plain}
    customdata: {by: notification, cases: {"0": plain}, else: *customdata}
    contexturl: {by: notification, cases: {"0": plain}, else: *contexturl}

# Search, badges, content bank and competencies
- functions: [core_search_get_results, core_search_get_top_results, core_search_view_results]
  access: proven
  args:
    courseids: {kind: course, fill: true}
    contextids: context?
    areaids: plain
  results:
    results.contextid: context
- functions: [core_badges_get_badge, "core_badges_*able_badges", "core_contentbank_*"]
  access: proven
  args:
    id badgeids: badge
    contentid contentids: content
- functions:
    - core_competency_count_competencies_in_course
    - core_competency_*_course_module_competencies
    - core_competency_grade_competency_in_course
    - core_competency_list_course_competencies
    - core_competency_remove_competency_from_course
    - core_competency_reorder_course_competency
    - core_competency_set_course_competency_ruleoutcome
    - core_competency_update_course_competency_settings
    - core_competency_user_competency_viewed_in_course
    - report_competency_data_for_report
  access: proven
  args:
    id: course
    moduleid: cm?
    competencyid competencyidfrom competencyidto: competency
    coursecompetencyid: course_competency
