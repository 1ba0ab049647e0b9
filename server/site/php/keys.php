<?php
// Gives and takes what one key needs.

function bedel_key_role(int $userid): stdClass {
    global $DB;
    if (!$DB->record_exists('user', ['id' => $userid, 'deleted' => 0]) || isguestuser($userid)) {
        throw new bedel_refusal("Moodle has no user $userid who could hold a key");
    }
    return bedel::role() ?? throw new bedel_refusal("this Moodle lacks Bedel's role for key holders: " . bedel::REPAIR);
}

function bedel_mint(int $userid, int $serviceid, string $name): array {
    global $DB;
    $service = array_column(bedel::services(), null, 'id')[$serviceid]
        ?? throw new bedel_refusal("service $serviceid is not one of Bedel's: " . bedel::REPAIR);
    $role = bedel_key_role($userid);
    if (!$service->enabled) {
        throw new bedel_refusal("the Moodle service \"$service->name\" is disabled: enable it under External services");
    }
    if (!$service->restrictedusers || $service->shortname !== null) {
        throw new bedel_refusal("the Moodle service \"$service->name\" was opened up, and would hand out its tokens: " . bedel::REPAIR);
    }
    $manager = new webservice();
    $authorisation = ['externalserviceid' => $serviceid, 'userid' => $userid];
    if (!$DB->record_exists('external_services_users', $authorisation)) {
        $manager->add_ws_authorised_user((object) $authorisation);
    }
    bedel::assign($role, $userid, $serviceid);
    bedel::delete_self_made($userid, $serviceid);

    // Moodle's pages show a token's name unescaped.
    $name = core_text::substr(preg_replace('/[<>\p{Cc}]/u', ' ', $name), 0, 255);
    $made = \core_external\util::generate_token(EXTERNAL_TOKEN_PERMANENT, $service, $userid, context_system::instance(), 0, '', $name);
    // Moodle derives its secret from the clock, and the private token buys a browser login.
    $token = ['id' => (int) $manager->get_user_ws_token($made)->id, 'token' => bin2hex(random_bytes(16))];
    $DB->update_record('external_tokens', $token + ['creatorid' => bedel::creator(), 'privatetoken' => null]);
    return ['id' => $token['id'], 'secret' => $token['token']];
}

function bedel_delete(int $tokenid, string $secret) {
    $manager = new webservice();
    $token = $manager->get_token_by_id($tokenid);
    // After a restore from a backup, the id may be another token's.
    if ($token && $token->creatorid == bedel::creator() && hash_equals($token->token, $secret)) {
        $manager->delete_user_ws_token($tokenid);
    }
    bedel::withdraw(bedel::leftovers());
}

function bedel_withdraw_rest(int $userid) {
    if ($role = bedel::role()) {
        role_unassign($role->id, $userid, context_system::instance()->id, bedel::COMPONENT, 0);
    }
}

return bedel::run(true, fn() => match ($input['action']) {
    'mint' => bedel_mint($input['userid'], $input['serviceid'], $input['name']),
    'delete' => bedel_delete($input['tokenid'], $input['secret']),
    'grant' => bedel::assign(bedel_key_role($input['userid']), $input['userid'], 0),
    'withdraw' => bedel_withdraw_rest($input['userid']),
});
