<?php
// Adds to the reference school a course like the simulator's BIO101, or removes
// it and the rest of what the scenarios leave behind.
global $CFG, $DB;
require_once($CFG->dirroot . '/course/lib.php');
require_once($CFG->dirroot . '/lib/testing/generator/lib.php');
\core\session\manager::set_user(get_admin());
$CFG->noemailever = true;

set_config('coursebinenable', 0, 'tool_recyclebin');
set_config('categorybinenable', 0, 'tool_recyclebin');
if ($old = $DB->get_record('course', ['shortname' => 'SCENARIO'])) {
    // Moodle would keep the events of extensions, which then break their students' calendars.
    $DB->delete_records_select('event', "modulename = 'assign' AND instance IN (SELECT id FROM {assign} WHERE course = ?)", [$old->id]);
    delete_course($old, false);
}
$DB->delete_records_select('messages', $DB->sql_like('fullmessage', '?'), ['%Scenario%']);
$DB->delete_records('event', ['name' => 'Scenario reminder']);
if (!$input['add']) {
    return null;
}

$generator = new testing_data_generator();
$course = $generator->create_course(['shortname' => 'SCENARIO', 'fullname' => 'Scenario course', 'numsections' => 3]);
$user = fn($name) => $DB->get_field('user', 'id', ['username' => $name], MUST_EXIST);
$generator->enrol_user($user('teacher'), $course->id, 'editingteacher');
for ($n = 1; $n <= 10; $n++) {
    $generator->enrol_user($user("student$n"), $course->id, 'student');
}
$forum = $generator->create_module('forum', ['course' => $course->id]);
$generator->create_module('page', ['course' => $course->id, 'name' => 'Marking notes', 'visible' => 0]);
$assign = $generator->create_module('assign', [
    'course' => $course->id, 'section' => 3, 'name' => 'Food web poster', 'duedate' => time() + 5 * DAYSECS, 'submissiondrafts' => 0,
    'assignsubmission_onlinetext_enabled' => 1, 'assignfeedback_comments_enabled' => 1, 'sendstudentnotifications' => 0,
]);
foreach ([2, 6, 10] as $n) {
    $submission = $DB->insert_record('assign_submission', ['assignment' => $assign->id, 'userid' => $user("student$n"),
        'status' => 'submitted', 'latest' => 1, 'timecreated' => time() - DAYSECS, 'timemodified' => time() - DAYSECS]);
    $DB->insert_record('assignsubmission_onlinetext', ['assignment' => $assign->id, 'submission' => $submission,
        'onlinetext' => '<p>Simulated work.</p>', 'onlineformat' => FORMAT_HTML]);
}
return ['course' => (int) $course->id, 'assign' => (int) $assign->id, 'forum' => (int) $forum->id];
