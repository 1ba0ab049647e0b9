<?php
$string['pluginname'] = 'Bedel test plugin';
