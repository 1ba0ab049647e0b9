# The kinds of id, and how the database ties each to a course.
#
# SQL runs on MariaDB, PostgreSQL and SQLite. It calls the kind's row t, and may
# use :courses (the allowed ones), :user, and :module (an activity's type).
#
#   noun, table  what a person calls it, and where it is kept
#   key          the id's column, if not t.id; where narrows the table
#   course       its course's id; zero or NULL if it has none
#   via          a column that names its parent (another kind) or its activity
#                (an instance of module); it shares that one's course
#   usable       when a limited key may use it although it has no allowed course
#   minor        it only picks something within a call, so it may be left out
#   name         columns that name it in a preview
#   counts       "singular|plural": a count that tells what it holds
#   seen         when a person who does not teach there may see its name

course:
  noun: course
  table: course
  course: t.id
  name: [t.fullname]
  seen: t.visible = 1
  counts:
    enrolment|enrolments: "SELECT COUNT(*) FROM {user_enrolments} ue JOIN {enrol} e ON e.id = ue.enrolid WHERE e.courseid = t.id"
    activity|activities: "SELECT COUNT(*) FROM {course_modules} WHERE course = t.id AND deletioninprogress = 0"
section:
  noun: section
  table: course_sections
  course: t.course
  name: [t.section, t.name]
  counts:
    activity|activities: "SELECT COUNT(*) FROM {course_modules} WHERE section = t.id AND deletioninprogress = 0"
cm:
  noun: activity
  table: course_modules
  course: t.course
  seen: &unrestricted "t.visible = 1 AND t.deletioninprogress = 0 AND t.availability IS NULL AND EXISTS (SELECT 1 FROM {course_sections} s WHERE s.id = t.section AND s.visible = 1 AND s.availability IS NULL)"
instance:
  noun: activity
  table: course_modules
  key: t.instance
  where: "t.module IN (SELECT id FROM {modules} WHERE name = :module)"
  course: t.course
  seen: *unrestricted
# System, user, category and block contexts have no course.
context:
  noun: context
  table: context
  course: "CASE t.contextlevel WHEN 50 THEN t.instanceid WHEN 70 THEN (SELECT course FROM {course_modules} WHERE id = t.instanceid) END"
  name: ["CASE t.contextlevel WHEN 10 THEN 'the whole site' WHEN 40 THEN (SELECT name FROM {course_categories} WHERE id = t.instanceid) WHEN 50 THEN (SELECT fullname FROM {course} WHERE id = t.instanceid) END"]

# People
user:
  noun: user
  table: user
  minor: true
  usable: "EXISTS (SELECT 1 FROM {user_enrolments} ue JOIN {enrol} e ON e.id = ue.enrolid WHERE ue.userid = t.id AND e.courseid IN (:courses)) OR EXISTS (SELECT 1 FROM {role_assignments} ra JOIN {context} x ON x.id = ra.contextid WHERE ra.userid = t.id AND x.contextlevel = 50 AND x.instanceid IN (:courses))"
  name: [t.firstname, t.lastname]
  seen: &colleague "t.id = :user OR EXISTS (SELECT 1 FROM {user_enrolments} ue JOIN {enrol} e ON e.id = ue.enrolid WHERE ue.userid = t.id AND e.courseid IN (:courses))"
  counts:
    enrolment|enrolments: "SELECT COUNT(*) FROM {user_enrolments} WHERE userid = t.id"
# Someone who is being brought into a course, or who only labels or filters its data.
anyone: {noun: user, table: user, minor: true, usable: 1 = 1, name: [t.firstname, t.lastname], seen: *colleague}
role: {noun: role, table: role, minor: true, usable: 1 = 1, name: ["COALESCE(NULLIF(t.name, ''), t.shortname)"], seen: 1 = 1}
group:
  noun: group
  table: groups
  course: t.courseid
  minor: true
  name: [t.name]
  counts:
    member|members: "SELECT COUNT(*) FROM {groups_members} WHERE groupid = t.id"
