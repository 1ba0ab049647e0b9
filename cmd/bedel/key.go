package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/bedel-mcp/bedel/internal/cli"
	"github.com/bedel-mcp/bedel/server"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/store"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// keyCommands holds the flags that all of `bedel key` shares.
type keyCommands struct {
	stateFlags
	asJSON bool
}

func keyCommand() *cobra.Command {
	k := &keyCommands{}
	cmd := &cobra.Command{Use: "key", Short: "Make and manage the keys that assistants use"}
	k.addSite(cmd.PersistentFlags())
	cmd.PersistentFlags().BoolVar(&k.asJSON, "json", false, "print JSON")
	cmd.AddCommand(k.create(), k.list(), k.edit(), k.rotate(), k.revoke(),
		k.setStatus("suspend", "Stop a key until it is resumed", (*keys.Registry).Suspend),
		k.setStatus("resume", "Let a suspended key work again", (*keys.Registry).Resume))
	return cmd
}

func addLimitFlags(flags *pflag.FlagSet, spec *keys.Spec) {
	flags.StringVar(&spec.Name, "name", "", "what the key is for")
	flags.BoolVar(&spec.Write, "write", false, "allow changes in Moodle")
	flags.TextVar(&spec.Role, "role", &spec.Role, "`role` that picks the tools, at most the user's highest: admin, manager, editingteacher, teacher, student or user")
	flags.StringArrayVar(&spec.Tools, "tools", nil, "allow only these tools: `names` or globs, such as 'mod_forum_*,core_course_get_contents'")
	flags.StringArrayVar(&spec.Courses, "courses", nil, "allow only these courses: `ids` or short names, such as 4,BIO101")
}

const expiresUsage = "`when` the key ends: a period (90d), a last day (2027-06-30), or never"

func (k *keyCommands) create() *cobra.Command {
	var spec keys.Spec
	var expires string
	cmd := &cobra.Command{
		Use:   "create --user NAME",
		Short: "Make a key and print it, this once",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			// An unset shell variable must not swap a narrow service for a whole role's.
			if cmd.Flags().Changed("token") && strings.TrimSpace(spec.Token) == "" {
				return errors.New("--token is empty: give a Moodle token, or leave it out to have one made")
			}
			if spec.Expires, err = keys.ParseExpiry(expires, time.Now()); err != nil {
				return err
			}
			return k.withServer(cmd, func(ctx context.Context, s *server.Server) error {
				issued, err := s.Keys.Create(ctx, spec)
				if err != nil {
					return err
				}
				return k.printIssued(cmd, issued)
			})
		},
	}
	addLimitFlags(cmd.Flags(), &spec)
	cmd.Flags().StringVar(&spec.User, "user", "", "username, email address or id of the Moodle user that the key acts as")
	cmd.Flags().StringVar(&spec.Token, "token", "", "use this existing Moodle token, and mint none")
	cmd.Flags().StringVar(&expires, "expires", keys.DefaultExpiry, expiresUsage)
	return cmd
}

func (k *keyCommands) list() *cobra.Command {
	return &cobra.Command{
		Use:   "list",
		Short: "List the keys, newest first",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return k.withStore(cmd, func(ctx context.Context, _ *store.Store, r *keys.Registry) error {
				all, err := r.List(ctx, keys.Filter{})
				if err != nil {
					return err
				}
				if k.asJSON {
					return cli.PrintJSON(cmd.OutOrStdout(), all)
				}
				return cli.PrintTable(cmd.OutOrStdout(), keyTable(all...))
			})
		},
	}
}

func (k *keyCommands) edit() *cobra.Command {
	var spec keys.Spec
	var expires string
	var readOnly, allTools, allCourses bool
	cmd := &cobra.Command{
		Use:   "edit ID",
		Short: "Change a key's name or limits, from its next call on",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			var change keys.Change
			given := cmd.Flags().Changed
			if given("name") {
				change.Name = &spec.Name
			}
			if given("role") {
				change.Role = &spec.Role
			}
			if given("write") || readOnly {
				change.Write = &spec.Write
			}
			if given("tools") || allTools {
				change.Tools = &spec.Tools
			}
			if given("courses") || allCourses {
				change.Courses = &spec.Courses
			}
			var err error
			if change.Expires, err = keys.OptionalExpiry(expires, time.Now()); err != nil {
				return err
			}
			if change == (keys.Change{}) {
				return fmt.Errorf("say what to change: see `%s --help`", cmd.CommandPath())
			}
			return k.withServer(cmd, func(ctx context.Context, s *server.Server) error {
				key, err := s.Keys.Find(ctx, args[0])
				if err == nil {
					key, err = s.Keys.Edit(ctx, key.ID, change)
				}
				return k.print(cmd, key, err)
			})
		},
	}
	flags := cmd.Flags()
	addLimitFlags(flags, &spec)
	flags.StringVar(&expires, "expires", "", expiresUsage)
	flags.BoolVar(&readOnly, "read-only", false, "allow no changes in Moodle")
	flags.BoolVar(&allTools, "all-tools", false, "lift the limit on tools")
	flags.BoolVar(&allCourses, "all-courses", false, "lift the limit on courses")
	cmd.MarkFlagsMutuallyExclusive("write", "read-only")
	cmd.MarkFlagsMutuallyExclusive("tools", "all-tools")
	cmd.MarkFlagsMutuallyExclusive("courses", "all-courses")
	return cmd
}

