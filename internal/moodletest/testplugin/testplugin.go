// Package testplugin installs local_bedeltest, a small Moodle plugin with
// awkward definitions, into a disposable site. Its functions, after [Prefix]:
//
//	get_note, set_note  a working read and write of one stored text
//	keywords            Go keywords, and names that collide as Go names
//	odd                 odd names, and text that tries to leave comments and strings
//	deep                returns its eight levels of nested lists and objects
//	move                has a top-level VALUE_OPTIONAL
//	html                returns HTML as PARAM_TEXT, which Moodle refuses
//	noisy               prints while it is described and while it runs
//	computed            has defaults from the clock, chance, the user and a setting
//	broken              describes its parameters with a plain array
//	fatal, exits        end PHP while they are described
package testplugin

import (
	"context"
	"embed"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/bedel-mcp/bedel/generator/introspect"
)

const (
	// Component is the plugin's name.
	Component = "local_bedeltest"
	// Prefix starts the name of each of its functions.
	Prefix = Component + "_"
)

// Working and Broken name the functions that can and cannot be described, in order.
var (
	Working = prefixed("computed", "deep", "get_note", "html", "keywords", "move", "noisy", "odd", "set_note")
	Broken  = prefixed("broken", "exits", "fatal")
)

func prefixed(names ...string) []string {
	for i := range names {
		names[i] = Prefix + names[i]
	}
	return names
}

//go:embed plugin
var files embed.FS

// Install copies the plugin into the site in dir and runs Moodle's upgrade. The
// plugin is removed when the test ends. Hold the site first, with moodletest.Open.
func Install(t testing.TB, dir string) {
	t.Helper()
	t.Cleanup(func() { Remove(t, dir) })
	Copy(t, dir)
	runCLI(t, dir, "upgrade.php", "--non-interactive", "--allow-unstable")
}

// Copy is the first half of [Install]: it leaves the site awaiting its upgrade.
func Copy(t testing.TB, dir string) {
	t.Helper()
	source, err := fs.Sub(files, "plugin")
	if err == nil {
		err = os.RemoveAll(pluginDir(dir))
	}
	if err == nil {
		err = os.CopyFS(pluginDir(dir), source)
	}
	if err != nil {
		t.Fatalf("copying %s: %v", Component, err)
	}
}

// Remove uninstalls the plugin and deletes its files, if it is there.
func Remove(t testing.TB, dir string) {
	t.Helper()
	if _, err := os.Stat(pluginDir(dir)); err != nil {
		return
	}
	runCLI(t, dir, "uninstall_plugins.php", "--plugins="+Component, "--run")
	if err := os.RemoveAll(pluginDir(dir)); err != nil {
		t.Fatal(err)
	}
	runCLI(t, dir, "upgrade.php", "--non-interactive", "--allow-unstable")
}

func pluginDir(dir string) string {
	if _, err := os.Stat(filepath.Join(dir, "public", "version.php")); err == nil {
		dir = filepath.Join(dir, "public")
	}
	return filepath.Join(dir, "local", "bedeltest")
}

// cliScript starts one of Moodle's own scripts as the user that the runner chose.
const cliScript = `<?php
$input[0] = ($CFG->root ?? $CFG->dirroot) . "/admin/cli/$input[0]";
exec(implode(' ', array_map('escapeshellarg', [PHP_BINARY, ...$input])) . ' 2>&1', $lines, $status);
if ($status !== 0) {
    throw new RuntimeException(implode(' ', array_slice($lines, -10)));
}`

func runCLI(t testing.TB, dir string, args ...string) {
	t.Helper()
	php := introspect.PHP{Command: os.Getenv("BEDEL_PHP"), Dir: dir}
	if err := php.RunDuringUpgrade(context.WithoutCancel(t.Context()), cliScript, args, nil); err != nil {
		t.Fatalf("%s: %v", args[0], err)
	}
}
