# Functions of the whole site stay hidden from a limited key. These rules only
# put names into the previews that other keys get.

- functions: [core_course_create_courses, core_course_duplicate_course, "core_course_*e_categories"]
  args:
    categoryid categories.id newparent parent: category
- functions: [core_user_update_users]
  args: {users.id: user}
- functions: ["core_cohort_*"]
  args:
    cohortid cohortids cohorts.id: cohort
    cohorttype.value: {by: type, cases: {id: cohort}}
    usertype.value: {by: type, cases: {id: user}}
- functions: ["core_message_*block_user", "core_message_*_contact_request"]
  args: {blockeduserid unblockeduserid requesteduserid: user}
- functions: ["core_blog_*"]
  args: {entryid: blog_entry}

- functions: ["core_competency_*"]
  args:
    competencyid relatedcompetencyid: competency
    planid: plan
    templateid: template
    userevidenceid: prior_learning
- functions: [core_competency_delete_competency]
  args: {id: competency}
- functions: [core_competency_delete_competency_framework]
  args: {id: framework}
- functions: [core_competency_delete_plan]
  args: {id: plan}
- functions: [core_competency_delete_template]
  args: {id: template}
- functions: [core_competency_delete_user_evidence]
  args: {id: prior_learning}

- functions: [core_customfield_delete_field]
  args: {id: custom_field}
- functions: [core_customfield_delete_category]
  args: {id: custom_field_category}
- functions: ["core_reportbuilder_*"]
  args: {reportid: report, scheduleid: report_schedule}
- functions: [core_ai_delete_provider_instance]
  args: {providerid: ai_provider}
- functions: [mod_lti_delete_tool_type, mod_lti_update_tool_type]
  access: hidden
  args: {id: lti_tool}
- functions: [mod_lti_delete_tool_proxy]
  access: hidden
  args: {id: lti_proxy}
- functions: [tool_admin_presets_delete_preset]
  args: {id: admin_preset}
- functions: ["tool_dataprivacy_*"]
  args:
    requestid requestids: data_request
    foruserid: user
- functions: [tool_dataprivacy_delete_category]
  args: {id: privacy_category}
- functions: [tool_dataprivacy_delete_purpose]
  args: {id: privacy_purpose}
