// Package cli holds the conventions that Bedel's commands share.
package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// Main runs root with the process's arguments until it ends or is interrupted,
// and returns the exit code.
func Main(root *cobra.Command) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	return Run(ctx, root, os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
}

// Run runs root and returns the exit code: 0 on success, 1 for a [Finding] and
// 2 for any other error, which it prints to stderr.
func Run(ctx context.Context, root *cobra.Command, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root.SetArgs(append([]string{}, args...)) // Given nil, cobra reads os.Args.
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	root.SilenceErrors, root.SilenceUsage = true, true
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error { return flagsFromEnv(cmd.Flags()) }
	for _, cmd := range root.Commands() {
		refuseUnknown(cmd)
	}
	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	fmt.Fprintf(stderr, "%s: %v\n", root.Name(), err)
	if _, ok := errors.AsType[Finding](err); ok {
		return 1
	}
	return 2
}

// refuseUnknown makes a mistyped subcommand an error. Below the root, cobra
// would print the help and succeed, as if `key revok ID` had worked.
func refuseUnknown(group *cobra.Command) {
	if group.HasSubCommands() && !group.Runnable() {
		group.Args = cobra.NoArgs
		group.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
	}
}

// Finding is the negative answer of a command that itself worked, such as a
// breaking change or a stale file.
type Finding string

func (f Finding) Error() string { return string(f) }

// flagsFromEnv fills each flag that was not given from BEDEL_<FLAG>.
func flagsFromEnv(flags *pflag.FlagSet) error {
	var errs []error
	flags.VisitAll(func(f *pflag.Flag) {
		name := "BEDEL_" + strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))
		value, set := os.LookupEnv(name)
		// An empty list of limits is passed on to be refused, not taken for no limit.
		if f.Changed || !set || value == "" && f.Value.Type() != "stringArray" {
			return
		}
		if err := flags.Set(f.Name, value); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", name, err))
		}
	})
	return errors.Join(errs...)
}

// PrintJSON writes v as the --json flag promises: indented, with text unescaped.
func PrintJSON(w io.Writer, v any) error {
	enc := json.NewEncoder(w)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	return enc.Encode(v)
}
