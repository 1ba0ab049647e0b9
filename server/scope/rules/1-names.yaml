# What arguments and result fields mean, by their names. docs/courses.md explains
# the format. Files are read in order, and a later entry overrides an earlier one.

- components: ["*"]
  access: proven
  args:
    courseid courseids: course
    cmid cmids coursemoduleid coursemoduleids: cm
    groupid groupids: group
    groupingid groupingids: grouping
    userid userids studentid studentids gradeduserid: user
    roleid: role
    scaleid: scale
    # A draft area is the user's own.
    draftid draftitemid attachmentsid inlineattachmentsid: plain
  results:
    courseid course course.id courses.id enrolledcourses.id linkedcourses.id: course?
    warnings.itemid: {by: item, cases: {course: "course?"}, else: plain}

# For a getter, no list of courses means all of the user's.
- functions: ["*_get_*"]
  args:
    courseids: {kind: course, fill: true}

# Site-wide functions often take a context only to set up the page, so it counts
# as a subject only where that is the custom.
- components: ["mod_*", "gradereport_*", "gradingform_*", "qbank_*", moodle]
  args:
    contextid contextids: context

- components: ["mod_*"]
  args:
    $moduleid $moduleids: instance

- components: [mod_assign, "assignsubmission_*", "assignfeedback_*"]
  args:
    assignid assignmentid assignmentids: {kind: instance, module: assign}

- components: [mod_quiz, "quiz_*", "quizaccess_*"]
  args:
    quizid: {kind: instance, module: quiz}
    attemptid: quiz_attempt

# Bedel's own tools. Each Moodle call that they make is confined in its turn.
- components: [bedel]
  access: open
  args:
    courseid courseids: course?
    cmid cmids: cm?
    contextid: context?
    assignid assignmentid assignmentids: {kind: instance, module: assign, optional: true}
    quizid: {kind: instance, module: quiz, optional: true}
    forumid: {kind: instance, module: forum, optional: true}
    skiplines: plain
- functions: [moodle_file_to_draft]
  args:
    itemid: plain

# Moodle's core and its site tools are hidden unless a later entry lets them in.
- components: [moodle, core, "core_*", "tool_*", "auth_*", "message_*", "paygw_*", "tiny_*", "editor_*", "aiplacement_*", "customfield_*"]
  access: hidden
