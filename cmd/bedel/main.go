// Command bedel serves a Moodle site's web services to AI assistants over MCP.
package main

import (
	"os"
	_ "time/tzdata" // Users' time zones work on a host without a zone database.

	"github.com/bedel-mcp/bedel/internal/cli"
	"github.com/spf13/cobra"
)

func main() {
	os.Exit(cli.Main(rootCommand()))
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "bedel",
		Short: "Connect AI assistants to Moodle",
		Long:  "Bedel serves a Moodle site's web services to AI assistants over MCP.\nEvery flag is also BEDEL_<FLAG> in the environment: --moodle-url is BEDEL_MOODLE_URL.",
	}
	root.AddCommand(introspectCommand(), generateCommand())
	root.AddCommand(diffCommand())
	root.AddCommand(searchCommand())
	root.AddCommand(catalogCommand(), uninstallCommand())
	root.AddCommand(demoCommand(), serveCommand(), keyCommand(), callCommand(), auditCommand())
	root.AddCommand(pluginCommand())
	root.AddCommand(inviteCommand())
	root.AddCommand(stateCommand())
	root.AddCommand(doctorCommand(), backupCommand(), restoreCommand(), secretCommand(), versionCommand())
	return root
}
