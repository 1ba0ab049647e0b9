# Values for the arguments of Moodle's functions, for Course.Arguments.
#
# A key holds function names or globs, and later keys win. A key without a value
# gives those functions no arguments at all. Under a key:
#
#   groupid: VALUE        any argument of that name, at any depth
#   members.id: VALUE     only where its path ends so
#   +groupid: VALUE       sent although it is optional; "..." builds it by the other rules
#   groupid: ~            left out
#
# A list takes one value or several. In a value, <group> is the course's first id
# of that kind, <group/2> its second, and * the function's own module.
# <marker>, <search>, <secret>, <tomorrow>, <year>, <month>, <day> and the keys
# of Course.Texts are text. Other required arguments get 0, false or a word.

"*":
  courseid: <course>
  courseids: <course>
  cmid: <cmid:page>
  cmids: <cmid:page>
  moduleid: <cmid:page>
  targetcmid: <cmid:page>
  sectionid: <section>
  targetsectionid: <section>
  sectionnum: 2
  targetsectionnum: 2
  modname: page
  contextid: <context:course>
  pagecontextid: <context:course>
  contextlevel: course
  instanceid: <course>
  context: {contextid: <context:course>}
  groupid: <group>
  groupids: <group>
  groupingid: <grouping>
  groupingids: <grouping>
  defaultgroupingid: <grouping>
  userid: <user:student>
  userids: <user:student>
  gradeduserid: <user:student>
  rateduserid: <user:student>
  roleid: <role:student>
  scaleid: <scale>
  badgeid: <badge>
  badgeids: <badge>
  cohortid: <cohort>
  cohortids: <cohort>
  eventid: <event:course>
  eventids: <event:course>
  subscriptionid: <subscription>
  contentid: <content>
  contentids: <content>
  questionid: <question>
  questionids: <question>
  reportid: <report>
  search: <search>
  searchtext: <search>
  query: <search>
  year: <year>
  month: <month>
  day: <day>
  perpage: 10
  themename: boost

# Activities

mod_*:
  cmid: <cmid:*>
  assignid: <instance:assign>
  assignmentid: <instance:assign>
  assignmentids: <instance:assign>
  bigbluebuttonbnid: <instance:*>
  bookid: <instance:*>
  chatid: <instance:*>
  choiceid: <instance:*>
  databaseid: <instance:*>
  dataid: <instance:*>
  feedbackid: <instance:*>
  folderid: <instance:*>
  forumid: <instance:*>
  glossaryid: <instance:*>
  h5pactivityid: <instance:*>
  imscpid: <instance:*>
  lessonid: <instance:*>
  ltiid: <instance:*>
  quizid: <instance:*>
  resourceid: <instance:*>
  scormid: <instance:*>
  surveyid: <instance:*>
  urlid: <instance:*>
  wikiid: <instance:*>
  workshopid: <instance:*>
  attemptid: <attempt:*>
  attemptids: <attempt:*>
  entryid: <entry:*>
  pageid: <page:*>
  submissionid: <submission:*>
  assessmentid: <assessment>
  chapterid: <chapter>
  discussionid: <discussion>
  postid: <post>
  postids: <post>
  scoid: <sco>
  subwikiid: <subwiki>
  fieldid: <field:*>
  targetstate: 1

