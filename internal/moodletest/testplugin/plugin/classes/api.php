<?php
namespace local_bedeltest;

use core_external\external_api;
use core_external\external_function_parameters;
use core_external\external_multiple_structure;
use core_external\external_single_structure;
use core_external\external_value;

/** The functions that testplugin.go describes. */
class api extends external_api {
    private const HOSTILE = "*/ `\"\\ \n}\nfunc init() { panic(1) } // %s {{.}} \u{2028}";

    private static function none() {
        return new external_function_parameters([]);
    }

    private static function note() {
        return new external_single_structure(['note' => new external_value(PARAM_TEXT, 'The note')]);
    }

    public static function get_note_parameters() { return self::none(); }
    public static function get_note_returns() { return self::note(); }
    public static function get_note() {
        return ['note' => (string) get_config('local_bedeltest', 'note')];
    }

    public static function set_note_parameters() { return new external_function_parameters(self::note()->keys); }
    public static function set_note_returns() { return null; }
    public static function set_note($note) {
        set_config('note', $note, 'local_bedeltest');
    }

    public static function keywords_parameters() {
        $keys = [];
        foreach (['type', 'func', 'range', 'map', 'go', 'string', 'nil', 'userid', 'user_id', 'UserID'] as $name) {
            $keys[$name] = new external_value(PARAM_INT, "The $name", VALUE_DEFAULT, 0);
        }
        return new external_function_parameters($keys);
    }
    public static function keywords_returns() { return new external_single_structure(self::keywords_parameters()->keys); }
    public static function keywords(...$values) {
        return array_combine(array_keys(self::keywords_parameters()->keys), $values);
    }

    public static function odd_returns() {
        $keys = [];
        foreach (['2fa', '7', 'with space', 'a-b.c', 'a,b', 'año', '名前', '_', '-', 'quo"te`\\', "new\nline */"] as $name) {
            $keys[$name] = new external_value(PARAM_RAW, self::HOSTILE, VALUE_DEFAULT, self::HOSTILE);
        }
        return new external_single_structure($keys, self::HOSTILE);
    }
    public static function odd_parameters() { return new external_function_parameters(['data' => self::odd_returns()]); }
    public static function odd($data) { return $data; }

    public static function deep_returns() {
        $node = new external_value(PARAM_INT, 'The leaf');
        for ($level = 0; $level < 8; $level++) {
            $node = new external_single_structure(['items' => new external_multiple_structure($node)]);
        }
        return $node;
    }
    public static function deep_parameters() { return new external_function_parameters(['tree' => self::deep_returns()]); }
    public static function deep($tree) { return $tree; }

    public static function move_parameters() {
        return new external_function_parameters([
            'from' => new external_value(PARAM_INT, 'The old place'),
            'note' => new external_value(PARAM_TEXT, 'A remark', VALUE_OPTIONAL),
            'to' => new external_value(PARAM_INT, 'The new place'),
        ]);
    }
    public static function move_returns() { return self::note(); }
    public static function move($from, $note = null, $to = null) {
        return ['note' => "$from to $to: $note"];
    }

    public static function html_parameters() { return self::none(); }
    public static function html_returns() { return self::note(); }
    public static function html() { return ['note' => '<em>room 2</em>']; }

    public static function noisy_parameters() {
        echo '<p>describing {"result": 1}';
        return self::none();
    }
    public static function noisy_returns() { return self::note(); }
    public static function noisy() {
        echo '<p>tidying {3} rows</p>';
        return ['note' => 'done'];
    }

    public static function computed_parameters() {
        global $CFG, $USER;
        $indirect = fn($default) => new external_value(PARAM_RAW, 'Computed elsewhere', VALUE_DEFAULT, $default);
        return new external_function_parameters([
            'midnight' => $indirect(usergetmidnight(time())),
            'nonce' => $indirect(random_string()),
            'user' => new external_value(PARAM_INT, 'The caller', VALUE_DEFAULT, $USER->id),
            'theme' => new external_value(PARAM_RAW, 'A setting', VALUE_DEFAULT, $CFG->theme),
            'limit' => new external_value(PARAM_INT, 'A constant', VALUE_DEFAULT, 20),
        ]);
    }
    public static function computed_returns() { return null; }
    public static function computed() {}

    public static function broken_parameters() { return []; }
    public static function broken_returns() { return null; }
    public static function broken() {}

    public static function exits_parameters() { exit('licence expired'); }
    public static function exits_returns() { return null; }
    public static function exits() {}
}
