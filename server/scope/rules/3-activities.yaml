- components: [mod_assign]
  args:
    allocatedmarker: user
    guide.criteria.criterionid guide.criteria.fillings.criterionid: guide_criterion
    rubric.criteria.criterionid rubric.criteria.fillings.criterionid: rubric_criterion
    levelid: rubric_level
    # The item is a draft area. The form is this assignment's own, for this user.
    itemid dates jsonformdata: plain

- components: [mod_bigbluebuttonbn]
  args:
    destinationinstanceid sourcebigbluebuttonbnid: instance
    sourcecourseid: course
    recordingid: recording

- components: [mod_book]
  args: {chapterid: book_chapter}

- functions: [mod_choice_submit_choice_response]
  args: {responses: choice_option}
- functions: [mod_choice_delete_choice_responses]
  args: {responses: choice_answer}

- components: [mod_data]
  args:
    databaseid: instance
    entryid: data_entry
    fieldid sort: data_field
    data.value advsearch.value: plain
# Presets are shared by the whole site.
- functions: [mod_data_delete_saved_preset, mod_data_get_mapping_information]
  access: hidden

# The course matters only to a feedback on the front page.
- components: [mod_feedback]
  args:
    courseid: course?
    itemorder: {kind: feedback_item, list: true}
    responses.value: plain

- components: [mod_forum]
  args:
    discussionid: discussion
    postid postids: post
    options.value: plain

- components: [mod_glossary]
  args:
    id: instance
    entryid: glossary_entry
    categoryid: glossary_category
    authorid: anyone
    options.value: {by: name, cases: {'\s*categories\s*': {kind: glossary_category, list: true}}, else: plain}
- functions: [mod_glossary_get_entry_by_id, mod_glossary_view_entry]
  args: {id: glossary_entry}

- components: [mod_h5pactivity]
  args: {attemptid attemptids: h5p_attempt}

# Moodle shows the text of any answer that a page is given, from any lesson.
- components: [mod_lesson]
  args:
    pageid: lesson_page
    data.value:
      by: name
      cases:
        "answerid.*": lesson_answer
        pageid|jumpto|newpageid: lesson_page
        id: cm
      else: plain

- components: [mod_lti]
  args:
    toolid: instance
    tooltypeid: lti_tool

- components: [mod_quiz]
  args:
    slotid slots.id: quiz_slot
    quizgradeitemid quizgradeitems.id: quiz_grade_item
    data.ids overrides.id: quiz_override
    data.value preflightdata.value: plain
    parentcategory: {kind: question_category, optional: true, find: '^(\d+),\d+$', all: [{kind: context, optional: true, find: '^\d+,(\d+)$'}]}
    filtercondition:
      or: [newcategory]
      json:
        filter.category.values.0: question_category
        'filter\.category\.values\.[1-9]\d*': question_category
        # Join type 0 means every category but these.
        filter.category.jointype: {only: "[12]?", hint: give 1}
        cat|category: {kind: question_category, optional: true, find: '^(\d+),\d+$'}
        cmid: cm?
        courseid: course?
        jointype: {only: "2?", hint: give 2}
        filter.jointype: {only: "2?", hint: give 2}
        'qpage|qperpage|tabname|sortdata\..*|filter\.category\.(name|filteroptions\..*)|filter\.(qtagids|hidden)\..*': plain
- functions: [mod_quiz_get_attempt_access_information]
  args: {attemptid: "quiz_attempt?"}

- components: [mod_scorm]
  args:
    scoid: sco
    tracks.value: plain

- components: [mod_survey]
  args: {answers.value: plain}

- components: [mod_wiki]
  args:
    pageid: wiki_page
    subwikiid: {kind: subwiki, or: [wikiid]}
    wikiid: {kind: instance, or: [subwikiid]}

# Moodle overwrites whichever grade the form names.
- components: [mod_workshop]
  args:
    submissionid: workshop_submission
    assessmentid: workshop_assessment
    data.value:
      by: name
      cases:
        'gradeid__idx_\d+': workshop_grade
        'nodims|weight|feedbackauthor\w*|(grade|peercomment|dimensionid|chosenlevelid)__idx_\d+': plain

- components: [local_mcpconnector]
  args:
    badgeid: badge
    itemid: grade_item
    categoryid: grade_category
    grade: {kind: scale, negated: true}
    shortname: plain
# Here a grade is a number of points, never a scale.
- functions: [local_mcpconnector_create_quiz]
  args: {grade: plain}
- functions: [local_mcpconnector_update_module]
  args:
    # A restriction's text names the activity, grade item or group that it asks for.
    availability:
      optional: true
      json:
        '(c\.\d+\.)+type': {only: completion|date|grade|group|grouping|profile, hint: use one of Moodle's own restrictions}
        '(c\.\d+\.)+cm': cm?
        '(c\.\d+\.)+id': {by: type, cases: {grade: grade_item, group: group, grouping: grouping}}
        '(c\.\d+\.)*(op|show|showc\.\d+|d|t|e|min|max|sf|cf|v)': plain
- functions: [local_mcpconnector_set_course_completion]
  args: {cmids: "cm?"}
- functions: [local_mcpconnector_import_questions]
  args:
    cmid: {kind: cm, or: [courseid]}
    courseid: {kind: course, or: [cmid]}
    category: plain
- functions: [local_mcpconnector_add_random_questions, local_mcpconnector_purge_questions]
  args:
    categoryid: {kind: question_category, or: [questionids]}
    questionids: {kind: question, or: [categoryid]}
# It makes a course, which no key's list can hold yet.
- functions: [local_mcpconnector_restore_course]
  access: hidden
  args: {categoryid: category}
