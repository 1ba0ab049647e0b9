<?php
// Seeds a course with every complication that the reports must get right, and
// returns its ids by name. moodle_test.go says what is true of it.
//
// Red: Ann, Bob, Sue (enrolment suspended). Blue: Cat, Dan, Eli (enrolment over).
// Green: Fay. Gil is in no group, and Hal's account is suspended. The teacher is
// in Blue. The tutor, who cannot edit, is in Red and Green, and groups are separate.
//
// The teacher is a student in a second course, where only the activities separate
// groups. There the aide, who cannot edit, shares a group with Bob but not with Dan.

global $CFG, $DB;
require_once("$CFG->libdir/testing/generator/lib.php");
require_once("$CFG->libdir/testing/classes/util.php");
require_once("$CFG->libdir/gradelib.php");
require_once("$CFG->dirroot/course/lib.php");
require_once("$CFG->dirroot/mod/assign/locallib.php");
require_once("$CFG->dirroot/mod/quiz/locallib.php");

$CFG->noemailever = true;
\core\session\manager::set_user(get_admin());
set_config('enablecompletion', 1);
set_config('enableavailability', 1);
$make = testing_util::get_data_generator();
$now = time();
$day = fn(int $n) => $now + $n * DAYSECS;
$id = ['now' => $now];
$transaction = $DB->start_delegated_transaction();

$course = $make->create_course([
    'shortname' => "reports$now", 'groupmode' => SEPARATEGROUPS, 'enablecompletion' => 1, 'numsections' => 2, 'startdate' => $day(-60),
]);
$other = $make->create_course(['shortname' => "reports{$now}b", 'startdate' => $day(-60)]);
$closed = $make->create_course(['shortname' => "reports{$now}c"]);
$id += ['course' => $course->id, 'other' => $other->id, 'closed' => $closed->id];
foreach (['Teacher', 'Tutor', 'Aide', 'Ann', 'Bob', 'Cat', 'Dan', 'Eli', 'Fay', 'Gil', 'Hal', 'Sue'] as $name) {
    $username = strtolower($name) . $now;
    $id[$name] = $make->create_user([
        'username' => $username, 'firstname' => $name, 'lastname' => 'Fixture', 'email' => "$username@example.com",
    ])->id;
}

