package main

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/bedel-mcp/bedel/gen"
	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/generator/introspect"
	"github.com/bedel-mcp/bedel/internal/cli"
	"github.com/bedel-mcp/bedel/server"
	"github.com/bedel-mcp/bedel/server/search"
	"github.com/bedel-mcp/bedel/server/shape"
)

type searchMatch struct {
	Name      string         `json:"name"`
	Effect    catalog.Effect `json:"effect"`
	Arguments string         `json:"arguments"`
	Summary   string         `json:"summary"`
}

func searchCommand() *cobra.Command {
	var (
		source = introspect.Source{Fallback: gen.Catalog}
		limit  int
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:   "search [--moodle DIR | --catalog FILE] WORDS",
		Short: "Find functions from words in English, Portuguese or Spanish",
		Long:  "Find functions from words in English, Portuguese or Spanish.\nWithout --moodle or --catalog, it searches the built-in reference catalogue.",
		Example: `  bedel search give a student more time
  bedel search --moodle /var/www/moodle --json matricular aluno`,
		RunE: func(cmd *cobra.Command, words []string) error {
			query := strings.TrimSpace(strings.Join(words, " "))
			if query == "" {
				return errors.New("say what to look for, as in: bedel search enrol a student")
			}
			if limit < 1 {
				return fmt.Errorf("--limit must be at least 1, not %d", limit)
			}
			c, err := source.Load(cmd.Context())
			if err != nil {
				return err
			}
			matches := []searchMatch{}
			for _, e := range search.New(server.Entries(c)).Find(query, limit, nil) {
				matches = append(matches, searchMatch{e.Name, e.Effect, shape.Signature(e.Function), e.Summary})
			}
			if asJSON {
				return cli.PrintJSON(cmd.OutOrStdout(), matches)
			}
			if len(matches) == 0 {
				return cli.Finding(fmt.Sprintf("no function matches %.80q; try other words", query))
			}
			for _, m := range matches {
				fmt.Fprintf(cmd.OutOrStdout(), "%s(%s)\n    %s: %s\n", m.Name, m.Arguments, m.Effect, m.Summary)
			}
			return nil
		},
	}
	source.AddFlags(cmd.Flags())
	cmd.Flags().IntVar(&limit, "limit", 10, "the most matches to show")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}
