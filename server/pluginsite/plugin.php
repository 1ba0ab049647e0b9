<?php
// Points local_mcpconnector at Bedel, or takes that back.
//
// What it did is recorded as JSON in Bedel's setting "plugin":
//   url       the panel's address
//   secret    a digest of the panel secret, which tells whether the settings are still Bedel's
//   settings  their values before the first connection
//   added     by service id: the functions that were put in
//   switched  by service id: the file switches that were turned on

const BEDEL_PLUGIN = 'local_mcpconnector';
const BEDEL_PLUGIN_SETTINGS = ['panel_url', 'mcp_url', 'license_key', 'panel_secret', 'license_status', 'license_checked_at', 'license_last_error'];

function bedel_plugin_record(): array {
    return json_decode(bedel::records()['plugin'] ?? '{}', true);
}

function bedel_plugin_remember(array $more) {
    set_config('plugin', json_encode(array_replace_recursive(bedel_plugin_record(), $more)), bedel::COMPONENT);
}

/** Loads the plugin's library, if the plugin is installed. */
function bedel_plugin_load(): bool {
    global $CFG;
    $directory = core_component::get_component_directory(BEDEL_PLUGIN);
    if (!$directory || !get_config(BEDEL_PLUGIN, 'version')) {
        return false;
    }
    require_once("$directory/lib.php");
    return true;
}

function bedel_plugin_is_ours(array $record): bool {
    return ($record['secret'] ?? '') === hash('sha256', (string) get_config(BEDEL_PLUGIN, 'panel_secret'));
}

function bedel_plugin_point(string $url, string $license, string $secret) {
    global $CFG;
    if (clean_param($url, PARAM_URL) !== $url) {
        throw new bedel_refusal("Moodle does not take $url for an address, and the plugin would fall back to its vendor's server: give `bedel serve` another --public-url");
    }
    $wanted = ['panel_url' => $url, 'mcp_url' => "$url/mcp", 'license_key' => $license, 'panel_secret' => $secret];
    $current = (array) get_config(BEDEL_PLUGIN);
    $changes = array_diff_assoc($wanted, $current);
    if ($forced = array_intersect_key($changes, $CFG->forced_plugin_settings[BEDEL_PLUGIN] ?? [])) {
        throw new bedel_refusal("config.php fixes the plugin's " . implode(' and ', array_keys($forced)) . ' in $CFG->forced_plugin_settings: remove that');
    }
    $record = bedel_plugin_record();
    $earlier = bedel_plugin_is_ours($record) ? [] : ['settings' => array_intersect_key($current + array_fill_keys(BEDEL_PLUGIN_SETTINGS, null), array_flip(BEDEL_PLUGIN_SETTINGS))];
    foreach ($changes as $name => $value) {
        $was = $current[$name] ?? '';
        $description = str_ends_with($name, '_url')
            ? "Set the plugin's $name to $value" . ($was === '' ? '' : " (now $was)")
            : ($was === '' ? 'Set' : 'Replace') . " the plugin's $name";
        bedel::step($description, function () use ($name, $value, $earlier, $url, $secret) {
            bedel_plugin_remember($earlier + ['url' => $url, 'secret' => hash('sha256', $secret)]);
            set_config($name, $value, BEDEL_PLUGIN);
            // The License page verifies again when it has no time of a last check.
            set_config('license_status', 'missing', BEDEL_PLUGIN);
            unset_config('license_checked_at', BEDEL_PLUGIN);
        });
    }
}

