package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/netip"

	"github.com/bedel-mcp/bedel/internal/cli"
	"github.com/bedel-mcp/bedel/server"
	"github.com/bedel-mcp/bedel/server/gateway"
	"github.com/bedel-mcp/bedel/server/toolset"
	"github.com/spf13/cobra"
)

func callCommand() *cobra.Command {
	var state stateFlags
	var key string
	var call toolset.Call
	cmd := &cobra.Command{
		Use:   "call --key KEY TOOL [JSON | -]",
		Short: "Make one call as an assistant with that key would",
		Long: "Make one call as an assistant with that key would. TOOL is any function in the key's reach, or a meta-tool.\n" +
			"The exit code is 1 if nothing ran because the call needs confirmation.",
		Example: `  bedel call --key "$KEY" core_course_get_contents '{"courseid": 4}'
  bedel call --key "$KEY" moodle_find_tools '{"query": "class list"}'`,
		Args: cobra.RangeArgs(1, 2),
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			if key == "" {
				return errors.New("give a key with --key or BEDEL_KEY")
			}
			call.Name, call.Arguments = args[0], []byte("{}")
			if len(args) == 2 {
				call.Arguments = []byte(args[1])
			}
			if string(call.Arguments) == "-" {
				if call.Arguments, err = io.ReadAll(cmd.InOrStdin()); err != nil {
					return err
				}
			}
			call.Progress = func(p gateway.Progress) {
				fmt.Fprintf(cmd.ErrOrStderr(), "%s: %d of %d\n", p.Message, p.Done, p.Total)
			}
			return state.withServer(cmd, func(ctx context.Context, s *server.Server) error {
				session, err := s.Gateway.Open(ctx, key, netip.AddrFrom4([4]byte{127, 0, 0, 1}))
				if err != nil {
					return err
				}
				result, err := call.Do(ctx, session)
				if err != nil {
					return err
				}
				fmt.Fprintf(cmd.OutOrStdout(), "%s\n", result.JSON)
				switch {
				case result.Preview != nil:
					return cli.Finding("nothing was changed: to go ahead, repeat the command with --confirm " + result.Preview.Token)
				case result.Failed:
					return errors.New("every item failed")
				}
				return nil
			})
		},
	}
	state.addSite(cmd.Flags())
	cmd.Flags().StringVar(&key, "key", "", "the `key` to call with")
	cmd.Flags().StringVar(&call.Confirm, "confirm", "", "the `token` from a destructive call's preview")
	return cmd
}
