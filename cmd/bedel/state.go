package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/bedel-mcp/bedel/server"
	"github.com/bedel-mcp/bedel/server/backup"
	"github.com/bedel-mcp/bedel/server/history"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/store"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// stateFlags are the flags of every command that works on a server's state.
type stateFlags struct {
	dir  string
	dsn  string
	site server.Connection
}

func (f *stateFlags) addDir(flags *pflag.FlagSet) {
	flags.StringVar(&f.dir, "state", store.DefaultDir(), "`directory` of the state database, the secret and settings.toml")
}

func (f *stateFlags) add(flags *pflag.FlagSet) {
	f.addDir(flags)
	flags.StringVar(&f.dsn, "state-db", "", "`DSN` of a MySQL, MariaDB or PostgreSQL database for the state (default: the last one given, or SQLite)")
}

// exists reports whether the flags name a state that there is, or may be.
func (f *stateFlags) exists() bool { return store.Exists(f.dir) || f.dsn != "" }

// addSite adds the flags that say how to reach Moodle.
func (f *stateFlags) addSite(flags *pflag.FlagSet) {
	f.add(flags)
	f.addConnection(flags)
}

func (f *stateFlags) addConnection(flags *pflag.FlagSet) {
	flags.StringVar(&f.site.Dir, "moodle", "", "Moodle's `directory` (default: the site that was last served)")
	flags.StringVar(&f.site.PHP, "php", "", "`command` that runs Moodle's PHP, such as \"docker exec -i moodle php\"")
	flags.StringVar(&f.site.Dial, "moodle-dial", "", "`host:port` to connect to in place of the one in Moodle's URL")
	flags.StringVar(&f.site.Host, "moodle-host", "", "Host header to send to a site in reverse-proxy mode")
	flags.StringVar(&f.site.CatalogFile, "catalog", "", "catalogue `file` from bedel introspect, for running without PHP")
	flags.StringVar(&f.site.URL, "moodle-url", "", "Moodle's `URL`, for running without PHP")
	flags.StringVar(&f.site.DSN, "moodle-db", "", "`DSN` of Moodle's database, in place of the one in config.php")
}

// enter comes before the state is opened, and keeps a restore from replacing it
// until the result is closed.
func (f *stateFlags) enter() (io.Closer, error) {
	if err := becomeOwner(f.dir); err != nil {
		return nil, err
	}
	return backup.Hold(f.dir)
}

// withStore does work on an existing state, without Moodle.
func (f *stateFlags) withStore(cmd *cobra.Command, work func(context.Context, *store.Store, *keys.Registry) error) error {
	if !f.exists() {
		return f.errNoState()
	}
	held, err := f.enter()
	if err != nil {
		return err
	}
	defer held.Close()
	st, err := store.OpenExisting(cmd.Context(), f.dir, f.dsn)
	if err != nil {
		return err
	}
	defer st.Close()
	registry, err := keys.NewRegistry(cmd.Context(), st)
	if err != nil {
		return err
	}
	return work(byOperator(cmd), st, registry)
}

// withServer does work on the state and its Moodle.
func (f *stateFlags) withServer(cmd *cobra.Command, work func(context.Context, *server.Server) error) error {
	return f.withServerAt(cmd, server.Address{}, work)
}

func (f *stateFlags) withServerAt(cmd *cobra.Command, address server.Address, work func(context.Context, *server.Server) error) error {
	if !f.exists() && !f.site.NamesSite() {
		return f.errNoState()
	}
	held, err := f.enter()
	if err != nil {
		return err
	}
	defer held.Close()
	s, err := server.Open(cmd.Context(), f.dir, f.dsn, f.site, address, logger(cmd))
	if err != nil {
		return err
	}
	return errors.Join(work(byOperator(cmd), s), s.Close())
}

func (f *stateFlags) errNoState() error {
	return fmt.Errorf("there is no state in %s: start with `bedel serve --moodle DIR`, or give that server's --state", f.dir)
}

// byOperator is the command's context, under which changes are recorded as made
// by whoever runs it.
func byOperator(cmd *cobra.Command) context.Context {
	return history.By(cmd.Context(), strings.TrimSpace("command line "+cmp.Or(os.Getenv("SUDO_USER"), os.Getenv("USER"))))
}