mod_assign_*: {filter: "", grade: 12, attemptnumber: -1, workflowstate: "", dates: <tomorrow>, +locked: 1, acceptsubmissionstatement: true}
mod_assign_get_user_mappings mod_assign_reveal_identities: {assignmentid: <instance:assign:blind>, assignmentids: <instance:assign:blind>}
mod_assign_save_grade*: {+plugindata: {assignfeedbackcomments_editor: {text: probe, format: 1}}}
mod_assign_unlock_submissions: {userids: <user:shared>}
mod_assign_save_submission: {+onlinetext_editor: {text: probe, format: 1, itemid: 0}, +files_filemanager: 0}
mod_assign_submit_grading_form: {jsonformdata: '"grade=12&attemptnumber=-1&assignfeedbackcomments_editor[text]=probe&assignfeedbackcomments_editor[format]=1"'}
mod_bigbluebuttonbn_*: {destinationinstanceid: <instance:*>, sourcebigbluebuttonbnid: <instance:*>, sourcecourseid: <course>}
mod_chat_*: {chatsid: <chatsid>, sessionend: <tomorrow>}
mod_choice_*: {responses: <option:choice>}
mod_choice_delete_choice_responses: {+responses: <response:choice>}
mod_data_*: {value: '"probe"', +returncontents: true, importedpreset: 0/imagegallery}
mod_data_approve_entry: {+approve: true}
mod_feedback_questions_reorder: {itemorder: "<item:feedback/2>,<item:feedback>"}
mod_forum_prepare_draft_area_for_post: {area: attachment}
mod_glossary_*: {id: <instance:*>, letter: ALL, authorid: <user:student>, categoryid: <category:glossary>, term: <marker> concept 0, mode: letter, definitionformat: 1}
mod_glossary_get_entry_by_id mod_glossary_view_entry: {id: <entry:*>}
mod_h5pactivity_get_results: {+attemptids: <attempt:*>}
mod_lesson_*: {+password: <secret>}
mod_lesson_get_page_data: {+returncontents: true}
mod_lesson_process_page: {data: [{name: answerid, value: <answer:lesson>}, {name: _qf__lesson_display_answer_form_truefalse, value: 1}]}
mod_lti_*: {toolid: <instance:*>, tooltypeid: <tooltype>, toolproxyid: <toolproxy>, id: <tooltype>}
mod_lti_*_tool_proxy*: {id: <toolproxy>}
mod_lti_update_tool_type: {+name: probe}
mod_page_*: {pageid: <instance:*>}
mod_quiz_*:
  +preflightdata: {name: quizpassword, value: <secret>}
  grade: 5
  slotid: <slot>
  slots.id: <slot>
  quizgradeitemid: <quizgradeitem>
  quizgradeitems.id: <quizgradeitem>
  +quizgradeitems.name: probe
  ids: <override:quiz>
  overrides.groupid: ~
  +overrides.id: <override:quiz>
  +overrides.userid: <user:student>
  +overrides.attempts: 2
mod_quiz_get_attempt_data mod_quiz_get_attempt_summary mod_quiz_get_attempt_access_information: {+attemptid: <attempt:quiz:open>}
mod_quiz_view_attempt mod_quiz_view_attempt_summary mod_quiz_save_attempt mod_quiz_process_attempt: {attemptid: <attempt:quiz:open>}
mod_quiz_save_attempt: {data: [{name: slots, value: 1}, {name: "q<questionusage>:1_answer", value: 1}, {name: "q<questionusage>:1_:sequencecheck", value: 1}]}
mod_quiz_process_attempt: {+finishattempt: true}
mod_quiz_*reopen_attempt*: {attemptid: <attempt:quiz:abandoned>}
mod_quiz_start_attempt mod_quiz_create_grade_item_per_section mod_quiz_add_random_questions mod_quiz_set_question_version:
  quizid: <instance:quiz:fresh>
  cmid: <cmid:quiz:fresh>
  slotid: <slot:fresh>
  newversion: 1
  randomcount: 1
  +filtercondition: '{"filter":{"category":{"jointype":1,"values":[<questioncategory>],"filteroptions":{"includesubcategories":false}}}}'
mod_scorm_*: {attempt: 1, tracks: {element: cmi.suspend_data, value: probe}}
mod_survey_submit_answers: {answers: {key: "q<question:survey>", value: probe}}
mod_wiki_new_page: {+subwikiid: <subwiki>}
mod_workshop_add_submission: {workshopid: <instance:workshop:fresh>, +content: probe}
mod_workshop_update_submission: {submissionid: <submission:workshop:open>, +content: probe}
mod_workshop_evaluate_*: {+feedbacktext: probe}
mod_workshop_update_assessment:
  data:
    - {name: nodims, value: 1}
    - {name: dimensionid__idx_0, value: <aspect:workshop>}
    - {name: gradeid__idx_0, value: <grade:workshop>}
    - {name: grade__idx_0, value: 3}
    - {name: peercomment__idx_0, value: probe}
quizaccess_*: {cmid: <cmid:quiz>, +configkey: probe}

# Courses

