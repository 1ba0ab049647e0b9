<?php
// Makes a new course with its own people, for tests that change it.

global $CFG, $DB;
require_once("$CFG->libdir/testing/generator/lib.php");
require_once("$CFG->libdir/testing/classes/util.php");
require_once("$CFG->libdir/gradelib.php");
require_once("$CFG->dirroot/course/lib.php");
require_once("$CFG->dirroot/mod/assign/locallib.php");
require_once("$CFG->dirroot/mod/quiz/locallib.php");
$CFG->noemailever = true;
\core\session\manager::set_user(get_admin());
$make = testing_util::get_data_generator();
$tag = 'w' . bin2hex(random_bytes(4));
$rich = '<p><span lang="en" class="multilang">Cells</span><span lang="es" class="multilang">Células</span> <b style="color: red">matter</b> <img src="@@PLUGINFILE@@/cell.png"></p>';
$course = $make->create_course([
    'shortname' => $tag, 'fullname' => 'Checked writes', 'numsections' => 2, 'summary' => $rich, 'summaryformat' => FORMAT_HTML,
    'startdate' => gmmktime(0, 0, 0, 1, 1, 2020),
], ['createsections' => true]);
$ids = ['course' => $course->id];

foreach (['teacher' => 'editingteacher', 'tutor' => 'teacher', 'ana' => 'student', 'ben' => 'student', 'cy' => 'student', 'outsider' => null] as $name => $role) {
    $user = $make->create_user(['username' => "$tag$name", 'firstname' => ucfirst($name), 'lastname' => 'Test', 'email' => "$tag$name@example.com", 'timezone' => 'UTC']);
    $ids[$name] = $user->id;
    if ($role) {
        $make->enrol_user($user->id, $course->id, $role);
    }
}
foreach (['red' => ['ana', 'ben', 'tutor'], 'blue' => ['cy']] as $name => $members) {
    $ids[$name] = $make->create_group(['courseid' => $course->id, 'name' => ucfirst($name)])->id;
    foreach ($members as $member) {
        $make->create_group_member(['groupid' => $ids[$name], 'userid' => $ids[$member]]);
    }
}

$add = function (string $name, string $type, array $settings = []) use ($make, $course, &$ids) {
    $made = $make->create_module($type, $settings + ['course' => $course->id, 'section' => 1, 'name' => ucfirst($name)]);
    [$ids[$name], $ids["$name.cmid"]] = [$made->id, $made->cmid];
    return $made;
};
$scale = $make->create_scale(['courseid' => $course->id, 'scale' => 'Poor,Fair,Good']);
foreach ([
    'essay' => [], 'dated' => [], 'batch' => [], 'silent' => ['assignfeedback_comments_enabled' => 0], 'scaled' => ['grade' => -$scale->id],
    'drafted' => ['submissiondrafts' => 1], 'team' => ['teamsubmission' => 1], 'flow' => ['markingworkflow' => 1],
    'blind' => ['blindmarking' => 1], 'separate' => ['groupmode' => SEPARATEGROUPS], 'rubric' => [],
] as $name => $settings) {
    $add($name, 'assign', $settings + [
        'grade' => 100, 'duedate' => gmmktime(12, 0, 0, 3, 1, 2040), 'cutoffdate' => gmmktime(12, 0, 0, 3, 20, 2040), 'submissiondrafts' => 0,
        'assignsubmission_onlinetext_enabled' => 1, 'assignfeedback_comments_enabled' => 1,
    ]);
}
$make->get_plugin_generator('gradingform_rubric')->create_instance(
    context_module::instance($ids['rubric.cmid']), 'mod_assign', 'submissions', 'Rubric', '', ['Ideas' => ['Few' => 0, 'Many' => 2]]);
$add('page', 'page', ['content' => $rich, 'contentformat' => FORMAT_HTML]);
$add('label', 'label', ['intro' => '<p>Welcome</p>']);
$add('link', 'url', ['printintro' => 1, 'display' => 0]);
$add('book', 'book');
$add('folder', 'folder');
$add('choice', 'choice');
$add('forum', 'forum');
$discussion = $make->get_plugin_generator('mod_forum')->create_discussion([
    'course' => $course->id, 'forum' => $ids['forum'], 'userid' => $ids['teacher'], 'name' => 'Hello', 'message' => '<p>Read <em>this</em></p>', 'messageformat' => FORMAT_HTML,
]);
$ids['post'] = $discussion->firstpost;
$add('quiz', 'quiz', ['grade' => 10, 'sumgrades' => 1]);
$add('fresh', 'quiz', ['grade' => 10]);
$add('apart', 'quiz', ['grade' => 10, 'groupmode' => SEPARATEGROUPS]);
$DB->insert_record('quiz_attempts', [
    'quiz' => $ids['quiz'], 'userid' => $ids['ana'], 'attempt' => 1, 'layout' => '', 'state' => 'finished',
    'uniqueid' => $DB->insert_record('question_usages', [
        'contextid' => context_module::instance($ids['quiz.cmid'])->id, 'component' => 'mod_quiz', 'preferredbehaviour' => 'deferredfeedback',
    ]),
]);
$ids['section'] = $DB->get_field('course_sections', 'id', ['course' => $course->id, 'section' => 2]);
return ['tag' => $tag, 'ids' => array_map('intval', $ids)];
