<?php
// Loads a Moodle site and runs one script in it. php.go fills in the request at
// the end. The syntax is that of PHP 7.2, so that an old PHP gets as far as
// Moodle's own message about its version.

final class bedel_runner {
    private static $request;
    private static $out;
    private static $finished = false;
    private static $probing = false;

    /** Sends one message to Bedel, on a line that stray output cannot imitate. */
    public static function send(string $kind, $value) {
        $json = json_encode([$kind => $value], JSON_INVALID_UTF8_SUBSTITUTE | JSON_UNESCAPED_SLASHES);
        if ($json === false) {
            throw new RuntimeException('the result cannot be written as JSON: ' . json_last_error_msg());
        }
        fwrite(self::$out, "\n" . self::$request['marker'] . $json . "\n");
    }

    public static function finish(string $kind, $value) {
        self::send($kind, $value);
        self::$finished = true;
        exit(0);
    }

    public static function fail(string $code, string $message = '') {
        self::finish('failure', ['code' => $code, 'message' => $message]);
    }

    /** Says what went wrong, without the trace, whose arguments may be secret. */
    public static function explain(Throwable $e): string {
        if ($e instanceof dml_exception && !($e instanceof dml_connection_exception)) {
            // The debugging text goes on to quote the statement's values.
            return $e->errorcode . ': ' . strtok($e->getMessage(), "\n") . ' ' . strtok((string) ($e->error ?? ''), "\n");
        }
        $message = $e->getMessage();
        if (!empty($e->debuginfo) && is_string($e->debuginfo) && strpos($message, $e->debuginfo) === false) {
            $message .= " ($e->debuginfo)";
        }
        return $e instanceof Error ? "$message at " . basename($e->getFile()) . ':' . $e->getLine() : $message;
    }

    /** Prepares the process, and returns the path of config.php. */
    public static function start(string $request): string {
        self::$request = json_decode(base64_decode($request), true);
        self::$out = fopen('php://stdout', 'w');
        register_shutdown_function(function () {
            self::shutdown();
        });
        // PHP leaves these undefined for a script that comes on standard input.
        foreach (['STDIN' => 'r', 'STDOUT' => 'w', 'STDERR' => 'w'] as $name => $mode) {
            defined($name) || define($name, fopen('php://' . strtolower($name), $mode));
        }
        define('CLI_SCRIPT', true);
        if (self::$request['duringUpgrade']) {
            define('NO_UPGRADE_CHECK', true);
        }
        $dir = self::locate(self::$request['dir']);
        if (self::is_root()) {
            self::leave_root($dir);
        }
        if (!is_readable("$dir/config.php")) {
            self::fail('error', "PHP may not read $dir/config.php: run Bedel as the web server's user or as root");
        }
        chdir($dir);
        return "$dir/config.php";
    }

    private static function locate(string $given): string {
        $dir = realpath($given);
        if ($dir === false || !is_dir($dir)) {
            self::fail('error', "$given is not a directory that PHP can open: give --moodle the directory that holds Moodle's config.php");
        }
        if (basename($dir) === 'public' && is_file("$dir/../lib/setup.php")) {
            $dir = dirname($dir);
        }
        if (!is_file("$dir/lib/setup.php")) {
            self::fail('error', "$given is not a Moodle directory, or PHP may not read it: give --moodle the directory that holds Moodle's config.php");
        }
        if (!is_file("$dir/config.php")) {
            self::fail('error', "$given has Moodle's code but no config.php: install the site first");
        }
        return $dir;
    }

    private static function is_root(): bool {
        return function_exists('posix_geteuid') ? posix_geteuid() === 0 : @fileowner('/proc/self') === 0;
    }