core_course_*: {categoryid: <coursecategory>, courses.id: <course>, categories.id: <coursecategory>, classification: all}
core_course_get_courses core_course_get_categories: {ids: <course>, criteria: {key: id, value: <coursecategory>}}
core_course_get_courses_by_field: {+field: id, +value: <course>}
core_course_search_courses: {criterianame: search, criteriavalue: <search>}
core_course_check_updates: {tocheck: {contextlevel: module, id: <cmid:forum>, since: 0}}
core_course_get_course_module_by_instance: {module: page, instance: <instance:page>}
core_course_get_module core_course_edit_module: {id: <cmid:page>, action: hide}
core_course_edit_section: {id: <section>, action: hide}
core_course_update_courses: {+fullname: probe}
core_update_inplace_editable: {component: core_course, itemtype: activityname, itemid: <cmid:page>}
core_course_update_categories: {+name: probe}
core_course_import_course: {importfrom: <course>, importto: <course>}
core_course_*_user_favourites: {componentname: mod_page, contentitemid: 1}
core_courseformat_update_course: {action: cm_hide, +ids: <cmid:page>}
core_courseformat_*_module: {modname: subsection}
core_courseformat_get_overview_information: {modname: assign}
core_change_editmode: {context: <context:course>, setmode: true}
core_completion_*: {newstate: 0}
core_block_*: {pagetype: course-view-topics, pagelayout: course, +returncontents: true}
core_contentbank_*: {visibility: 2}
core_files_get_files: {contextid: <context:resource>, component: mod_resource, filearea: content, itemid: 0, filepath: /, filename: "", instanceid: ~}
core_backup_get_async_backup_progress core_backup_get_async_backup_links_*: {backupid: <backupid>, backupids: <backupid>}
core_backup_get_copy_progress: {backupid: <backupid>, restoreid: <backupid>, operation: backup}
core_moodlenet_get_share_info_activity: {cmid: <cmid:page>}
core_h5p_get_trusted_h5p_file: {url: <wwwroot>/pluginfile.php/<context:h5pactivity>/mod_h5pactivity/package/0/ipsums.h5p}
core_xapi_*:
  component: mod_h5pactivity
  activityId: <wwwroot>/xapi/activity/<context:h5pactivity>
  agent: '{"objectType":"Agent","account":{"homePage":"<wwwroot>","name":"<user:admin>"}}'
  stateId: state
  stateData: '{"h5p":"probe"}'

# People, groups and enrolment

core_enrol_*: {enrolid: <enrol:manual>, ueid: <userenrolment>, capabilities: mod/assign:submit, search: a, searchanywhere: true}
core_enrol_submit_user_enrolment_form: {formdata: "ue=<userenrolment>&status=1&_qf__enrol_user_enrolment_form=1"}
enrol_guest_*: {instanceid: <enrol:guest>, password: <secret>}
enrol_self_*: {instanceid: <enrol:self>, +password: <secret>}
enrol_manual_enrol_users: {userid: <user:outsider>}
enrol_meta_*: {+instances: "...", metacourseid: <course>}
core_role_*: {+contextid: <context:course>, instanceid: ~}
core_role_assign_roles: {roleid: <role:teacher>}
core_group_*: {groups.id: <group>, groupings.id: <grouping>}
core_group_create_groupings: {+idnumber: ""}
core_group_add_group_members: {userid: <user:idle>}
core_group_assign_grouping: {groupid: <group/2>}
core_group_get_activity_* core_g*_get_groups_for_selector: {cmid: <cmid:forum>}
core_cohort_* tool_lp_search_cohorts: {cohorts.id: <cohort>, categorytype: {type: system, value: ""}, cohorttype: {type: id, value: <cohort>}, usertype: {type: id, value: <user:idle>}, query: Cohort}
core_user_get_users: {criteria: {key: id, value: <user:student>}}
core_user_get_users_by_field: {field: id, values: <user:student>}
core_user_get_private_files_info core_user_get_user_preferences: {userid: <user:admin>}
core_user_search_identity tool_lp_search_users tool_dataprivacy_get_users core_search_get_relevant_users: {query: Rui, capability: ""}
core_notes_*: {publishstate: course, +text: probe, +notes.id: <note>}
core_notes_get_notes core_notes_delete_notes: {notes: <note>}
core_notes_update_notes: {+notes: "...", +format: 1}

# Grades, questions and competencies

