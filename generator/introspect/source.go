package introspect

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/spf13/pflag"
)

// AddFlags adds --moodle and --php.
func (p *PHP) AddFlags(flags *pflag.FlagSet) {
	flags.StringVar(&p.Dir, "moodle", "", "Moodle's `directory`, which holds config.php")
	flags.StringVar(&p.Command, "php", "php", "the `command` that runs PHP, such as \"docker exec -i moodle php\" or \"ssh lms php\"")
}

// Source is a command's choice between reading a site and reading a file.
type Source struct {
	PHP PHP
	// File is the path of a saved catalogue.
	File string
	// Fallback is the catalogue to use when neither is given, such as
	// gen.Catalog. If it is nil, one of them is required.
	Fallback []byte
}

// AddFlags adds --moodle, --php and --catalog.
func (s *Source) AddFlags(flags *pflag.FlagSet) {
	s.PHP.AddFlags(flags)
	flags.StringVar(&s.File, "catalog", "", "a catalogue `file` from \"bedel introspect\", in place of --moodle")
}

// Load returns the chosen catalogue. If both are given and only one came from
// its BEDEL_ variable, the one on the command line wins.
func (s *Source) Load(ctx context.Context) (*catalog.Catalog, error) {
	site, file := s.PHP.Dir != "", s.File != ""
	if site && file {
		site, file = s.PHP.Dir != os.Getenv("BEDEL_MOODLE"), s.File != os.Getenv("BEDEL_CATALOG")
		if site == file {
			return nil, errors.New("pass --moodle or --catalog, not both")
		}
	}
	switch {
	case site:
		return Catalog(ctx, &s.PHP)
	case file:
		return catalog.Load(s.File)
	case s.Fallback != nil:
		return catalog.Parse(s.Fallback)
	}
	return nil, errors.New("pass --moodle DIR to read a site, or --catalog FILE to read a saved catalogue")
}

// ReportSkipped writes one line for each function that c had to leave out.
func ReportSkipped(w io.Writer, c *catalog.Catalog) {
	for _, s := range c.Skipped {
		fmt.Fprintf(w, "Skipped %s (%s): %s\n", s.Name, s.Component, s.Reason)
	}
}
