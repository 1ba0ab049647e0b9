package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bedel-mcp/bedel/internal/cli"
	"github.com/bedel-mcp/bedel/server/audit"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/settings"
	"github.com/bedel-mcp/bedel/server/store"
	"github.com/spf13/cobra"
)

func auditCommand() *cobra.Command {
	var state stateFlags
	var filter audit.Filter
	var since, outcome string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "audit",
		Short: "List the calls that keys have made, newest first",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if filter.Since, err = parseSince(since); err != nil {
				return err
			}
			filter.Tool = strings.ToLower(strings.TrimSpace(filter.Tool))
			if filter.Outcome = audit.Outcome(strings.ToLower(outcome)); outcome != "" && !slices.Contains(audit.Outcomes, filter.Outcome) {
				return fmt.Errorf("--outcome is one of %v", audit.Outcomes)
			}
			return state.withStore(cmd, func(ctx context.Context, st *store.Store, registry *keys.Registry) error {
				if filter.KeyID != "" {
					key, err := registry.Find(ctx, filter.KeyID)
					if err != nil {
						return err
					}
					filter.KeyID = key.ID
				}
				records, err := audit.New(st, logger(cmd)).List(ctx, filter)
				if err != nil {
					return err
				}
				if len(records) == filter.Limit && filter.Limit > 0 {
					fmt.Fprintf(cmd.ErrOrStderr(), "These are the latest %d records. --limit 0 lists all.\n", filter.Limit)
				}
				if asJSON {
					return cli.PrintJSON(cmd.OutOrStdout(), records)
				}
				rows := [][]string{{"TIME", "KEY", "USER", "TOOL", "COURSES", "OUTCOME", "TOOK", "DETAIL"}}
				for _, r := range records {
					rows = append(rows, []string{r.At.Local().Format(time.DateTime), r.KeyID, strings.TrimSpace(r.Username + " " + r.Actor), r.Tool,
						idList(r.Courses), string(r.Outcome), r.Duration.Round(time.Millisecond).String(), r.Detail})
				}
				return cli.PrintTable(cmd.OutOrStdout(), rows)
			})
		},
	}
	flags := cmd.Flags()
	state.add(flags)
	flags.StringVar(&filter.KeyID, "key", "", "only the calls of the key with this `id`")
	flags.StringVar(&filter.Tool, "tool", "", "only the calls of this `function`")
	flags.StringVar(&outcome, "outcome", "", fmt.Sprintf("only the calls that ended so: %v", audit.Outcomes))
	flags.StringVar(&since, "since", "", "only the calls in this last `period` (24h, 7d), or from this date (2027-01-31)")
	flags.IntVar(&filter.Limit, "limit", 1000, "list at most this many records; 0 lists all")
	flags.BoolVar(&asJSON, "json", false, "print JSON, which includes the arguments of writes")
	return cmd
}

func parseSince(text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if day, err := time.ParseInLocation(time.DateOnly, text, time.Local); err == nil {
		return day, nil
	}
	period, err := settings.ParseDuration(text)
	if err != nil {
		return time.Time{}, fmt.Errorf("--since: %w, or as a date such as 2027-01-31", err)
	}
	return time.Now().Add(-period), nil
}

func idList(ids []int64) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(ids), "[]"), " ", ",")
}