// Activities are made before anyone is enrolled, which spares Moodle many regrades.
foreach (['Red', 'Blue', 'Green'] as $name) {
    $id[$name] = $make->create_group(['courseid' => $course->id, 'name' => $name])->id;
}
$onlyblue = json_encode(['op' => '&', 'c' => [['type' => 'group', 'id' => (int) $id['Blue']]], 'showc' => [false]]);
$DB->set_field('course_sections', 'availability', $onlyblue, ['course' => $course->id, 'section' => 2]);
$instance = [];
$add = function (string $kind, string $name, array $settings) use ($make, $course, &$id, &$instance) {
    $instance[$name] = $make->create_module($kind, $settings + [
        'course' => $course->id, 'name' => $name, 'section' => 1, 'groupmode' => SEPARATEGROUPS,
    ]);
    $id[$name] = $instance[$name]->cmid;
};
$assignment = fn(string $name, array $settings = []) => $add('assign', $name, $settings + [
    'duedate' => $day(-5), 'submissiondrafts' => 1, 'assignsubmission_onlinetext_enabled' => 1,
    'attemptreopenmethod' => 'manual', 'maxattempts' => -1,
]);
$scale = $make->create_scale(['courseid' => $course->id, 'scale' => 'Poor,Fair,Good']);
$assignment('Essay', ['completion' => COMPLETION_TRACKING_MANUAL]);
$assignment('Dates');
$assignment('Team', ['teamsubmission' => 1, 'preventsubmissionnotingroup' => 1]);
$assignment('Everyone', ['teamsubmission' => 1, 'requireallteammemberssubmit' => 1]);
$assignment('Offline', ['assignsubmission_onlinetext_enabled' => 0]);
$assignment('Blind', ['blindmarking' => 1]);
$assignment('Workflow', ['markingworkflow' => 1]);
$assignment('Scale', ['grade' => -$scale->id]);
$assignment('Restricted', ['availability' => $onlyblue]);
$assignment('Locked', ['availability' => json_encode(['op' => '&', 'c' => [['type' => 'date', 'd' => '>=', 't' => $day(50)]], 'showc' => [true]])]);
$assignment('Hidden', ['visible' => 0, 'completion' => COMPLETION_TRACKING_MANUAL]);
$assignment('Secret', ['visible' => 0, 'duedate' => $day(2)]);
$assignment('Undated', ['duedate' => 0]);
$assignment('Future', ['duedate' => $day(6)]);
$assignment('Elsewhere', ['course' => $other->id, 'groupmode' => NOGROUPS]);
$quiz = ['grade' => 10, 'sumgrades' => 4, 'timeclose' => 0];
$add('quiz', 'Average', ['grademethod' => QUIZ_GRADEAVERAGE, 'timeclose' => $day(4)] + $quiz);
$add('quiz', 'First', ['grademethod' => QUIZ_ATTEMPTFIRST, 'marksimmediately' => 0, 'marksopen' => 0, 'marksclosed' => 0] + $quiz);
$add('quiz', 'BlueQuiz', ['section' => 2, 'timeclose' => $day(8)] + $quiz);
$add('quiz', 'Apart', ['course' => $other->id] + $quiz);
$assignment('Allocated', ['course' => $other->id, 'groupmode' => NOGROUPS, 'markingworkflow' => 1, 'markingallocation' => 1]);
$add('lesson', 'Lesson', ['deadline' => $day(11)]);
$DB->insert_record('lesson_overrides', ['lessonid' => $instance['Lesson']->id, 'userid' => $id['Ann'], 'deadline' => $day(12)]);
// Where Moodle has subsections, this page is for Blue because its subsection is.
$section = 2;
if (core_component::get_component_directory('mod_subsection')) {
    $add('subsection', 'Part', ['availability' => $onlyblue]);
    $section = $DB->get_field('course_sections', 'section', ['component' => 'mod_subsection', 'itemid' => $instance['Part']->id], MUST_EXIST);
}
$add('forum', 'Forum', ['duedate' => $day(9)]);
$add('page', 'Reading', ['completion' => COMPLETION_TRACKING_MANUAL]);
$add('page', 'BluePage', ['section' => $section, 'completion' => COMPLETION_TRACKING_MANUAL]);

$make->enrol_user($id['Teacher'], $course->id, 'editingteacher');
$make->enrol_user($id['Tutor'], $course->id, 'teacher');
foreach (['Ann', 'Bob', 'Cat', 'Dan', 'Eli', 'Fay', 'Gil', 'Hal', 'Sue'] as $name) {
    $make->enrol_user($id[$name], $course->id, 'student', 'manual', 0, $name == 'Eli' ? $day(-1) : 0, $name == 'Sue' ? ENROL_USER_SUSPENDED : null);
}
$DB->set_field('user', 'suspended', 1, ['id' => $id['Hal']]);
$make->enrol_user($id['Teacher'], $other->id, 'student');
foreach (['Red' => ['Ann', 'Bob', 'Sue', 'Tutor'], 'Blue' => ['Cat', 'Dan', 'Eli', 'Teacher'], 'Green' => ['Fay', 'Tutor']] as $group => $names) {
    foreach ($names as $name) {
        groups_add_member($id[$group], $id[$name]);
    }
}
$pair = $make->create_group(['courseid' => $other->id]);
foreach (['Aide' => 'teacher', 'Bob' => 'student', 'Dan' => 'student'] as $name => $role) {
    $make->enrol_user($id[$name], $other->id, $role);
}
groups_add_member($pair, $id['Aide']);
groups_add_member($pair, $id['Bob']);
$role = fn(string $name) => $DB->get_field('role', 'id', ['shortname' => $name], MUST_EXIST);
assign_capability('mod/assign:viewblinddetails', CAP_ALLOW, $role('editingteacher'), context_course::instance($course->id));
assign_capability('moodle/course:viewhiddenuserfields', CAP_PREVENT, $role('teacher'), context_course::instance($other->id));
assign_capability('moodle/grade:viewall', CAP_PREVENT, $role('teacher'), context_course::instance($other->id));
// Ann and Cat use the reports, which counts as a visit.
foreach (['Ann' => 0, 'Bob' => 20, 'Cat' => 0, 'Dan' => 30, 'Fay' => 10, 'Sue' => 40] as $name => $days) {
    $DB->insert_record('user_lastaccess', ['userid' => $id[$name], 'courseid' => $course->id, 'timeaccess' => $day(-$days)]);
}

