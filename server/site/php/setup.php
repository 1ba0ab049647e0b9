<?php
// Makes a site ready for Bedel. Each step is skipped where it is already done.

/** A step that sets a switch, and records its earlier value for uninstalling. */
function bedel_switch_step(string $description, string $switch, bool $on, ?string $setting = null) {
    global $CFG;
    if ($setting && array_key_exists($setting, $CFG->config_php_settings)) {
        throw new bedel_refusal("config.php fixes \$CFG->$setting, so Bedel cannot do this: $description. Change or remove that line");
    }
    bedel::step($description, function () use ($switch, $on) {
        $records = bedel::records();
        $switched = json_decode($records['switched'] ?? '{}', true) + [$switch => !$on];
        set_config('switched', json_encode($switched), bedel::COMPONENT);
        set_config('since', $records['since'] ?? time(), bedel::COMPONENT);
        bedel_switch($switch, $on);
    });
}

/** Turns on web services and REST, and keeps off whatever would come on with them. */
function bedel_set_up_switches() {
    global $CFG;
    $protocols = bedel_protocols();
    $enabled = (bool) bedel_setting('enablewebservices');
    $rest = in_array('rest', $protocols);
    if ($enabled && $rest) {
        return;
    }
    $mobile = bedel_mobile_service();
    // Over another protocol, the mobile service may be in use as it is.
    $closemobile = $mobile && $mobile->enabled && !($enabled && $protocols);
    $woken = array_diff_key(bedel_other_services(0), $closemobile ? [$mobile->id => true] : []);
    $effect = $woken ? ' (existing tokens of "' . implode('", "', $woken) . '" will work too)' : '';
    if (!$enabled) {
        bedel_switch_step("Turn on web services$effect", 'webservices', true, 'enablewebservices');
        $effect = '';
        foreach (array_diff($protocols, ['rest']) as $other) {
            bedel_switch_step("Turn off the $other protocol, which would come on with web services", "protocol:$other", false, 'webserviceprotocols');
        }
    }
    if (!$rest) {
        bedel_switch_step("Turn on the REST protocol$effect", 'protocol:rest', true, 'webserviceprotocols');
    }
    if ($closemobile) {
        bedel_switch_step("Disable the mobile app's service, which would come on with web services", 'mobileservice', false);
        if (bedel_setting('enablemobilewebservice') && !isset($CFG->config_php_settings['enablemobilewebservice'])) {
            bedel_switch_step('Clear "Enable web services for mobile devices" to match', 'mobilesetting', false);
        }
    }
}

/** Returns $name, numbered if something that is not Bedel's has taken it. */
function bedel_free_name(string $table, string $field, string $name, string $separator): string {
    global $DB;
    for ($free = $name, $n = 2; $DB->record_exists($table, [$field => $free]); $n++) {
        $free = "$name$separator$n";
    }
    return $free;
}

function bedel_set_up_service(array $wanted, ?stdClass $service) {
    $manager = new webservice();
    if ($service) {
        bedel_maintain_service($service, $wanted['functions']);
        if (!$service->downloadfiles || !$service->uploadfiles) {
            bedel::step("Allow file transfer in the service \"$service->name\"",
                fn() => $manager->update_external_service((object) ['id' => $service->id, 'downloadfiles' => 1, 'uploadfiles' => 1]));
        }
        return;
    }
    $name = bedel_free_name('external_services', 'name', "Bedel: {$wanted['role']}", ' ');
    $functions = bedel_existing($wanted['functions']);
    $description = "Create the service \"$name\" with " . bedel_count(count($functions), 'function') . ', for key holders only';
    bedel::step($description, function () use ($manager, $name, $functions, $wanted) {
        // With a short name, login/token.php would hand its tokens to their users.
        // With a component, the next upgrade would delete it.
        $id = $manager->add_external_service((object) [
            'name' => $name, 'enabled' => 1, 'restrictedusers' => 1, 'downloadfiles' => 1, 'uploadfiles' => 1,
        ]);
        bedel_add_functions($id, $functions);
        set_config($wanted['setting'], $id, bedel::COMPONENT);
    });
}

function bedel_create_role(string $name) {
    global $DB;
    $id = create_role($name, bedel_free_name('role', 'shortname', 'bedelkeyholder', ''),
        'Lets the holders of Bedel keys use the REST protocol. Bedel assigns and withdraws it.');
    set_role_contextlevels($id, [CONTEXT_SYSTEM]);
    assign_capability(bedel::CAPABILITY, CAP_ALLOW, $id, context_system::instance()->id);
    set_config('role', $id, bedel::COMPONENT);
    // If the role was deleted, the keys that exist need it back.
    foreach (bedel::services() as $service) {
        foreach ($DB->get_records('external_tokens', ['externalserviceid' => $service->id, 'creatorid' => bedel::creator()], '', 'id, userid') as $token) {
            bedel::assign((object) ['id' => $id], $token->userid, $service->id);
        }
    }
}

function bedel_set_up_role() {
    global $DB;
    $role = bedel::role();
    if (!$role) {
        $name = bedel_free_name('role', 'name', 'Bedel key holder', ' ');
        bedel::step("Create the system role \"$name\" with only " . bedel::CAPABILITY . ', for key holders only', fn() => bedel_create_role($name));
        return;
    }
    $system = context_system::instance()->id;
    $allowed = $DB->get_fieldset_select('role_capabilities', 'capability', 'roleid = ? AND contextid = ? AND permission = ?', [$role->id, $system, CAP_ALLOW]);
    if (!in_array(bedel::CAPABILITY, $allowed)) {
        bedel::step('Allow ' . bedel::CAPABILITY . " in the role \"$role->name\"",
            fn() => assign_capability(bedel::CAPABILITY, CAP_ALLOW, $role->id, $system, true));
    }
    foreach (array_diff($allowed, [bedel::CAPABILITY]) as $extra) {
        bedel::step("Remove $extra from the role \"$role->name\": every key holder has it site-wide", fn() => unassign_capability($extra, $role->id, $system));
    }
}

return bedel_steps($input['apply'], function () use ($input) {
    if (!get_capability_info(bedel::CAPABILITY)) {
        throw new bedel_refusal('this Moodle lacks its REST protocol: put the standard plugin webservice_rest back');
    }
    bedel_set_up_switches();
    $services = bedel::services();
    foreach ($input['services'] as $wanted) {
        bedel_set_up_service($wanted, $services[$wanted['setting']] ?? null);
    }
    bedel_set_up_role();
});
