// Command bedel-gen is `bedel generate` alone, for go generate. It builds even
// when the generated wrappers do not, and reads the reference catalogue unless
// it is given a site or a file.
package main

import (
	"os"

	"github.com/bedel-mcp/bedel/gen"
	"github.com/bedel-mcp/bedel/internal/cli"
	"github.com/bedel-mcp/bedel/internal/gencmd"
)

func main() {
	cmd := gencmd.Command(gen.Catalog)
	cmd.Use = "bedel-gen [--moodle DIR | --catalog FILE] --out DIR"
	os.Exit(cli.Main(cmd))
}