// Work is written as Moodle stores it, so that it can have a past.
$submit = function (string $name, string $who, string $status = 'submitted', int $days = -7, int $attempt = 0) use ($DB, $day, &$id, &$instance) {
    $team = in_array($who, ['Red', 'Blue', 'Green']);
    $owner = ['assignment' => $instance[$name]->id, 'userid' => $team ? 0 : $id[$who], 'groupid' => $team ? $id[$who] : 0];
    $DB->set_field('assign_submission', 'latest', 0, $owner);
    $DB->insert_record('assign_submission', $owner + [
        'status' => $status, 'attemptnumber' => $attempt, 'latest' => 1, 'timecreated' => $day($days), 'timemodified' => $day($days),
    ]);
};
$grade = function (string $name, string $who, float $grade, bool $released = true) use ($DB, $day, $course, &$id, &$instance) {
    $DB->insert_record('assign_grades', [
        'assignment' => $instance[$name]->id, 'userid' => $id[$who], 'grader' => $id['Teacher'], 'grade' => $grade,
        'attemptnumber' => 0, 'timecreated' => $day(-4), 'timemodified' => $day(-4),
    ]);
    if ($released) {
        grade_update('mod/assign', $course->id, 'mod', 'assign', $instance[$name]->id, 0, ['userid' => $id[$who], 'rawgrade' => $grade]);
    }
};
$flag = function (string $name, string $who, array $flags) use ($DB, &$id, &$instance) {
    $DB->insert_record('assign_user_flags', ['assignment' => $instance[$name]->id, 'userid' => $id[$who]] + $flags);
};
$override = function (string $name, array $fields) use ($DB, &$instance) {
    $DB->insert_record('assign_overrides', ['assignid' => $instance[$name]->id] + $fields);
};

$submit('Essay', 'Ann');
$grade('Essay', 'Ann', 80);
$submit('Essay', 'Bob', 'draft');
$submit('Essay', 'Cat');
$grade('Essay', 'Cat', 30);
$submit('Essay', 'Cat', 'reopened', -3, 1);
$submit('Essay', 'Dan', 'submitted', -2);
$grade('Essay', 'Dan', 40);
$submit('Essay', 'Fay');
$grade('Essay', 'Fay', -1, false);
$submit('Essay', 'Gil', 'new');
$submit('Essay', 'Sue');
$grade('Essay', 'Eli', 5);

$override('Dates', ['groupid' => $id['Blue'], 'sortorder' => 1, 'duedate' => $day(3)]);
$override('Dates', ['userid' => $id['Dan'], 'duedate' => $day(-1)]);
$override('Dates', ['userid' => $id['Gil'], 'duedate' => 0]);
$flag('Dates', 'Ann', ['extensionduedate' => $day(1)]);
$flag('Dates', 'Bob', ['extensionduedate' => $day(-2)]);
$override('Future', ['groupid' => $id['Green'], 'sortorder' => 1, 'duedate' => $day(-1)]);
$override('Future', ['groupid' => $id['Blue'], 'sortorder' => 2, 'duedate' => $day(40)]);
$submit('Future', 'Ann');
$override('Undated', ['userid' => $id['Cat'], 'duedate' => $day(7)]);