core_grades_*: {itemid: <gradeitem>, actionbaseurl: "http://127.0.0.1:9/"}
core_grades_update_grades: {component: mod_assign, activityid: <cmid:assign>, +grades: {studentid: <user:student>, grade: 12}}
"*_gradingpanel_*": {component: mod_forum, itemname: forum, contextid: <context:forum>, formdata: grade=1}
"*_gradingpanel_scale_*": {contextid: <context:forum:scale>}
gradingform_rubric_*: {contextid: <context:forum:rubric>}
gradingform_guide_*: {contextid: <context:forum:guide>}
core_grading_*: {cmid: <cmid:assign:rubric>, cmids: <cmid:assign:rubric>, contextid: <context:assign:rubric>, component: mod_assign, areaname: submissions, definitionid: <gradingdefinition>}
core_grading_save_definitions:
  +activemethod: rubric
  method: rubric
  status: 20
  +definitions.id: <gradingdefinition>
  +description: probe
  +descriptionformat: 1
  usercreated: <user:admin>
  usermodified: <user:admin>
  +rubric: {rubric_criteria: {sortorder: 1, description: probe, levels: [{score: 0, definition: probe}, {score: 1, definition: probe}]}}
core_question_* qbank_*:
  contextid: <context:questions>
  pagecontextid: <context:questions>
  newcontextid: <context:questions>
  categoryid: <questioncategory>
  newcategoryid: <questioncategory/2>
  targetparentid: <questioncategory/2>
  precedingsiblingid: 0
  tagids: <tag>
  returnurl: ""
  status: draft
  formdata: "id=<question>&categoryid=<questioncategory>&contextid=<context:questions>&tags[]=probe"
core_question_move_questions: {returnurl: <wwwroot>/course/view.php}
core_question_search_shared_banks: {contextid: <context:quiz>}
core_question_update_flag: {qubaid: <questionusage>, qaid: <questionattempt>, slot: 1, checksum: <flagchecksum>, newstate: true}

core_competency_* tool_lp_* report_competency_*:
  competencyid: <competency>
  competencyidfrom: <competency>
  competencyidto: <competency/2>
  relatedcompetencyid: <competency/2>
  competencyframeworkid: <framework>
  coursecompetencyid: <coursecompetency>
  usercompetencyid: <usercompetency>
  userevidenceid: <userevidence>
  planid: <plan>
  templateid: <template>
  id: <competency>
  grade: 1
  context: {contextlevel: system, instanceid: 0}
  pagecontext: {contextlevel: system, instanceid: 0}
  filters: {column: competencyframeworkid, value: <framework>}
core_competency_*_framework core_competency_*_framework_viewed: {id: <framework>}
core_competency_*_template core_competency_template_*: {id: <template>}
core_competency_*_plan core_competency_plan_* core_competency_list_plan_competencies: {id: <plan>}
core_competency_*_user_evidence* tool_lp_data_for_user_evidence_page: {id: <userevidence>}
core_competency_count_competencies_in_course core_competency_list_course_competencies: {id: <course>}
core_competency_create_competency: {+competencyframeworkid: <framework>}
core_competency_create_template: {+contextlevel: system, +instanceid: 0, contextid: ~}
core_competency_set_parent_competency: {parentid: <competency/2>}
core_competency_delete_evidence: {id: <evidence>}
core_competency_add_competency_to_*: {competencyid: <competency:unused>}
core_competency_user_competency_plan_viewed core_competency_reopen_plan: {planid: <plan:complete>}
core_competency_update_course_competency_settings: {pushratingstouserplans: false}

# What surrounds a course

core_calendar_*: {+courseid: <course>, daytimestamp: <tomorrow>, +eventtype: course}
core_calendar_get_calendar_events: {+events: "...", +courseids: <course>, +groupids: <group>, eventids: <event:course>}
core_calendar_create_calendar_events: {groupid: ~}
core_badges_*: {id: <badge>, hash: <badgehash>}
core_blog_*: {entryid: <blogentry>, summaryformat: 1, filters: {name: courseid, value: <course>}}
core_comment_*: {contextlevel: module, instanceid: <cmid:glossary>, component: mod_glossary, itemid: <entry:glossary>, +area: glossary_entry}
core_comment_delete_comments: {comments: <comment:mod_glossary>}
core_rating_*: {contextlevel: module, instanceid: <cmid:forum>, component: mod_forum, ratingarea: post, itemid: <post>, scaleid: 100, sort: rating, rating: 12, +aggregation: 1}
core_tag_*: {id: <tag>, +description: probe}
core_tag_get_tagindex: {tag: <marker> tag, tc: <tagcollection>, ta: <tagarea>, ctx: <context:course>}
core_tag_get_tagindex_per_area: {+id: <tag>, ctx: <context:course>}
core_tag_get_tag_cloud: {ctx: <context:course>}
core_message_* message_popup_*:
  userid: <user:admin>
  useridto: <user:admin>
  currentuserid: <user:admin>
  referenceuserid: <user:admin>
  otheruserid: <user:student>
  touserid: <user:student>
  blockeduserid: <user:student>
  unblockeduserid: <user:student>
  requesteduserid: <user:student>
  conversationid: <conversation>
  conversationids: <conversation>
  conversations: <conversation>
  convid: <conversation>
  messageid: <message>
  notificationid: <notification>
  name: email
