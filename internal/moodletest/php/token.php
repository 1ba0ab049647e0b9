<?php
// Returns a token for $input['username'] on a service that holds every function.

global $CFG, $DB;
require_once("$CFG->dirroot/webservice/lib.php");

\core\session\manager::set_user(get_admin());
$system = context_system::instance();
$user = $DB->get_record('user', ['username' => $input['username'], 'deleted' => 0], '*', MUST_EXIST);

set_config('enablewebservices', 1);
$protocols = array_filter(explode(',', $CFG->webserviceprotocols ?? ''));
set_config('webserviceprotocols', implode(',', array_unique([...$protocols, 'rest'])));

$roleid = $DB->get_field('role', 'id', ['shortname' => 'passthrough']);
if (!$roleid) {
    $roleid = create_role('Pass-through tests', 'passthrough', '');
    set_role_contextlevels($roleid, [CONTEXT_SYSTEM]);
    assign_capability('webservice/rest:use', CAP_ALLOW, $roleid, $system->id);
}
role_assign($roleid, $user->id, $system->id);

$name = 'Pass-through tests';
$serviceid = $DB->get_field('external_services', 'id', ['name' => $name])
    ?: (new webservice())->add_external_service((object) [
        'name' => $name, 'enabled' => 1, 'restrictedusers' => 0, 'downloadfiles' => 1, 'uploadfiles' => 1,
    ]);
$missing = array_diff(
    $DB->get_fieldset_select('external_functions', 'name', '1 = 1'),
    $DB->get_fieldset_select('external_services_functions', 'functionname', 'externalserviceid = ?', [$serviceid])
);
$DB->insert_records(
    'external_services_functions',
    array_map(fn($function) => ['externalserviceid' => $serviceid, 'functionname' => $function], $missing)
);

return $DB->get_field('external_tokens', 'token', ['externalserviceid' => $serviceid, 'userid' => $user->id], IGNORE_MULTIPLE)
    ?: \core_external\util::generate_token(
        EXTERNAL_TOKEN_PERMANENT,
        $DB->get_record('external_services', ['id' => $serviceid]),
        $user->id,
        $system
    );