    /**
     * Files that root creates in the data root break a site, and only config.php
     * knows where that is. So a first process stops after config.php, having
     * written nothing, and reports the data root; a second becomes its owner.
     */
    private static function leave_root(string $dir) {
        $data = self::$request['dataRoot'];
        if ($data !== '') {
            // Root may own a data root that the web server writes to through its group.
            self::become_owner([$data, "$data/localcache", "$data/cache", "$data/sessions", "$data/filedir"]);
            return;
        }
        // Code that another user may edit must not run as root.
        self::become_owner(["$dir/config.php", "$dir/lib/setup.php", $dir], filegroup("$dir/config.php"));
        self::$probing = true;
        define('ABORT_AFTER_CONFIG', true);
    }

    /** Becomes the first owner of the paths who is not root, if there is one. */
    private static function become_owner(array $paths, int $gid = 0) {
        foreach ($paths as $path) {
            $uid = @fileowner($path);
            if (!$uid) {
                continue;
            }
            if (function_exists('posix_setuid')) {
                $user = posix_getpwuid($uid) ?: ['name' => "$uid", 'gid' => filegroup($path), 'dir' => '/'];
                $gid = $gid ?: $user['gid'];
                if (posix_setgid($gid) && posix_initgroups($user['name'], $gid) && posix_setuid($uid)) {
                    // PostgreSQL's client gives up on TLS if it cannot look in the home directory.
                    function_exists('putenv') && putenv("HOME={$user['dir']}");
                    return;
                }
            }
            self::fail('error', "PHP runs as root and cannot become user $uid, who owns $path: " .
                "install PHP's posix extension, or pass --php \"sudo -u '#$uid' php\"");
        }
    }

    /** Checks the loaded site, and returns the script's input. */
    public static function loaded(): array {
        // Checked first: a damaged config.php may have printed itself, password and all.
        if (!defined('MOODLE_INTERNAL')) {
            self::fail('error', 'config.php did not load Moodle: it must be PHP, and end by requiring lib/setup.php');
        }
        if (self::$probing) {
            exit(0);
        }
        if (during_initial_install()) {
            self::fail('error', "Moodle's database is empty: finish installing the site, or check the table prefix in config.php");
        }
        if (!self::$request['duringUpgrade']) {
            if (CLI_MAINTENANCE) {
                self::fail('maintenance');
            }
            if (moodle_needs_upgrading()) {
                self::fail('upgrade');
            }
        }
        return (array) self::$request['input'];
    }

    public static function script(): string {
        return preg_replace('/^\s*<\?php/', '', self::$request['script']);
    }

    public static function caught(Throwable $e) {
        if ($e instanceof dml_connection_exception) {
            // PostgreSQL's driver gives its reason only as a warning.
            self::fail('database', strip_tags($e->debuginfo ?: error_get_last()['message'] ?? 'no reason given'));
        }
        if ($e instanceof moodle_exception && $e->errorcode === 'upgraderunning') {
            self::fail('upgrade');
        }
        if (!empty($GLOBALS['DB']) && function_exists('abort_all_db_transactions')) {
            abort_all_db_transactions();
        }
        self::fail('error', 'PHP: ' . self::explain($e));
    }

    private static function shutdown() {
        if (self::$finished) {
            return;
        }
        $error = error_get_last();
        if ($error && $error['type'] & (E_ERROR | E_PARSE | E_CORE_ERROR | E_COMPILE_ERROR | E_USER_ERROR)) {
            ini_set('memory_limit', '-1');
            $where = basename($error['file']) . ':' . $error['line'];
            self::send('failure', ['code' => 'error', 'message' => "PHP fatal error: {$error['message']} at $where"]);
        } else if (self::$probing && !empty($GLOBALS['CFG']->dataroot)) {
            // Also reached when Moodle exits because this user may not write there.
            self::send('dataRoot', $GLOBALS['CFG']->dataroot);
        } else {
            self::send('failure', ['code' => 'exit', 'message' => '']);
        }
    }
}

try {
    // Moodle and the script both expect the global scope.
    require(bedel_runner::start('{{request}}'));
    $input = bedel_runner::loaded();
    bedel_runner::finish('result', eval(bedel_runner::script()));
} catch (Throwable $e) {
    bedel_runner::caught($e);
}