core_message_get_messages: {+read: 0}
core_message_*set_favourite_conversations: {+userid: <user:admin>}
core_message_mark_message_read: {messageid: <message:private>}
message_airnotifier_*: {userid: <user:admin>}

# The site's own pages

core_my_view_page: {page: my}
core_create_userfeedback_action_record: {action: remind}
core_auth_is_minor: {age: 20, country: PT}
core_customfield_reload_template: {component: core_course, area: course, itemid: 0}
core_get_string core_get_strings: {stringid: "yes"}
core_get_component_strings: {component: mod_page}
core_get_user_dates: {+contextid: <context:course>, instanceid: ~, timestamp: <tomorrow>, format: "%d %B"}
core_output_load_template* tool_templatelibrary_*: {component: core, template: notification_info}
core_reportbuilder_*_system_report: {source: 'gradereport_summary\local\systemreports\summary'}
tool_dataprivacy_tree_extra_branches: {element: module}
media_videojs_get_language: {lang: en}
tool_behat_get_entity_generator: {entitytype: users}

# The connector plugin

local_mcpconnector_*: {categoryid: <gradecategory>, itemid: <gradeitem>, +name: probe, scale: "low,high", count: 1, fileurl: "https://127.0.0.1:9/", packageurl: "https://127.0.0.1:9/", uploadurl: "https://127.0.0.1:9/"}
local_mcpconnector_add_random_questions: {cmid: <cmid:quiz:fresh>, categoryid: <questioncategory>}
local_mcpconnector_import_questions: {+cmid: <cmid:quiz:fresh>, format: gift, +questions: "probe {T}"}
local_mcpconnector_purge_questions: {categoryid: <questioncategory>, +questionids: <question/3>}
local_mcpconnector_add_to_content_bank: {+courseid: <course>}
local_mcpconnector_issue_badge: {userid: <user:idle>}
local_mcpconnector_restore_course: {categoryid: <coursecategory>}
local_mcpconnector_set_course_completion: {+cmids: <cmid:url>}
local_mcpconnector_update_assign: {cmid: <cmid:assign>, +duedate: <tomorrow>}
local_mcpconnector_update_scorm: {cmid: <cmid:scorm>, +maxattempt: 2}

# Bedel's own tools

moodle_*: {+courseid: <course>, cmid: <cmid:assign>, cmids: <cmid:assign>}
moodle_quiz_results: {cmid: <cmid:quiz>}
moodle_read_file: {fileurl: "<wwwroot>/webservice/pluginfile.php/<context:resource>/mod_resource/content/0/<marker>-draft.txt"}
moodle_export_csv: {name: core_course_get_contents, +arguments: '{"courseid": <course>}'}
moodle_import_grades: {+cmid: <cmid:assign>, assignmentid: ~, +rows: {student: <user:student>, grade: "7"}}
moodle_shift_dates: {+days: 1}
moodle_edit_text: {+cmid: <cmid:page>, +field: content, courseid: ~, sectionnum: ~, find: <search>, replace: <search> edited}
moodle_request_file_upload: {filename: probe.txt}
moodle_file_to_draft: {fileurl: ~}

# These would contact another host.

aiplacement_* paygw_* tool_moodlenet_* core_moodlenet_send_* core_moodlenet_auth_check core_check_get_result_admintree:
mod_lti_is_cartridge mod_lti_create_tool_type mod_lti_create_tool_proxy core_user_add_user_device:

# These would change the site or its accounts, which other tests rely on.

auth_email_signup_user core_auth_confirm_user core_auth_re* core_user_create_users core_user_delete_users core_user_update_users:
core_admin_* core_ai_set_* core_ai_delete_* core_sms_* core_message_set_default_notification tool_admin_presets_* tool_xmldb_*:
core_course_delete_categories core_course_toggle_activity_recommendation tool_dataprivacy_set_*:
