<?php
// Reports on PHP's host. It changes nothing.

// A script that once ran as root leaves its directories near the top of these.
$unwritable = [];
foreach ([$CFG->dataroot, $CFG->cachedir, $CFG->localcachedir, $CFG->tempdir, "$CFG->dataroot/filedir", "$CFG->dataroot/lock"] as $top) {
    foreach ([$top, ...(glob("$top/*", GLOB_ONLYDIR) ?: [])] as $dir) {
        if (is_dir($dir) && !is_writable($dir) && basename($dir) !== 'lost+found') {
            $unwritable[$dir] = true;
        }
    }
}
$uid = function_exists('posix_geteuid') ? posix_geteuid() : fileowner($CFG->dataroot);

return [
    'version' => PHP_VERSION,
    'user' => (string) ((function_exists('posix_getpwuid') ? posix_getpwuid($uid) : [])['name'] ?? $uid),
    'dataroot' => $CFG->dataroot,
    'unwritable' => array_keys($unwritable),
    'prefix' => $CFG->prefix,
    'database' => $CFG->dbname,
    'schema' => (string) ($CFG->dboptions['dbschema'] ?? ''),
    'mysql' => $DB->get_dbfamily() === 'mysql',
    'tables' => array_values($DB->get_tables(false)),
    'modules' => $DB->get_fieldset_select('modules', 'name', '1 = 1'),
    'time' => time(),
];