/** Adds the plugin's own functions, which its installer leaves out. The rest of the list is the administrator's. */
function bedel_plugin_complete(array $definition) {
    global $DB;
    $manager = new webservice();
    $service = $manager->get_external_service_by_shortname($definition['shortname']);
    if (!$service) {
        throw new bedel_refusal("the plugin's service {$definition['shortname']} is missing: open the plugin's License page, which makes it");
    }
    $own = bedel_existing(array_filter($definition['functions'], fn($name) => str_starts_with($name, BEDEL_PLUGIN . '_')));
    $held = $DB->get_fieldset_select('external_services_functions', 'functionname', 'externalserviceid = ?', [$service->id]);
    if ($lacking = array_unique(array_diff($own, $held))) {
        bedel::step('Add ' . bedel_count(count($lacking), 'function') . " of the plugin to its service $service->shortname", function () use ($service, $lacking) {
            bedel_add_functions($service->id, $lacking);
            bedel_plugin_remember(['added' => [$service->id => array_fill_keys($lacking, true)]]);
        });
    }
    if ($off = array_filter(['downloadfiles' => !$service->downloadfiles, 'uploadfiles' => !$service->uploadfiles])) {
        bedel::step("Allow file transfer in the service $service->shortname", function () use ($manager, $service, $off) {
            $manager->update_external_service((object) (['id' => $service->id] + array_map('intval', $off)));
            bedel_plugin_remember(['switched' => [$service->id => $off]]);
        });
    }
}

/** Asks Moodle's guard about one list at a time. The lists change only in this process's memory, and only meanwhile. */
function bedel_plugin_blocked(string $url, string $hosts, string $ports): bool {
    global $CFG;
    $kept = [$CFG->curlsecurityblockedhosts ?? '', $CFG->curlsecurityallowedport ?? ''];
    [$CFG->curlsecurityblockedhosts, $CFG->curlsecurityallowedport] = [$hosts, $ports];
    try {
        return (new \core\files\curl_security_helper())->url_is_blocked($url);
    } finally {
        [$CFG->curlsecurityblockedhosts, $CFG->curlsecurityallowedport] = $kept;
    }
}

function bedel_plugin_obstacles(string $url): array {
    global $CFG;
    $where = fn($setting) => isset($CFG->config_php_settings[$setting])
        ? "\$CFG->$setting in config.php"
        : "$setting (Site administration > Security > HTTP security)";
    $host = parse_url($url, PHP_URL_HOST);
    $hosts = $CFG->curlsecurityblockedhosts ?? '';
    $obstacles = [];
    if (bedel_plugin_blocked($url, $hosts, '')) {
        $entries = array_filter(array_map('trim', explode("\n", $hosts)), fn($entry) => bedel_plugin_blocked($url, $entry, ''));
        $obstacles[] = $where('curlsecurityblockedhosts') . (\core\ip_utils::is_ip_address(trim($host, '[]')) || gethostbynamel($host)
            ? " blocks $host through the entry " . implode(' and ', $entries)
            : " blocks $host, because that name has no IPv4 address on Moodle's host");
    }
    // The guard also refuses a malformed host, so the port is tried with a plain address. Nothing is sent to it.
    $port = parse_url($url, PHP_URL_PORT) ?: (str_starts_with($url, 'https:') ? 443 : 80);
    if (bedel_plugin_blocked("http://127.0.0.1:$port", '', $CFG->curlsecurityallowedport ?? '')) {
        $obstacles[] = $where('curlsecurityallowedport') . " does not list port $port";
    }
    return $obstacles;
}

/** Returns the ids of the keys that the plugin takes for live. */
function bedel_plugin_live_keys(): array {
    global $DB;
    return $DB->get_fieldset_select('local_mcpconnector_keys', 'panelkeyid', 'status <> ?', ['revoked']);
}

function bedel_plugin_notes(array $keys): array {
    $notes = [];
    if ($foreign = array_diff(bedel_plugin_live_keys(), $keys)) {
        $notes[] = 'The plugin lists ' . bedel_count(count($foreign), 'key') . " from another panel, which holds those users' Moodle tokens. " .
            'Revoking a key on the Keys page deletes its token: do that before you refresh the list, then assign the users again';
    }
    if (!get_config(BEDEL_PLUGIN, 'auto_email')) {
        $notes[] = "The plugin hands out keys only by email, and its automatic emails are off: turn them on in the plugin's Settings, or regenerate each key to send it";
    }
    return $notes;
}