func (k *keyCommands) rotate() *cobra.Command {
	var expires string
	cmd := &cobra.Command{
		Use:   "rotate ID",
		Short: "Replace a key with a new one that has the same id and limits",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			until, err := keys.OptionalExpiry(expires, time.Now())
			if err != nil {
				return err
			}
			return k.withServer(cmd, func(ctx context.Context, s *server.Server) error {
				key, err := s.Keys.Find(ctx, args[0])
				if err != nil {
					return err
				}
				issued, err := s.Keys.Rotate(ctx, key.ID, until)
				if issued.ID == "" {
					return err
				}
				return cmp.Or(k.printIssued(cmd, issued), err)
			})
		},
	}
	cmd.Flags().StringVar(&expires, "expires", "", expiresUsage+" (default: as before)")
	return cmd
}

func (k *keyCommands) revoke() *cobra.Command {
	return &cobra.Command{
		Use:   "revoke ID",
		Short: "Stop a key for good, and delete the Moodle token made for it",
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			// First without Moodle, so that the key stops even if the site is down.
			err := k.withStore(cmd, func(ctx context.Context, _ *store.Store, r *keys.Registry) error {
				key, err := r.Find(ctx, args[0])
				if err == nil {
					key, err = r.Revoke(ctx, key.ID)
				}
				return k.print(cmd, key, err)
			})
			if err != nil {
				return err
			}
			err = k.withServer(cmd, func(ctx context.Context, s *server.Server) error { return s.Keys.Sweep(ctx) })
			if err != nil {
				fmt.Fprintf(cmd.ErrOrStderr(), "The key no longer works. The server will delete its Moodle token later, because: %v\n", err)
			}
			return nil
		},
	}
}

func (k *keyCommands) setStatus(name, short string, set func(*keys.Registry, context.Context, string, keys.Party) (keys.Key, error)) *cobra.Command {
	return &cobra.Command{
		Use:   name + " ID",
		Short: short,
		Args:  cobra.ExactArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return k.withStore(cmd, func(ctx context.Context, _ *store.Store, r *keys.Registry) error {
				key, err := r.Find(ctx, args[0])
				if err == nil {
					key, err = set(r, ctx, key.ID, keys.Administrator)
				}
				return k.print(cmd, key, err)
			})
		},
	}
}

// print shows the key that an action returned, unless it failed.
func (k *keyCommands) print(cmd *cobra.Command, key keys.Key, err error) error {
	switch {
	case err != nil:
		return err
	case k.asJSON:
		return cli.PrintJSON(cmd.OutOrStdout(), key)
	}
	return cli.PrintTable(cmd.OutOrStdout(), keyTable(key))
}

// printIssued puts the key alone on standard output, for scripts.
func (k *keyCommands) printIssued(cmd *cobra.Command, issued keys.Issued) error {
	if k.asJSON {
		return cli.PrintJSON(cmd.OutOrStdout(), issued)
	}
	if err := cli.PrintTable(cmd.ErrOrStderr(), keyTable(issued.Key)); err != nil {
		return err
	}
	fmt.Fprintln(cmd.ErrOrStderr(), "\nCopy the key now; it cannot be shown again:")
	_, err := fmt.Fprintln(cmd.OutOrStdout(), issued.JWT)
	return err
}

func keyTable(list ...keys.Key) [][]string {
	rows := [][]string{{"ID", "NAME", "USER", "ROLE", "ACCESS", "TOOLS", "COURSES", "STATUS", "EXPIRES"}}
	for _, key := range list {
		access, expires := "read-only", "never"
		if key.Write {
			access = "write"
		}
		if !key.Expires.IsZero() {
			expires = key.Expires.Local().Format("2006-01-02 15:04")
		}
		rows = append(rows, []string{key.ID, key.Name, key.Username, key.Role.String(), access,
			cmp.Or(strings.Join(key.Tools, ","), "all"), cmp.Or(idList(key.Courses), "all"), string(key.Status), expires})
	}
	return rows
}
