<?php
// What snapshots and fingerprints share.

/** Table => the columns that Moodle touches without anything being edited. */
const VOLATILE_COLUMNS = [
    'user' => ['firstaccess', 'lastaccess', 'lastip'],
    'course' => ['cacherev'],
    'external_tokens' => ['lastaccess'],
];

/** A checksum of rows, in their order, without the table's volatile columns. */
function checksum_rows(string $table, iterable $rows): string {
    $volatile = array_flip(VOLATILE_COLUMNS[$table] ?? []);
    $hash = hash_init('md5');
    foreach ($rows as $row) {
        hash_update($hash, serialize(array_diff_key((array) $row, $volatile)));
    }
    return hash_final($hash);
}
