<?php
// Seeds a new course whose gradebook has every feature that changes how Moodle
// reports a grade, and returns its ids.

global $CFG, $DB;
require_once("$CFG->libdir/testing/generator/lib.php");
require_once("$CFG->libdir/testing/classes/util.php");
require_once("$CFG->libdir/gradelib.php");
require_once("$CFG->dirroot/group/lib.php");
\core\session\manager::set_user(get_admin());
$make = testing_util::get_data_generator();

// A language whose only difference is a decimal comma.
make_writable_directory("$CFG->dataroot/lang/zz");
file_put_contents("$CFG->dataroot/lang/zz/langconfig.php", '<?php $string["decsep"] = ","; $string["thislanguage"] = "Comma";');
get_string_manager()->reset_caches();

$user = function (string $name, array $more = []) use ($DB, $make) {
    return (int) ($DB->get_field('user', 'id', ['username' => "fast$name"])
        ?: $make->create_user($more + ['username' => "fast$name", 'firstname' => 'Sam', 'lastname' => $name, 'email' => "fast$name@example.edu"])->id);
};
$course = $make->create_course(['shortname' => uniqid('fast'), 'fullname' => 'Gradebook']);
$context = context_course::instance($course->id);
$ids = ['course' => (int) $course->id];

// The limited teacher may not see hidden grades, which changes the bounds that Moodle reports.
$limited = $DB->get_field('role', 'id', ['shortname' => 'fastlimited']) ?: $make->create_role(['shortname' => 'fastlimited', 'archetype' => 'teacher']);
assign_capability('moodle/grade:viewhidden', CAP_PROHIBIT, $limited, $context->id, true);
foreach (['editor' => 'editingteacher', 'comma' => 'editingteacher', 'assistant' => 'teacher', 'manager' => 'manager', 'limited' => $limited] as $name => $role) {
    $make->enrol_user($ids[$name] = $user($name, $name === 'comma' ? ['lang' => 'zz'] : []), $course->id, $role);
}
$make->enrol_user($user('outsider'), $make->create_course(['shortname' => uniqid('fastother')])->id, 'editingteacher');

$assign = $make->create_module('assign', ['course' => $course, 'name' => 'Essay', 'grade' => 80]);
$category = $make->create_grade_category(['courseid' => $course->id, 'fullname' => 'Tests', 'aggregation' => GRADE_AGGREGATE_MEAN, 'droplow' => 1]);
$scale = $make->create_scale(['courseid' => $course->id, 'scale' => 'Poor, Fair,Good ,Très bien']);
$items = ['essay' => grade_item::fetch(['courseid' => $course->id, 'itemmodule' => 'assign', 'iteminstance' => $assign->id])];
foreach ([
    'first' => ['categoryid' => $category->id, 'grademax' => 30, 'display' => GRADE_DISPLAY_TYPE_LETTER],
    'second' => ['categoryid' => $category->id, 'grademax' => 30, 'display' => GRADE_DISPLAY_TYPE_PERCENTAGE_REAL, 'decimals' => 1],
    'oral' => ['gradetype' => GRADE_TYPE_SCALE, 'scaleid' => $scale->id],
    'bonus' => ['grademin' => -5, 'gradepass' => -5, 'grademax' => 5, 'decimals' => 0],
    'remarks' => ['gradetype' => GRADE_TYPE_TEXT],
] as $name => $settings) {
    $items[$name] = grade_item::fetch(['id' => $make->create_grade_item($settings + ['courseid' => $course->id, 'itemname' => $name])->id]);
}
grade_regrade_final_grades($course->id);

// Student 1 has no grades, 2 only the essay, 3 an excluded essay, 4 an overridden
// one, 5 a locked one, 6 a suspended enrolment and 7 a suspended account.
// Students 1-5 are in group a, 5-9 in b, 10-12 in c, and the rest in none.
foreach (['a', 'b', 'c'] as $name) {
    $ids[$name] = (int) $make->create_group(['courseid' => $course->id, 'name' => $name])->id;
}
groups_add_member($ids['a'], $ids['assistant']);
groups_add_member($ids['b'], $ids['assistant']);
for ($n = 1; $n <= 15; $n++) {
    $id = $ids["s$n"] = $user("s$n", ['suspended' => (int) ($n === 7)]);
    $make->enrol_user($id, $course->id, 'student', 'manual', 0, 0, $n === 6 ? ENROL_USER_SUSPENDED : ENROL_USER_ACTIVE);
    foreach (['a' => $n <= 5, 'b' => $n >= 5 && $n <= 9, 'c' => $n >= 10 && $n <= 12] as $name => $member) {
        $member && groups_add_member($ids[$name], $id);
    }
    if ($n > 1) {
        $items['essay']->update_raw_grade($id, 5 * $n + 0.005, 'mod/assign', 'Well argued');
    }
    if ($n > 2) {
        $items['first']->update_final_grade($id, 12.9 + $n);
        $items['second']->update_final_grade($id, 30 - 1.25 * $n);
        $items['oral']->update_final_grade($id, 1 + $n % 4);
        $items['bonus']->update_final_grade($id, $n % 3 ? $n * 0.5 - 4.5 : null);
        $items['remarks']->update_final_grade($id, false, null, 'Present');
    }
}
$items['essay']->get_grade($ids['s3'])->set_excluded(true);
$items['essay']->update_final_grade($ids['s4'], 77);
grade_force_full_regrading($course->id);
grade_regrade_final_grades($course->id);
grade_item::fetch(['id' => $items['essay']->id])->get_grade($ids['s5'])->set_locked(true);
return $ids + array_map(fn($item) => (int) $item->id, $items) + ['category' => (int) $category->id, 'context' => (int) $context->id];
