// Package gencmd is the command that both `bedel generate` and bedel-gen run.
// It imports no generated code, so it builds even when that does not.
package gencmd

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/generator/emit"
	"github.com/bedel-mcp/bedel/generator/introspect"
	"github.com/bedel-mcp/bedel/internal/cli"
	"github.com/spf13/cobra"
)

const catalogFile = "catalog.json"

type job struct {
	source      introspect.Source
	options     emit.Options
	out         string
	check       bool
	saveCatalog bool
}

// Command returns the command. fallback is the catalogue to use when it is
// given no other, or nil to require one.
func Command(fallback []byte) *cobra.Command {
	j := &job{source: introspect.Source{Fallback: fallback}}
	cmd := &cobra.Command{
		Use:   "generate (--moodle DIR | --catalog FILE) --out DIR",
		Short: "Generate typed Go wrappers and JSON Schemas",
		Long: `Generate writes a Go package for each area of Moodle to DIR/moodle, the REST
client that they use to DIR/rest, and JSON Schemas to DIR/schemas. The code needs
only the standard library. Files that it did not write are never touched.`,
		Example: `  bedel generate --moodle /var/www/moodle --out internal/lms
  bedel generate --catalog catalog.json --out lms --only 'core_course_*,mod_quiz_get_*'
  bedel generate --catalog catalog.json --out lms --check`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return j.run(cmd) },
	}
	flags := cmd.Flags()
	j.source.AddFlags(flags)
	flags.StringVar(&j.out, "out", "", "the `directory` to write to")
	flags.StringVar(&j.options.Package, "package", "", "the import `path` of --out (default: from the go.mod above it)")
	flags.StringSliceVar(&j.options.Only, "only", nil, "generate only the functions that match these `globs`")
	flags.BoolVar(&j.options.Docs, "docs", false, "add Moodle's descriptions, which are GPL text, for private use")
	flags.BoolVar(&j.check, "check", false, "write nothing; name each file that is out of date, and exit 1 if any is")
	flags.BoolVar(&j.saveCatalog, "save-catalog", false, "also keep the catalogue in --out, as "+catalogFile)
	return cmd
}

func (j *job) run(cmd *cobra.Command) (err error) {
	if j.out == "" {
		return errors.New("pass --out DIR, the directory to write to")
	}
	if j.options.Package == "" {
		if j.options.Package, err = emit.ImportPath(j.out); err != nil {
			return err
		}
	}
	c, err := j.source.Load(cmd.Context())
	if err != nil {
		return err
	}
	stderr := cmd.ErrOrStderr()
	introspect.ReportSkipped(stderr, c)
	if !j.options.Docs {
		c = c.Signatures()
	} else if !slices.ContainsFunc(c.Functions, func(f *catalog.Function) bool { return f.Description != "" }) {
		return errors.New("--docs needs descriptions, and this catalogue has only signatures: read a site with --moodle")
	}
	output, err := emit.Generate(c, j.options)
	if err != nil {
		return err
	}
	for _, note := range output.Renamed {
		fmt.Fprintf(stderr, "Name collision: %s.\n", note)
	}
	changes, err := j.apply(output, c)
	if err != nil {
		return err
	}
	if j.check && len(changes) > 0 {
		for _, change := range changes {
			fmt.Fprintf(cmd.OutOrStdout(), "%-7s  %s\n", change.Drift, filepath.Join(j.out, change.Path))
		}
		return cli.Finding(fmt.Sprintf("files out of date: %d; run the same command without --check", len(changes)))
	}
	fmt.Fprintf(stderr, "%s is up to date with Moodle %s. Functions: %d. Files changed: %d.\n", j.out, c.Release, output.Functions, len(changes))
	return nil
}

// apply returns the files that differ and, unless it is only checking, updates them.
func (j *job) apply(output *emit.Output, c *catalog.Catalog) ([]emit.Change, error) {
	saved, err := j.catalogChange(c)
	if err != nil {
		return nil, err
	}
	if j.check {
		changes, err := output.Compare(j.out)
		return append(saved, changes...), err
	}
	changes, err := output.Write(j.out)
	if err == nil && saved != nil {
		err = c.Save(filepath.Join(j.out, catalogFile))
	}
	return append(saved, changes...), err
}

// catalogChange returns the change that --save-catalog calls for, if any.
func (j *job) catalogChange(c *catalog.Catalog) ([]emit.Change, error) {
	if !j.saveCatalog {
		return nil, nil
	}
	want, err := c.Marshal()
	if err != nil {
		return nil, err
	}
	file := filepath.Join(j.out, catalogFile)
	have, err := os.ReadFile(file)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return []emit.Change{{Path: catalogFile, Drift: emit.Missing}}, nil
	case err != nil || bytes.Equal(bytes.ReplaceAll(have, []byte("\r\n"), []byte("\n")), want):
		return nil, err
	}
	if _, err := catalog.Parse(have); err != nil {
		return nil, fmt.Errorf("%s is in the way: %w", file, err)
	}
	return []emit.Change{{Path: catalogFile, Drift: emit.Changed}}, nil
}
