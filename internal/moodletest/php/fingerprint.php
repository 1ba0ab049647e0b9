<?php
// Returns a checksum for each table that has rows of the course $input['course'].

/** Records of visits, not data of the course. */
const VISIT_TABLES = ['logstore_standard_log', 'user_lastaccess', 'block_recentlyaccesseditems'];

/** Column => the table that it refers to wherever it stands. */
const USUAL_LINKS = [
    'course' => 'course', 'courseid' => 'course', 'contextid' => 'context', 'parentcontextid' => 'context', 'usingcontextid' => 'context',
    'cmid' => 'course_modules', 'coursemoduleid' => 'course_modules', 'groupid' => 'groups', 'assignment' => 'assign',
];

/** The links that neither Moodle's schema nor a column's name reveals. */
const OTHER_LINKS = [
    'forum_posts' => ['discussion' => 'forum_discussions'],
    'wiki_versions' => ['pageid' => 'wiki_pages'],
    'wiki_locks' => ['pageid' => 'wiki_pages'],
    'glossary_entries_categories' => ['entryid' => 'glossary_entries'],
    'feedback_value' => ['item' => 'feedback_item'],
    'feedback_valuetmp' => ['item' => 'feedback_item'],
    'xapi_states' => ['itemid' => 'context'],
];

/** Table => column => the table that it refers to. */
function fingerprint_links(): array {
    global $DB;
    $links = OTHER_LINKS;
    $modules = core_component::get_plugin_list('mod');
    foreach ($DB->get_manager()->get_install_xml_schema()->getTables() as $table) {
        $name = $table->getName();
        $module = explode('_', $name)[0];
        $byname = USUAL_LINKS + (isset($modules[$module]) ? [$module => $module, "{$module}id" => $module] : []);
        foreach ($table->getFields() as $field) {
            if ($field->getType() == XMLDB_TYPE_INTEGER && isset($byname[$field->getName()])) {
                $links[$name][$field->getName()] = $byname[$field->getName()];
            }
        }
        foreach ($table->getKeys() as $key) {
            if ($key->getRefFields() === ['id']) {
                $links[$name][$key->getFields()[0]] ??= $key->getRefTable();
            }
        }
    }
    return $links;
}

global $CFG, $DB;
$context = $DB->get_record('context', ['contextlevel' => CONTEXT_COURSE, 'instanceid' => $input['course']]);
$fresh = [
    'course' => $DB->get_records('course', ['id' => $input['course']]),
    'context' => $context ? [$context->id => $context] + $DB->get_records_select('context', 'path LIKE ?', ["$context->path/%"]) : [],
];
$owned = $fresh;
// Reading the schema takes most of the time, and it changes only with the code.
$cache = make_localcache_directory('bedel_fixtures') . '/links-' . md5($CFG->allversionshash . serialize([USUAL_LINKS, OTHER_LINKS]));
if (!file_exists($cache)) {
    file_put_contents($cache, json_encode(fingerprint_links()));
}
$links = array_diff_key(json_decode(file_get_contents($cache), true), array_flip(VISIT_TABLES));
while ($parents = array_filter($fresh)) {
    $fresh = [];
    foreach ($links as $table => $columns) {
        foreach ($columns as $column => $parent) {
            if (isset($parents[$parent])) {
                $rows = array_diff_key($DB->get_records_list($table, $column, array_keys($parents[$parent])), $owned[$table] ?? []);
                $fresh[$table] = ($fresh[$table] ?? []) + $rows;
                $owned[$table] = ($owned[$table] ?? []) + $rows;
            }
        }
    }
    // A question is the one thing that its owner refers to, not the other way round.
    $questions = $DB->get_records_list('question', 'id', array_column($fresh['question_versions'] ?? [], 'questionid'));
    $fresh['question'] = ($fresh['question'] ?? []) + $questions;
    $owned['question'] = ($owned['question'] ?? []) + $questions;
}
$sums = [];
foreach (array_filter($owned) as $table => $rows) {
    ksort($rows);
    $sums[$table] = checksum_rows($table, $rows);
}
return (object) $sums;