$flag('Allocated', 'Dan', ['allocatedmarker' => $id['Aide']]);

$submit('Team', 'Red');
$submit('Team', 'Ann');
$grade('Team', 'Ann', 60);
$submit('Team', 'Blue', 'draft');
$submit('Everyone', 'Red', 'draft');
$submit('Everyone', 'Ann');
$grade('Offline', 'Ann', 70);
$submit('Blind', 'Ann');
foreach (['Ann' => 'readyforrelease', 'Bob' => 'released'] as $who => $state) {
    $submit('Workflow', $who);
    $grade('Workflow', $who, 20, $state == 'released');
    $flag('Workflow', $who, ['workflowstate' => $state]);
}
$submit('Scale', 'Ann');
$grade('Scale', 'Ann', 3);
$submit('Scale', 'Bob');
$grade('Scale', 'Bob', -1, false);
$submit('Restricted', 'Cat');
$grade('Restricted', 'Cat', 50);
$grade('Restricted', 'Dan', 0);

// Moodle itself works out each quiz grade from the attempts' marks.
$attempts = function (string $name, string $who, array $marks, string $state = 'finished') use ($DB, $day, &$id, &$instance) {
    foreach ($marks as $i => $mark) {
        $usage = $DB->insert_record('question_usages', [
            'contextid' => context_module::instance($id[$name])->id, 'component' => 'mod_quiz', 'preferredbehaviour' => 'deferredfeedback',
        ]);
        $DB->insert_record('quiz_attempts', [
            'quiz' => $instance[$name]->id, 'userid' => $id[$who], 'attempt' => $i + 1, 'uniqueid' => $usage, 'layout' => '', 'state' => $state,
            'timestart' => $day(-3), 'timefinish' => $state == 'finished' ? $day(-3) : 0, 'timemodified' => $day(-3), 'sumgrades' => $mark,
        ]);
    }
    \mod_quiz\quiz_settings::create($instance[$name]->id)->get_grade_calculator()->recompute_final_grade($id[$who]);
};
$attempts('Average', 'Ann', [2, 4]);
$attempts('Average', 'Bob', [1]);
$attempts('Average', 'Cat', [null]);
$attempts('Average', 'Dan', [null], 'inprogress');
$attempts('Average', 'Sue', [4]);
$attempts('First', 'Ann', [1, 4]);
$DB->insert_record('quiz_overrides', ['quiz' => $instance['Average']->id, 'groupid' => $id['Blue'], 'timeclose' => $day(10)]);
$DB->insert_record('quiz_overrides', ['quiz' => $instance['Average']->id, 'userid' => $id['Cat'], 'attempts' => 3]);

foreach ([['Reading', 'Ann', 1], ['Essay', 'Ann', 2], ['Essay', 'Cat', 3], ['BluePage', 'Cat', 1], ['Reading', 'Sue', 1], ['Reading', 'Bob', 0]] as [$name, $who, $state]) {
    $DB->insert_record('course_modules_completion', ['coursemoduleid' => $id[$name], 'userid' => $id[$who], 'completionstate' => $state, 'timemodified' => $now]);
}
$DB->insert_record('course_completion_criteria', ['course' => $course->id, 'criteriatype' => COMPLETION_CRITERIA_TYPE_SELF]);
$DB->delete_records('course_completions', ['course' => $course->id]);
$DB->insert_record('course_completions', ['course' => $course->id, 'userid' => $id['Ann'], 'timecompleted' => $day(-1)]);

$transaction->allow_commit();
rebuild_course_cache($course->id);
grade_regrade_final_grades($course->id);
grade_regrade_final_grades($other->id);
return array_map('intval', $id);
