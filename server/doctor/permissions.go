package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/bedel-mcp/bedel/server/settings"
)

func (e *exam) permissions(context.Context) Check {
	var faults, fixes []string
	note := func(paths []string, fault, fix string) {
		if len(paths) > 0 {
			faults, fixes = append(faults, fault+": "+some(paths)), append(fixes, fix)
		}
	}
	var open, foreign []string
	const readWrite = 0o6
	paths := []string{nearestExisting(e.StateDir)}
	entries, _ := os.ReadDir(e.StateDir) // The directory's own faults are found below.
	for _, entry := range entries {
		paths = append(paths, filepath.Join(e.StateDir, entry.Name()))
	}
	for _, path := range paths {
		name := filepath.Base(path)
		need := uint32(readWrite)
		if name == "secret" || name == settings.FileName {
			need = 0o4 // They may be mounted read-only.
		}
		if syscall.Access(path, need) != nil && name != "lost+found" {
			foreign = append(foreign, path)
		}
		private := name == "secret" || name == "state-db" || strings.HasPrefix(name, "bedel.db")
		if info, err := os.Stat(path); err == nil && private && info.Mode().Perm()&0o007 != 0 {
			open = append(open, path)
		}
	}
	note(open, "every user of this machine has rights to", "chmod 600 "+strings.Join(open, " "))
	note(foreign, "Bedel's user may not use", fmt.Sprintf("mkdir -p %[1]s && chown -R %[2]d %[1]s, or give another --state", e.StateDir, os.Geteuid()))
	if e.host != nil {
		note(e.host.Unwritable, "PHP's user may not write to", fmt.Sprintf("chown -R %s %s, and never run Moodle's scripts as root", e.host.User, e.host.DataRoot))
	}
	switch {
	case faults != nil:
		return failed(strings.Join(faults, ". Also, "), strings.Join(fixes, "; "))
	case e.host == nil:
		return ok("the state is private and writable")
	}
	return ok("the state is private and writable; PHP can write to %s", e.host.DataRoot)
}

func nearestExisting(path string) string {
	for {
		if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) || filepath.Dir(path) == path {
			return path
		}
		path = filepath.Dir(path)
	}
}
