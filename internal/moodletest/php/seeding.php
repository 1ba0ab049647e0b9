<?php
// What the seeding scripts share.

global $CFG;
require_once("$CFG->libdir/testing/generator/lib.php");
require_once("$CFG->libdir/testing/classes/util.php");
require_once("$CFG->libdir/gradelib.php");
require_once("$CFG->dirroot/course/lib.php");

$CFG->noemailever = true;
raise_memory_limit(MEMORY_HUGE);
core_php_time_limit::raise();

/** Makes $user the one who acts from here on. */
function fixture_act_as(stdClass $user): void {
    \core\session\manager::set_user($user);
}

/**
 * Runs $seed as the administrator, all or nothing, so that an interrupted run
 * leaves no half-made course to be mistaken for a whole one.
 */
function fixture_seed(callable $seed): void {
    global $DB;
    fixture_act_as(get_admin());
    $transaction = $DB->start_delegated_transaction();
    try {
        $seed(testing_util::get_data_generator());
        $transaction->allow_commit();
    } catch (Throwable $e) {
        $DB->force_transaction_rollback();
        purge_all_caches();
        throw new Exception($e->getMessage() . ' ' . ($e->debuginfo ?? '') . "\n" . format_backtrace($e->getTrace(), true));
    }
}

/**
 * Adds those of $people (username => profile fields) that the site lacks, and
 * returns username => id for all. They share one password hash: making one
 * takes longer than making a thousand users.
 */
function fixture_users(array $people, string $password): array {
    global $CFG, $DB;
    $missing = array_diff_key($people, $DB->get_records_menu('user', ['deleted' => 0], '', 'username, id'));
    $common = [
        'auth' => 'manual', 'confirmed' => 1, 'mnethostid' => $CFG->mnet_localhost_id, 'lang' => 'en',
        'password' => hash_internal_user_password($password),
        'timecreated' => time() - 90 * DAYSECS, 'timemodified' => time() - 90 * DAYSECS,
        'firstnamephonetic' => '', 'lastnamephonetic' => '', 'middlename' => '', 'alternatename' => '',
    ];
    $rows = [];
    foreach ($missing as $username => $profile) {
        $rows[] = ['username' => $username] + $profile + $common;
    }
    $DB->insert_records('user', $rows);
    context_helper::create_instances(CONTEXT_USER);
    $ids = $DB->get_records_menu('user', ['deleted' => 0], 'id', 'username, id');
    return array_map('intval', array_intersect_key($ids, $people));
}