function bedel_plugin_connect(array $input): array {
    if (!bedel_plugin_load()) {
        throw new bedel_refusal('local_mcpconnector is not installed on this site: install it first');
    }
    bedel_plugin_point($input['url'], $input['license'], $input['secret']);
    array_map('bedel_plugin_complete', local_mcpconnector_get_service_definitions());
    return ['steps' => bedel::$steps, 'obstacles' => bedel_plugin_obstacles($input['url']), 'notes' => bedel_plugin_notes($input['keys'])];
}

/** Returns why the licence could not be verified. A failure is not stored: it would stop a plugin that works. */
function bedel_plugin_verify(string $url): string {
    if (!bedel_plugin_load() || local_mcpconnector_api_base_url() !== $url) {
        return 'the plugin is not connected to it';
    }
    $result = local_mcpconnector_validate_license(local_mcpconnector_get_license_key());
    if ($result['status'] !== 'ok') {
        return $result['message'] ?: 'it gave no reason';
    }
    set_config('license_status', 'ok', BEDEL_PLUGIN);
    set_config('license_checked_at', time(), BEDEL_PLUGIN);
    unset_config('license_last_error', BEDEL_PLUGIN);
    return '';
}

function bedel_plugin_restore_settings(array $record) {
    $settings = $record['settings'];
    // An empty panel_url means the vendor's server.
    $description = "Put back the plugin's earlier licence and secret, and its panel {$settings['panel_url']}";
    if (trim($settings['panel_url'] ?? '') === '') {
        $settings = ['panel_url' => $record['url'], 'license_status' => 'missing'] + $settings;
        $description = "Take Bedel's licence and secret from the plugin. Its panel_url stays {$record['url']}: an empty one means the vendor's server";
    }
    bedel::step($description, function () use ($settings) {
        foreach ($settings as $name => $value) {
            set_config($name, $value, BEDEL_PLUGIN);
        }
    });
}

function bedel_plugin_disconnect(array $keys): array {
    $record = bedel_plugin_record();
    if (!$record || !bedel_plugin_load()) {
        return [];
    }
    if (bedel_plugin_is_ours($record)) {
        bedel_plugin_restore_settings($record);
    }
    if ($live = array_intersect(bedel_plugin_live_keys(), $keys)) {
        bedel::step('Revoke ' . bedel_count(count($live), 'key') . ' that the plugin made',
            fn() => array_map(fn($id) => local_mcpconnector_set_local_key_status($id, 'revoked'), $live));
    }
    $manager = new webservice();
    foreach ($record['added'] ?? [] as $id => $functions) {
        if ($service = $manager->get_external_service_by_id($id)) {
            bedel::step('Remove the ' . bedel_count(count($functions), 'function') . " that Bedel added to the service $service->shortname",
                fn() => array_map(fn($name) => $manager->remove_external_function_from_service($name, $id), array_keys($functions)));
        }
    }
    foreach ($record['switched'] ?? [] as $id => $switches) {
        if ($service = $manager->get_external_service_by_id($id)) {
            bedel::step("Turn file transfer back off in the service $service->shortname",
                fn() => $manager->update_external_service((object) (['id' => $id] + array_map(fn() => 0, $switches))));
        }
    }
    bedel::step("Delete Bedel's record of the plugin's connection", fn() => unset_config('plugin', bedel::COMPONENT));
    return bedel::$steps;
}

// The panel is not called under the lock or in a transaction.
if ($input['action'] === 'verify') {
    return ['result' => bedel_plugin_verify($input['url'])];
}
try {
    return bedel::run($input['apply'], fn() => $input['action'] === 'connect' ? bedel_plugin_connect($input) : bedel_plugin_disconnect($input['keys']));
} finally {
    // A page may have cached the settings in the middle of the transaction.
    cache::make('core', 'config')->delete_many([BEDEL_PLUGIN, bedel::COMPONENT]);
}
