package main

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bedel-mcp/bedel/gen"
	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/generator/introspect"
	"github.com/bedel-mcp/bedel/internal/cli"
	"github.com/bedel-mcp/bedel/server"
	"github.com/bedel-mcp/bedel/server/reference"
	"github.com/spf13/cobra"
)

func catalogCommand() *cobra.Command {
	var state stateFlags
	var role catalog.Role
	var key string
	var markdown, asJSON bool
	cmd := &cobra.Command{
		Use:   "catalog [NAME | GLOB]",
		Short: "List the functions of a site, a role or a key, or show one",
		Long: "List the functions of a site, a role or a key, or show one in full.\n" +
			"Without --moodle or --catalog it uses the site that was last served or, if none was, Moodle 5.1 with the plugin.",
		Example: `  bedel catalog --role student
  bedel catalog --key ID 'mod_quiz_*'
  bedel catalog core_course_get_contents
  bedel catalog --markdown > reference.md`,
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			entries, err := state.entries(cmd, key)
			if err != nil {
				return err
			}
			glob := strings.ToLower(append(args, "*")[0])
			entries = slices.DeleteFunc(entries, func(e catalog.Entry) bool {
				matches, _ := path.Match(glob, e.Name)
				return !matches || role != 0 && (e.Role > role || e.Effect == catalog.Never)
			})
			w := cmd.OutOrStdout()
			switch {
			case len(entries) == 0:
				return fmt.Errorf("no function there matches %q: try `bedel search`", glob)
			case asJSON:
				return cli.PrintJSON(w, reference.Items(entries))
			case markdown:
				return reference.WriteMarkdown(w, entries)
			case entries[0].Name == glob:
				return reference.WriteEntry(w, entries[0])
			}
			rows := [][]string{{"NAME", "EFFECT", "ROLE", "SUMMARY"}}
			for _, item := range reference.Items(entries) {
				rows = append(rows, []string{item.Name, item.Effect.String(), item.Role.String(), item.Summary})
			}
			return cli.PrintTable(w, rows)
		},
	}
	flags := cmd.Flags()
	state.addSite(flags)
	flags.TextVar(&role, "role", &role, "only the functions of this `role`")
	flags.StringVar(&key, "key", "", "only what the key with this `id` reaches")
	flags.BoolVar(&markdown, "markdown", false, "print a Markdown reference")
	flags.BoolVar(&asJSON, "json", false, "print JSON")
	cmd.MarkFlagsMutuallyExclusive("markdown", "json")
	return cmd
}

// entries returns what a key reaches or, without one, every function and
// built-in tool. It opens a state only if it must, or if nothing else is named.
func (f *stateFlags) entries(cmd *cobra.Command, key string) (entries []catalog.Entry, err error) {
	if key == "" && (f.site.Dir != "" || f.site.CatalogFile != "" || !f.exists()) {
		source := introspect.Source{PHP: introspect.PHP{Command: f.site.PHP, Dir: f.site.Dir}, File: f.site.CatalogFile, Fallback: gen.Catalog}
		cat, err := source.Load(cmd.Context())
		if err != nil {
			return nil, err
		}
		return server.Entries(cat), nil
	}
	err = f.withServer(cmd, func(ctx context.Context, s *server.Server) error {
		if key == "" {
			inventory, err := s.Gateway.Policy.Inventory(ctx)
			if err == nil {
				entries = slices.Clone(inventory.Entries)
			}
			return err
		}
		k, err := s.Keys.Find(ctx, key)
		if err != nil {
			return err
		}
		reach, err := s.Keys.Reach(ctx, k)
		if err == nil {
			entries = reach.Entries()
		}
		return err
	})
	return entries, err
}
