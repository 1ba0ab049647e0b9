<?php
// Takes out what setup.php and keys.php put in.

/** Puts the switches back, unless something else has come to need them. */
function bedel_restore_switches(array $switched, int $since) {
    $users = bedel_other_services($since);
    $mobile = bedel_mobile_service();
    if ($mobile?->enabled && $mobile->timemodified >= $since) {
        $users[$mobile->id] = $mobile->name;
    }
    if ($users) {
        bedel::$steps[] = 'Leave web services and REST on: "' . implode('", "', $users) . '" came into use after set-up';
        return;
    }
    foreach ($switched as $switch => $was) {
        $what = match ($switch) {
            'webservices' => 'web services',
            'mobileservice' => "the mobile app's service (unusable, as it was)",
            'mobilesetting' => '"Enable web services for mobile devices"',
            'protocol:rest' => 'the REST protocol',
            default => 'the ' . explode(':', $switch)[1] . ' protocol',
        };
        bedel::step(($was ? 'Turn back on ' : 'Turn off ') . $what, fn() => bedel_switch($switch, $was));
    }
}

return bedel_steps($input['apply'], function () use ($DB) {
    $records = bedel::records();
    if (isset($records['switched'])) {
        bedel_restore_switches(json_decode($records['switched'], true), (int) $records['since']);
    }
    foreach (bedel::services() as $service) {
        $tokens = bedel_count($DB->count_records('external_tokens', ['externalserviceid' => $service->id]), 'token');
        bedel::step("Delete the service \"$service->name\" and its $tokens", fn() => (new webservice())->delete_service($service->id));
    }
    if ($role = bedel::role()) {
        $holders = bedel_count($DB->count_records_select('role_assignments', 'roleid = ?', [$role->id], 'COUNT(DISTINCT userid)'), 'user');
        bedel::step("Delete the role \"$role->name\", held by $holders", fn() => delete_role($role->id));
    }
    if ($records) {
        bedel::step("Delete Bedel's record of its set-up", fn() => unset_all_config_for_plugin(bedel::COMPONENT));
    }
});
