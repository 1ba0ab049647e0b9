<?php
// The steps that set-up, upkeep and uninstalling share.

function bedel_count(int $n, string $noun): string {
    return "$n $noun" . ($n === 1 ? '' : 's');
}

/** Runs $steps, and answers with their descriptions. */
function bedel_steps(bool $apply, callable $steps): array {
    $answer = bedel::run($apply, function () use ($steps) {
        $steps();
        return bedel::$steps;
    });
    if ($apply && bedel::$steps) {
        bedel::forget_settings();
    }
    return $answer;
}

/** Reads a site setting past the cache. */
function bedel_setting(string $name): string {
    global $CFG, $DB;
    return (string) ($CFG->config_php_settings[$name] ?? $DB->get_field('config', 'value', ['name' => $name]));
}

function bedel_set(string $name, string $value) {
    add_to_config_log($name, bedel_setting($name), $value, null);
    set_config($name, $value);
}

function bedel_protocols(): array {
    return array_values(array_filter(explode(',', bedel_setting('webserviceprotocols'))));
}

function bedel_mobile_service(): ?stdClass {
    return (new webservice())->get_external_service_by_shortname(MOODLE_OFFICIAL_MOBILE_SERVICE) ?: null;
}

/** Sets a switch: "webservices", "mobileservice", "mobilesetting" or "protocol:NAME". */
function bedel_switch(string $switch, bool $on) {
    if ($switch === 'webservices') {
        bedel_set('enablewebservices', $on ? '1' : '0');
    } else if ($switch === 'mobilesetting') {
        bedel_set('enablemobilewebservice', $on ? '1' : '0');
    } else if ($switch === 'mobileservice') {
        (new webservice())->update_external_service((object) ['id' => bedel_mobile_service()->id, 'enabled' => (int) $on]);
    } else {
        $protocol = explode(':', $switch)[1];
        $others = array_diff(bedel_protocols(), [$protocol]);
        bedel_set('webserviceprotocols', implode(',', $on ? [...$others, $protocol] : $others));
    }
    core_plugin_manager::reset_caches();
}

/** Returns the names of the enabled services, other than Bedel's, with tokens made since then. */
function bedel_other_services(int $since): array {
    global $DB;
    $names = $DB->get_records_sql_menu('SELECT s.id, s.name FROM {external_services} s WHERE s.enabled = 1 AND EXISTS (
        SELECT 1 FROM {external_tokens} t WHERE t.externalserviceid = s.id AND t.timecreated >= ?) ORDER BY s.id', [$since]);
    return array_diff_key($names, array_column(bedel::services(), null, 'id'));
}

/** Leaves out functions that a catalogue has and the site has not. */
function bedel_existing(array $functions): array {
    global $DB;
    static $all;
    $all ??= $DB->get_fieldset_select('external_functions', 'name', '');
    return array_intersect($functions, $all);
}

function bedel_add_functions(int $serviceid, array $functions) {
    global $DB;
    $DB->insert_records('external_services_functions',
        array_map(fn($name) => ['externalserviceid' => $serviceid, 'functionname' => $name], $functions));
}

/** Keeps an existing service closed to outsiders, and its functions as wanted. */
function bedel_maintain_service(stdClass $service, array $functions) {
    global $DB;
    $manager = new webservice();
    // Saving Moodle's form for a service leaves an empty short name, which can be asked for like any other.
    if (!$service->restrictedusers || $service->shortname !== null) {
        bedel::step("Limit the service \"$service->name\" to authorised users, with no short name: Moodle would hand out its tokens",
            fn() => $manager->update_external_service((object) ['id' => $service->id, 'restrictedusers' => 1, 'shortname' => null]));
    }
    $held = $DB->get_fieldset_select('external_services_functions', 'functionname', 'externalserviceid = ?', [$service->id]);
    $wanted = bedel_existing($functions);
    if ($lacking = array_diff($wanted, $held)) {
        bedel::step('Add ' . bedel_count(count($lacking), 'function') . " to the service \"$service->name\"",
            fn() => bedel_add_functions($service->id, $lacking));
    }
    if ($extra = array_diff($held, $wanted)) {
        bedel::step('Remove ' . bedel_count(count($extra), 'function') . " from the service \"$service->name\"",
            fn() => array_map(fn($name) => $manager->remove_external_function_from_service($name, $service->id), $extra));
    }
}
