<?php
// What the scripts that change a site have in common.
//
// Bedel's records are the settings of COMPONENT:
//   service_ROLE  the id of that role's service
//   role          the id of the role that holds CAPABILITY
//   switched      JSON: each switch that set-up changed, with its earlier value
//   since         when it did
//
// Its role assignments carry COMPONENT too. Their item is the service for which
// the user has minted tokens, or 0 for keys made from a given token.

require_once("$CFG->dirroot/webservice/lib.php");

/** Something that Bedel will not do, with a message for a person. */
final class bedel_refusal extends Exception {
}

final class bedel {
    const COMPONENT = 'local_bedel';
    const CAPABILITY = 'webservice/rest:use';
    const REPAIR = 'run `bedel serve --moodle DIR` once to set Moodle up';

    /** @var bool Whether steps are taken, and not only listed. */
    private static $apply;
    /** @var string[] */
    public static $steps = [];

    /** Runs $work. To apply it, takes a lock against other Bedels and a transaction. */
    public static function run(bool $apply, callable $work): array {
        global $DB;
        self::$apply = $apply;
        $lock = $apply ? \core\lock\lock_config::get_lock_factory(self::COMPONENT)->get_lock('change', 60, 300) : null;
        if ($lock === false) {
            return ['refusal' => 'another Bedel has been changing Moodle for a minute: try again'];
        }
        try {
            $transaction = $apply ? $DB->start_delegated_transaction() : null;
            $result = $work();
            $transaction?->allow_commit();
            return ['result' => $result];
        } catch (Throwable $e) {
            $DB->force_transaction_rollback();
            if ($apply) {
                self::forget_settings();
            }
            return $e instanceof bedel_refusal ? ['refusal' => $e->getMessage()] : throw $e;
        } finally {
            $lock?->release();
        }
    }

    /** Drops cached settings, which may have been read in the middle of the transaction. */
    public static function forget_settings() {
        cache::make('core', 'config')->delete_many(['core', self::COMPONENT]);
    }

    public static function step(string $description, callable $change) {
        self::$steps[] = $description;
        if (self::$apply) {
            $change();
        }
    }

    /** Reads past Moodle's cache, which another Bedel may have just outdated. */
    public static function records(): array {
        global $DB;
        return $DB->get_records_menu('config_plugins', ['plugin' => self::COMPONENT], '', 'name, value');
    }

    /** Returns Bedel's services that still exist, by the name of their setting. */
    public static function services(): array {
        $services = [];
        foreach (self::records() as $name => $id) {
            if (str_starts_with($name, 'service_')) {
                $services[$name] = (new webservice())->get_external_service_by_id($id);
            }
        }
        return array_filter($services);
    }

    public static function role(): ?stdClass {
        global $DB;
        return $DB->get_record('role', ['id' => self::records()['role'] ?? 0]) ?: null;
    }

    /**
     * Returns the creator of minted tokens. Moodle lets a token's creator see or
     * reset it, so that must be nobody who can sign in and manage tokens, now or
     * later: the guest, whom Moodle denies every capability that writes.
     */
    public static function creator(): int {
        global $CFG;
        return (int) $CFG->siteguest;
    }

    public static function assign(stdClass $role, int $userid, int $serviceid) {
        role_assign($role->id, $userid, context_system::instance()->id, self::COMPONENT, $serviceid);
    }

    /** Returns the role assignments whose minted tokens are all gone. */
    public static function leftovers(): array {
        global $DB;
        return $DB->get_records_sql('SELECT a.* FROM {role_assignments} a WHERE a.component = ? AND a.itemid > 0 AND NOT EXISTS (
            SELECT 1 FROM {external_tokens} t WHERE t.userid = a.userid AND t.externalserviceid = a.itemid AND t.creatorid = ?)',
            [self::COMPONENT, self::creator()]);
    }

    /**
     * Deletes the tokens that a user made on one of Bedel's services. Moodle's
     * "Security keys" page makes one for a manager who is authorised there and
     * has none, and it would get round every limit of their keys.
     */
    public static function delete_self_made(int $userid, int $serviceid) {
        global $DB;
        if (!is_siteadmin($userid)) {
            $DB->delete_records('external_tokens', ['userid' => $userid, 'creatorid' => $userid, 'externalserviceid' => $serviceid]);
        }
    }

    /** Withdraws what those tokens needed, unless an administrator has made the user another. */
    public static function withdraw(array $leftovers) {
        global $DB;
        foreach ($leftovers as $left) {
            self::delete_self_made($left->userid, $left->itemid);
            if (!$DB->record_exists('external_tokens', ['userid' => $left->userid, 'externalserviceid' => $left->itemid])) {
                (new webservice())->remove_ws_authorised_user((object) ['id' => $left->userid], $left->itemid);
            }
            role_unassign($left->roleid, $left->userid, $left->contextid, self::COMPONENT, $left->itemid);
        }
    }
}