grouping:
  noun: grouping
  table: groupings
  course: t.courseid
  minor: true
  name: [t.name]
  counts:
    group|groups: "SELECT COUNT(*) FROM {groupings_groups} WHERE groupingid = t.id"
enrol: {noun: enrolment method, table: enrol, course: t.courseid, name: [t.enrol, t.name]}
user_enrolment:
  noun: enrolment
  table: user_enrolments
  parent: enrol
  via: enrolid
  name: ["(SELECT firstname FROM {user} WHERE id = t.userid)", "(SELECT lastname FROM {user} WHERE id = t.userid)"]
conversation:
  noun: conversation
  table: message_conversations
  usable: "t.type = 2 AND t.component = 'core_group' AND t.itemid IN (SELECT id FROM {groups} WHERE courseid IN (:courses)) OR t.type = 1 AND NOT EXISTS (SELECT 1 FROM {message_conversation_members} m WHERE m.conversationid = t.id AND NOT EXISTS (SELECT 1 FROM {user_enrolments} ue JOIN {enrol} e ON e.id = ue.enrolid WHERE ue.userid = m.userid AND e.courseid IN (:courses)))"
  name: [t.name]
  seen: "EXISTS (SELECT 1 FROM {message_conversation_members} WHERE conversationid = t.id AND userid = :user)"
  counts:
    message|messages: "SELECT COUNT(*) FROM {messages} WHERE conversationid = t.id"
message: {noun: message, table: messages, parent: conversation, via: conversationid}
note: {noun: note, table: post, where: "t.module = 'notes'", course: t.courseid}
comment: {noun: comment, table: comments, parent: context, via: contextid}

# Parts of a course. An override's event names only its activity.
event:
  noun: event
  table: event
  course: "COALESCE(NULLIF(t.courseid, 0), (SELECT MAX(c.course) FROM {course_modules} c JOIN {modules} m ON m.id = c.module WHERE m.name = t.modulename AND c.instance = t.instance))"
  name: [t.name]
  seen: t.userid = :user AND t.eventtype = 'user'
subscription:
  noun: calendar subscription
  table: event_subscriptions
  course: t.courseid
  name: [t.name]
  seen: t.userid = :user
  counts:
    event|events: "SELECT COUNT(*) FROM {event} WHERE subscriptionid = t.id"
badge:
  noun: badge
  table: badge
  course: t.courseid
  name: [t.name]
  counts:
    award|awards: "SELECT COUNT(*) FROM {badge_issued} WHERE badgeid = t.id"
content: {noun: content bank item, table: contentbank_content, parent: context, via: contextid, name: [t.name]}
course_competency: {noun: course competency, table: competency_coursecomp, course: t.courseid}

# Grades
grade_item:
  noun: grade item
  table: grade_items
  course: t.courseid
  name: [t.itemname]
  counts:
    grade|grades: "SELECT COUNT(*) FROM {grade_grades} WHERE itemid = t.id AND finalgrade IS NOT NULL"
grade_category:
  noun: grade category
  table: grade_categories
  course: t.courseid
  minor: true
  name: [t.fullname]
  counts:
    grade item|grade items: "SELECT COUNT(*) FROM {grade_items} WHERE categoryid = t.id"
scale: {noun: scale, table: scale, course: t.courseid, usable: t.courseid = 0, minor: true, name: [t.name]}
grading_area: {noun: grading area, table: grading_areas, parent: context, via: contextid}
grading_form: {noun: grading form, table: grading_definitions, parent: grading_area, via: areaid, name: [t.name]}
grading_instance: {noun: filled grading form, table: grading_instances, parent: grading_form, via: definitionid, minor: true}
rubric_criterion: {noun: rubric criterion, table: gradingform_rubric_criteria, parent: grading_form, via: definitionid, minor: true}
rubric_level: {noun: rubric level, table: gradingform_rubric_levels, parent: rubric_criterion, via: criterionid, minor: true}
guide_criterion: {noun: guide criterion, table: gradingform_guide_criteria, parent: grading_form, via: definitionid, minor: true}
guide_comment: {noun: guide comment, table: gradingform_guide_comments, parent: grading_form, via: definitionid, minor: true}

