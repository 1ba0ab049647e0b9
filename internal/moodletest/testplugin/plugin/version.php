<?php
defined('MOODLE_INTERNAL') || die();

$plugin->component = 'local_bedeltest';
$plugin->version = 2026010100;
$plugin->requires = 2023100900;
