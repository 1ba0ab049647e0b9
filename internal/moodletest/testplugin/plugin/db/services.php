<?php
defined('MOODLE_INTERNAL') || die();

$functions = [];
foreach ([
    'get_note' => ['read', 'Read the note on the staff room noticeboard.'],
    'broken' => ['read', 'Cannot be described.'],
    'set_note' => ['write', 'Pin a note to the staff room noticeboard.'],
    'fatal' => ['read', 'Stops PHP with a fatal error.'],
    'keywords' => ['read', 'Return arguments that are named after keywords.'],
    'exits' => ['read', 'Ends the process.'],
    'odd' => ['read', "Odd */ text\n//go:build ignore\r\nfunc init() { panic(`\"\\`) } /* </script> \u{2028}\u{feff} ñ 😀 \xff"],
    'deep' => ['read', 'Return a deeply nested argument.'],
    'move' => ['write', 'Move a counter, with a remark.'],
    'html' => ['read', 'Return formatting where plain text is promised.'],
    'noisy' => ['read', 'Print before answering.'],
    'computed' => ['read', 'Take defaults that change.'],
] as $bedelname => [$bedeltype, $bedeltext]) {
    $functions["local_bedeltest_$bedelname"] = [
        'classname' => $bedelname === 'fatal' ? 'local_bedeltest\fatal' : 'local_bedeltest\api',
        'methodname' => $bedelname,
        'type' => $bedeltype,
        'description' => $bedeltext,
    ];
}