# Questions belong to the course that holds their bank, whoever else uses them.
question_category:
  noun: question category
  table: question_categories
  parent: context
  via: contextid
  name: [t.name]
  counts:
    question|questions: "SELECT COUNT(*) FROM {question_bank_entries} WHERE questioncategoryid = t.id"
    subcategory|subcategories: "SELECT COUNT(*) FROM {question_categories} WHERE parent = t.id"
question_subcategory: {noun: movable question category, table: question_categories, where: "t.parent <> 0", parent: context, via: contextid, name: [t.name]}
question_entry: {noun: question, table: question_bank_entries, parent: question_category, via: questioncategoryid}
question:
  noun: question
  table: question_versions
  key: t.questionid
  parent: question_entry
  via: questionbankentryid
  name: ["(SELECT name FROM {question} WHERE id = t.questionid)"]
question_usage: {noun: question usage, table: question_usages, parent: context, via: contextid}
question_attempt: {noun: question attempt, table: question_attempts, parent: question_usage, via: questionusageid}

# Parts of activities
assign_submission: {noun: submission, table: assign_submission, module: assign, via: assignment}
recording: {noun: recording, table: bigbluebuttonbn_recordings, course: t.courseid}
book_chapter: {noun: chapter, table: book_chapters, module: book, via: bookid, minor: true, name: [t.title]}
choice_option: {noun: option, table: choice_options, module: choice, via: choiceid, minor: true, name: [t.text]}
choice_answer:
  noun: response
  table: choice_answers
  module: choice
  via: choiceid
  minor: true
  name: ["(SELECT o.text FROM {choice_options} o WHERE o.id = t.optionid)"]
  seen: t.userid = :user
data_entry: {noun: entry, table: data_records, module: data, via: dataid}
data_field: {noun: field, table: data_fields, module: data, via: dataid, minor: true, name: [t.name]}
feedback_item: {noun: question, table: feedback_item, module: feedback, via: feedback, minor: true, name: [t.name]}
discussion:
  noun: discussion
  table: forum_discussions
  module: forum
  via: forum
  name: [t.name]
  seen: t.userid = :user
  counts:
    post|posts: "SELECT COUNT(*) FROM {forum_posts} WHERE discussion = t.id"
post:
  noun: post
  table: forum_posts
  parent: discussion
  via: discussion
  name: [t.subject]
  seen: t.userid = :user
  counts:
    direct reply|direct replies: "SELECT COUNT(*) FROM {forum_posts} WHERE parent = t.id"
glossary_entry: {noun: entry, table: glossary_entries, module: glossary, via: glossaryid, name: [t.concept], seen: "t.userid = :user"}
glossary_category: {noun: category, table: glossary_categories, module: glossary, via: glossaryid, minor: true, name: [t.name]}
h5p_attempt: {noun: attempt, table: h5pactivity_attempts, module: h5pactivity, via: h5pactivityid, minor: true}
lesson_page: {noun: page, table: lesson_pages, module: lesson, via: lessonid, minor: true, name: [t.title]}
lesson_answer: {noun: answer, table: lesson_answers, module: lesson, via: lessonid, minor: true}
# A site's tools are kept under the front page course.
lti_tool:
  noun: external tool
  table: lti_types
  course: t.course
  usable: "t.course IN (SELECT id FROM {course} WHERE category = 0)"
  name: [t.name]
  counts:
    activity|activities: "SELECT COUNT(*) FROM {lti} WHERE typeid = t.id"
quiz_attempt: {noun: attempt, table: quiz_attempts, module: quiz, via: quiz}
quiz_slot: {noun: slot, table: quiz_slots, module: quiz, via: quizid, name: [t.slot]}
quiz_override:
  noun: override
  table: quiz_overrides
  module: quiz
  via: quiz
  minor: true
  name: ["(SELECT name FROM {groups} WHERE id = t.groupid)", "(SELECT firstname FROM {user} WHERE id = t.userid)", "(SELECT lastname FROM {user} WHERE id = t.userid)"]
