<?php
// Reports what Bedel cannot learn from the database. It changes nothing.

/**
 * Returns a limit as the web server's PHP has it. Debian and its kin keep that
 * PHP's settings beside the command line's; elsewhere the two share a php.ini.
 */
function bedel_web_limit(string $name, string $default): int {
    $cli = dirname((string) php_ini_loaded_file());
    $values = [];
    foreach (basename($cli) === 'cli' ? ['fpm', 'apache2', 'cgi'] : [] as $server) {
        $dir = dirname($cli) . "/$server";
        if (@is_readable("$dir/php.ini")) {
            $value = $default;
            foreach (["$dir/php.ini", ...(glob("$dir/conf.d/*.ini") ?: [])] as $file) {
                $value = @parse_ini_file($file)[$name] ?? $value;
            }
            $values[] = $value;
        }
    }
    // Of several servers, the one that was set up for Moodle has the higher limit.
    return max(array_map(fn($value) => (int) get_real_size($value) ?: PHP_INT_MAX, $values ?: [ini_get($name)]));
}

$database = [
    'family' => $DB->get_dbfamily(),
    'dbhandlesoptions' => !empty($CFG->dboptions['dbhandlesoptions']),
    'mysqlsocket' => (string) ini_get('mysqli.default_socket'),
    'mysqlport' => (string) (ini_get('mysqli.default_port') ?: ''),
];
foreach (['dbhost', 'dbname', 'dbuser', 'dbpass', 'prefix'] as $name) {
    $database[$name] = (string) ($CFG->$name ?? '');
}
foreach (['dbsocket', 'dbport', 'dbschema', 'ssl'] as $name) {
    $database[$name] = empty($CFG->dboptions[$name]) ? '' : (string) $CFG->dboptions[$name];
}

return [
    'wwwroot' => $CFG->wwwroot,
    'database' => $database,
    // Moodle demands 5000, so a lower value is raised somewhere out of sight.
    'maxinputvars' => min(max(5000, bedel_web_limit('max_input_vars', '1000')), 2 ** 31 - 1),
    'maxpostbytes' => bedel_web_limit('post_max_size', '8M'),
    'reverseproxy' => !empty($CFG->reverseproxy),
    'sslproxy' => !empty($CFG->sslproxy),
    'guest' => (int) $CFG->siteguest,
    'forced' => (object) array_map('strval', array_intersect_key($CFG->config_php_settings, array_flip($input['settings']))),
    'phptimezone' => core_date::get_default_php_timezone(),
    'climaintenance' => CLI_MAINTENANCE,
    'upgradedue' => moodle_needs_upgrading(),
];
