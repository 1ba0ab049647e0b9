<?php
// Seeds a course for the tools, with $input['students'] students named "S1 Pupil",
// "S2 Pupil" and so on, and returns its ids by name. Cmids have a capital letter.
// S1 and S2 are the team Red, with the tutor, and S3 and S4 the team Blue. The
// guest teaches another course, and is a student in this one.

global $CFG, $DB;
require_once("$CFG->libdir/testing/generator/lib.php");
require_once("$CFG->libdir/testing/classes/util.php");
require_once("$CFG->libdir/gradelib.php");
require_once("$CFG->dirroot/course/lib.php");
require_once("$CFG->dirroot/mod/assign/locallib.php");

$CFG->noemailever = true;
\core\session\manager::set_user(get_admin());
set_config('enableavailability', 1);
$make = testing_util::get_data_generator();
$tag = random_int(100000, 999999999);
$id = ['tag' => $tag];
$at = fn(string $time) => (new DateTime($time, new DateTimeZone('Europe/Madrid')))->getTimestamp();
$transaction = $DB->start_delegated_transaction();

$course = $make->create_course(['shortname' => "edits$tag", 'fullname' => 'Botany', 'numsections' => 2, 'startdate' => $at('2040-02-01')]);
$id['course'] = $course->id;
$add = function (string $kind, string $name, array $settings = []) use ($make, $course, &$id) {
    $made = $make->create_module($kind, $settings + ['course' => $course->id, 'name' => $name, 'section' => 1]);
    $id[$name] = $made->cmid;
    $id[strtolower($name)] = $made->id;
};
$assignment = fn(string $name, array $settings = []) => $add('assign', $name, $settings + [
    'assignsubmission_onlinetext_enabled' => 1, 'assignfeedback_comments_enabled' => 1, 'groupmode' => SEPARATEGROUPS,
    'allowsubmissionsfromdate' => 0, 'duedate' => 0, 'cutoffdate' => 0, 'gradingduedate' => 0,
]);
$user = function (string $name, string $first, string $role) use ($make, $course, $tag, &$id) {
    $id[$name] = $make->create_user([
        'username' => "$name.$tag", 'firstname' => $first, 'lastname' => 'Pupil', 'email' => "$name.$tag@example.com",
        'idnumber' => "n$name.$tag", 'timezone' => 'Europe/Madrid', 'middlename' => '', 'alternatename' => '',
    ])->id;
    $make->enrol_user($id[$name], $course->id, $role);
};
$user('teacher', 'Teacher', 'editingteacher');
for ($i = 1; $i <= $input['students']; $i++) {
    $user("s$i", "S$i", 'student');
}
$assignment('Essay', ['allowsubmissionsfromdate' => $at('2040-03-01 09:00'), 'duedate' => $at('2040-03-20 17:00'), 'cutoffdate' => $at('2040-03-23 17:00')]);
if ($input['plain']) {
    $transaction->allow_commit();
    return array_map('intval', $id);
}

$user('tutor', 'Tutor', 'teacher');
$user('guest', 'Guest', 'student');
$make->enrol_user($id['guest'], $make->create_course(['shortname' => "edits{$tag}b"])->id, 'editingteacher');
foreach (['red' => ['s1', 's2', 'tutor'], 'blue' => ['s3', 's4']] as $name => $members) {
    $id[$name] = $make->create_group(['courseid' => $course->id, 'name' => $name])->id;
    foreach ($members as $member) {
        groups_add_member($id[$name], $id[$member]);
    }
}
$assignment('Scale', ['grade' => -$make->create_scale(['courseid' => $course->id, 'scale' => 'Poor,Fair,Good'])->id, 'duedate' => $at('2040-02-10 12:00')]);
$assignment('Blind', ['blindmarking' => 1]);
$assignment('Exam', ['blindmarking' => 1]);
$assignment('Team', ['teamsubmission' => 1]);
$assignment('Workflow', ['markingworkflow' => 1]);
$add('quiz', 'Quiz', ['grade' => 10, 'timeclose' => $at('2040-03-21 10:00')]);
$add('page', 'Page', [
    'content' => $input['text'], 'contentformat' => FORMAT_HTML, 'intro' => "Read **this**\r\nfirst", 'introformat' => FORMAT_MARKDOWN,
    'availability' => json_encode(['op' => '&', 'c' => [['type' => 'date', 'd' => '>=', 't' => $at('2040-03-05 08:00')]], 'showc' => [true]]),
]);
$add('page', 'Notes', ['content' => 'Plain *notes*', 'contentformat' => FORMAT_MARKDOWN]);
$DB->set_field('page', 'content', $input['text'], ['id' => $id['page']]);
get_file_storage()->create_file_from_string([
    'contextid' => context_module::instance($id['Page'])->id, 'component' => 'mod_page', 'filearea' => 'content',
    'itemid' => 0, 'filepath' => '/', 'filename' => 'leaf.png',
], 'picture');
$DB->set_field('course_sections', 'summary', $input['text'], ['course' => $course->id, 'section' => 1]);
$DB->set_field('course', 'summary', $input['text'], ['id' => $course->id]);
$DB->insert_record('assign_overrides', ['assignid' => $id['essay'], 'userid' => $id['teacher'], 'duedate' => $at('2040-03-22 17:00')]);
foreach (['s1' => '2040-03-22 18:30', 's2' => '2040-03-18 02:30'] as $name => $until) {
    $DB->insert_record('assign_user_flags', ['assignment' => $id['essay'], 'userid' => $id[$name], 'extensionduedate' => $at($until)]);
}
$transaction->allow_commit();
grade_item::fetch(['itemmodule' => 'assign', 'iteminstance' => $id['essay']])->update_final_grade($id['s4'], 50);
rebuild_course_cache($course->id, true);
return array_map('intval', $id);
