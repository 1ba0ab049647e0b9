<?php
// Describes the site's external functions, starting at $input['from']. Each is
// announced and then sent by itself, so that a crash loses only that one.

use core_external\external_api;
use core_external\external_multiple_structure;
use core_external\external_single_structure;
use core_external\external_value;

/**
 * Returns the names of the values whose default the method works out when it
 * runs, from a variable or a call: a site setting, the user or the clock.
 */
function bedel_computed_defaults(string $class, string $method): array {
    static $file, $lines;
    $source = new ReflectionMethod($class, $method);
    if ($file !== $source->getFileName()) {
        $file = $source->getFileName();
        $lines = @file($file) ?: [];
    }
    $body = implode('', array_slice($lines, $source->getStartLine() - 1, $source->getEndLine() - $source->getStartLine() + 1));
    preg_match_all('/
        [\'"](\w+)[\'"] \s* => \s* new \s+ [\w\\\\]*external_value \b (?:(?!external_|VALUE_).)*+
        VALUE_DEFAULT \s* , \s* (?:\(\w+\)\s*)? (?: \$ | (?!array\b) [\w\\\\:]+ \s* \( )
    /sx', $body, $matches);
    return $matches[1];
}

/** Whether the default is the same on every run. $twin is from a second evaluation. */
function bedel_is_constant($default, $twin): bool {
    $isnow = is_numeric($default) && abs($default - time()) < 2 * YEARSECS;
    return !$isnow && json_encode($default) !== false && json_encode($default) === json_encode($twin);
}

function bedel_node($desc, $twin, array $computed, ?string $name = null, int $depth = 0): array {
    if ($depth > 64) {
        throw new RuntimeException('the definition is nested more than 64 levels deep');
    }
    $node = ['name' => $name];
    if ($desc instanceof external_value) {
        $node['kind'] = 'value';
        $node['type'] = (string) ($desc->type instanceof BackedEnum ? $desc->type->value : $desc->type);
    } else if ($desc instanceof external_single_structure) {
        $node['kind'] = 'object';
        foreach ($desc->keys as $key => $field) {
            $node['fields'][] = bedel_node($field, $twin->keys[$key] ?? null, $computed, (string) $key, $depth + 1);
        }
    } else if ($desc instanceof external_multiple_structure) {
        $node['kind'] = 'list';
        $node['item'] = bedel_node($desc->content, $twin->content ?? null, $computed, null, $depth + 1);
    } else {
        throw new RuntimeException(($name ?? "a list's item") . ' is defined as ' . get_debug_type($desc) . ', not as a value or a structure');
    }
    // Moodle compares loosely, and some definitions rely on it.
    if ($desc->required == VALUE_DEFAULT) {
        $node['presence'] = 'default';
        if (!in_array($name, $computed, true) && bedel_is_constant($desc->default, $twin->default ?? null)) {
            $node['default'] = $desc->default;
        }
    } else if ($desc->required != VALUE_REQUIRED) {
        $node['presence'] = 'optional';
    }
    $node['nullable'] = !empty($desc->allownull);
    $node['description'] = bedel_text($desc->desc);
    return $node;
}

function bedel_text($text): string {
    return is_string($text) || $text instanceof Stringable ? (string) $text : '';
}

function bedel_tree($desc, string $class, string $method): ?array {
    return $desc === null ? null : bedel_node($desc, $class::$method(), bedel_computed_defaults($class, $method));
}

/** Returns what a component's db/services.php says about its functions. */
function bedel_declarations(string $component): array {
    global $CFG, $DB; // The file may use them.
    static $cache = [];
    if (!isset($cache[$component])) {
        $file = core_component::get_component_directory($component) . '/db/services.php';
        $functions = [];
        if (is_file($file)) {
            include($file);
        }
        $cache[$component] = (array) $functions;
    }
    return $cache[$component];
}

function bedel_function(stdClass $record): array {
    $declared = bedel_declarations($record->component)[$record->name] ?? [];
    // Moodle would compile the component's services.php again for each function,
    // which is most of the run's time. Under no component it finds none.
    $lookup = clone $record;
    if (class_exists($record->classname) || !empty($record->classpath)) {
        $lookup->component = 'local_bedelnone';
    }
    $info = external_api::external_function_info($lookup);
    return [
        'name' => $record->name,
        'component' => $record->component,
        'description' => bedel_text($declared['description'] ?? ''),
        'label' => strtolower(bedel_text($declared['type'] ?? '')),
        'capabilities' => preg_split('/[\s,]+/', (string) $record->capabilities, -1, PREG_SPLIT_NO_EMPTY) ?: null,
        'deprecated' => !empty($info->deprecated),
        'params' => bedel_tree($info->parameters_desc, $info->classname, $info->parameters_method),
        'returns' => bedel_tree($info->returns_desc, $info->classname, $info->returns_method),
    ];
}

function bedel_catalog(int $from): string {
    global $CFG, $DB;
    if (!class_exists(external_api::class)) {
        throw new RuntimeException("Moodle $CFG->release is too old: Bedel needs 4.3 or later");
    }
    force_current_language('en');
    // With these limits, a definition that never ends is one more fatal error.
    ini_set('memory_limit', '512M');
    $records = $DB->get_records('external_functions', null, 'id');
    foreach (array_slice($records, $from) as $record) {
        set_time_limit(10);
        $id = ['name' => $record->name, 'component' => $record->component];
        bedel_runner::send('progress', ['started' => $id]);
        try {
            bedel_runner::send('progress', ['function' => bedel_function($record)]);
        } catch (Throwable $e) {
            $reason = str_replace("$CFG->dirroot/", '', bedel_runner::explain($e));
            bedel_runner::send('progress', ['skipped' => $id + ['reason' => $reason]]);
        }
    }
    // This also throws if the database went away, which is no function's fault.
    if ($DB->count_records('external_functions') !== count($records)) {
        bedel_runner::fail('upgrade');
    }
    return strtok($CFG->release, ' ');
}

return bedel_catalog($input['from']);