quiz_grade_item: {noun: quiz grade item, table: quiz_grade_items, module: quiz, via: quizid, minor: true, name: [t.name]}
sco: {noun: SCO, table: scorm_scoes, module: scorm, via: scorm, minor: true, name: [t.title]}
subwiki: {noun: subwiki, table: wiki_subwikis, module: wiki, via: wikiid}
wiki_page: {noun: wiki page, table: wiki_pages, parent: subwiki, via: subwikiid, name: [t.title]}
workshop_submission:
  noun: submission
  table: workshop_submissions
  module: workshop
  via: workshopid
  name: [t.title]
  seen: t.authorid = :user
  counts:
    assessment|assessments: "SELECT COUNT(*) FROM {workshop_assessments} WHERE submissionid = t.id"
workshop_assessment: {noun: assessment, table: workshop_assessments, parent: workshop_submission, via: submissionid}
workshop_grade: {noun: assessment grade, table: workshop_grades, parent: workshop_assessment, via: assessmentid, minor: true}

# Things of the whole site
category:
  noun: course category
  table: course_categories
  minor: true
  usable: "t.id IN (SELECT category FROM {course} WHERE id IN (:courses))"
  name: [t.name]
  counts:
    course|courses: "SELECT COUNT(*) FROM {course} WHERE category = t.id"
    subcategory|subcategories: "SELECT COUNT(*) FROM {course_categories} WHERE parent = t.id"
competency:
  noun: competency
  table: competency
  usable: "t.id IN (SELECT competencyid FROM {competency_coursecomp} WHERE courseid IN (:courses))"
  name: [t.shortname]
cohort:
  noun: cohort
  table: cohort
  name: [t.name]
  counts:
    member|members: "SELECT COUNT(*) FROM {cohort_members} WHERE cohortid = t.id"
framework:
  noun: competency framework
  table: competency_framework
  name: [t.shortname]
  counts:
    competency|competencies: "SELECT COUNT(*) FROM {competency} WHERE competencyframeworkid = t.id"
plan: {noun: learning plan, table: competency_plan, name: [t.name], seen: "t.userid = :user"}
template:
  noun: learning plan template
  table: competency_template
  name: [t.shortname]
  counts:
    plan|plans: "SELECT COUNT(*) FROM {competency_plan} WHERE templateid = t.id"
prior_learning: {noun: evidence of prior learning, table: competency_userevidence, name: [t.name], seen: "t.userid = :user"}
blog_entry: {noun: blog entry, table: post, where: "t.module IN ('blog', 'blog_external')", name: [t.subject], seen: "t.userid = :user"}
custom_field:
  noun: custom field
  table: customfield_field
  name: [t.name]
  counts:
    value|values: "SELECT COUNT(*) FROM {customfield_data} WHERE fieldid = t.id"
custom_field_category:
  noun: custom field category
  table: customfield_category
  name: [t.name]
  counts:
    field|fields: "SELECT COUNT(*) FROM {customfield_field} WHERE categoryid = t.id"
report: {noun: report, table: reportbuilder_report, name: [t.name], seen: "t.usercreated = :user"}
report_schedule: {noun: report schedule, table: reportbuilder_schedule, name: [t.name], seen: "t.usercreated = :user"}
lti_proxy: {noun: tool registration, table: lti_tool_proxies, name: [t.name]}
ai_provider: {noun: AI provider, table: ai_providers, name: [t.name]}
admin_preset: {noun: site preset, table: adminpresets, name: [t.name]}
privacy_category: {noun: data category, table: tool_dataprivacy_category, name: [t.name]}
privacy_purpose: {noun: data purpose, table: tool_dataprivacy_purpose, name: [t.name]}
data_request:
  noun: data request
  table: tool_dataprivacy_request
  name: ["CASE t.type WHEN 1 THEN 'export of' WHEN 2 THEN 'deletion of' ELSE 'enquiry by' END", "(SELECT firstname FROM {user} WHERE id = t.userid)", "(SELECT lastname FROM {user} WHERE id = t.userid)"]
  seen: t.userid = :user
