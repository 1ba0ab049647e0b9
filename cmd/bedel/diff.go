package main

import (
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/internal/cli"
	"github.com/spf13/cobra"
)

func diffCommand() *cobra.Command {
	var (
		format string
		asJSON bool
	)
	cmd := &cobra.Command{
		Use:     "diff OLD NEW",
		Short:   "Compare two catalogues; exit 1 on a breaking change",
		Example: "  bedel diff before.json after.json --format markdown",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 2 {
				return errors.New("give two catalogue files from `bedel introspect`: bedel diff OLD NEW")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			before, errBefore := catalog.Load(args[0])
			after, errAfter := catalog.Load(args[1])
			if err := errors.Join(errBefore, errAfter); err != nil {
				return err
			}
			if asJSON {
				format = "json"
			}
			changes := catalog.Diff(before, after)
			var err error
			switch out := cmd.OutOrStdout(); strings.ToLower(format) {
			case "text":
				_, err = io.WriteString(out, changes.Text())
			case "markdown", "md":
				_, err = io.WriteString(out, changes.Markdown())
			case "json":
				err = cli.PrintJSON(out, changes)
			default:
				err = fmt.Errorf("unknown format %q: use text, markdown or json", format)
			}
			if n := changes.Breaking(); err == nil && n > 0 {
				return cli.Finding(fmt.Sprintf("breaking changes: %d", n))
			}
			return err
		},
	}
	cmd.Flags().StringVar(&format, "format", "text", "text, markdown or json")
	cmd.Flags().BoolVar(&asJSON, "json", false, "the same as --format json")
	return cmd
}
