<?php
// Returns a checksum for each table. The database does the reading.

global $DB;
$prefix = $DB->get_prefix();
$whole = array_diff($DB->get_tables(false), array_keys(VOLATILE_COLUMNS), ['user_preferences']);
$sums = [];
switch ($DB->get_dbfamily()) {
    case 'mysql':
        $names = implode(', ', array_map(fn($table) => '{' . $table . '}', $whole));
        foreach ($DB->get_records_sql_menu("CHECKSUM TABLE $names") as $name => $sum) {
            $sums[substr(explode('.', $name)[1], strlen($prefix))] = (string) $sum;
        }
        break;
    case 'postgres':
        $select = fn($table) => "SELECT '$table' AS name, COALESCE(SUM(hashtextextended(CAST(t AS text), 0)), 0) AS sum FROM {{$table}} t";
        // Planning time grows faster than the number of tables in a statement.
        foreach (array_chunk($whole, 25) as $tables) {
            $sums += $DB->get_records_sql_menu(implode(' UNION ALL ', array_map($select, $tables)));
        }
        break;
    default:
        throw new Exception('snapshots need MariaDB, MySQL or PostgreSQL');
}
foreach (VOLATILE_COLUMNS as $table => $columns) {
    $rows = $DB->get_records($table, null, 'id');
    $sums[$table] = checksum_rows($table, $rows);
    foreach ($columns as $column) {
        $sums["$table.$column"] = md5(serialize(array_column($rows, $column)));
    }
}
// Moodle keeps two notes on a user's logins among their preferences.
$preferences = $DB->get_records('user_preferences', null, 'id');
$logins = array_filter($preferences, fn($row) => in_array($row->name, ['last_time_enrolments_synced', 'login_failed_count_since_success']));
$sums['user_preferences'] = checksum_rows('user_preferences', array_diff_key($preferences, $logins));
$sums['user_preferences.logins'] = checksum_rows('user_preferences', $logins);
return $sums;
