package main

import (
	"context"
	"fmt"
	"strconv"

	"github.com/bedel-mcp/bedel/internal/cli"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/rotation"
	"github.com/bedel-mcp/bedel/server/secret"
	"github.com/bedel-mcp/bedel/server/store"
	"github.com/spf13/cobra"
)

func secretCommand() *cobra.Command {
	var state stateFlags
	var asJSON, yes bool
	group := &cobra.Command{Use: "secret", Short: "Rotate the secret that signs keys and encrypts tokens"}
	state.add(group.PersistentFlags())
	add := func(name, short string, work func(context.Context, *cobra.Command, *store.Store, *keys.Registry) error) *cobra.Command {
		cmd := &cobra.Command{Use: name, Short: short, Args: cobra.NoArgs, RunE: func(cmd *cobra.Command, _ []string) error {
			return state.withStore(cmd, func(ctx context.Context, st *store.Store, registry *keys.Registry) error {
				return work(ctx, cmd, st, registry)
			})
		}}
		group.AddCommand(cmd)
		return cmd
	}
	add("list", "List the secret's generations, and the keys that each signed", func(ctx context.Context, cmd *cobra.Command, st *store.Store, registry *keys.Registry) error {
		return listGenerations(ctx, cmd, st, registry, asJSON)
	}).Flags().BoolVar(&asJSON, "json", false, "print JSON")
	add("prepare", "Add the next secret without using it, for replicas with their own copy of the file", func(_ context.Context, cmd *cobra.Command, st *store.Store, _ *keys.Registry) error {
		if err := st.Secret.Prepare(); err != nil {
			return err
		}
		fmt.Fprintf(cmd.ErrOrStderr(), "Copy %s to every replica, then run `bedel secret rotate`.\n", st.Secret.Path())
		return nil
	})
	add("rotate", "Sign and encrypt with a new secret; existing keys go on working", func(ctx context.Context, cmd *cobra.Command, st *store.Store, _ *keys.Registry) error {
		resealed, err := rotation.Rotate(ctx, st)
		if err != nil {
			return err
		}
		fmt.Fprintf(cmd.ErrOrStderr(), "The secret is now %s, and %d stored values were encrypted again. Take a new backup.\n"+
			"What the old secret signed works until `bedel secret retire`.\n", st.Secret.ID(), resealed)
		remindOfReplicas(cmd, st)
		return nil
	})
	add("retire", "Forget the old secrets, which ends what they signed", func(ctx context.Context, cmd *cobra.Command, st *store.Store, registry *keys.Registry) error {
		return retireSecrets(ctx, cmd, st, registry, yes)
	}).Flags().BoolVar(&yes, "yes", false, "retire without asking")
	return group
}

func listGenerations(ctx context.Context, cmd *cobra.Command, st *store.Store, registry *keys.Registry, asJSON bool) error {
	type listed struct {
		secret.Generation
		Keys []string `json:"keys"`
	}
	var list []listed
	rows := [][]string{{"ID", "STAGE", "KEYS"}}
	for _, g := range st.Secret.Generations() {
		signed, err := rotation.Dependants(ctx, registry, g)
		if err != nil {
			return err
		}
		ids := []string{}
		for _, k := range signed {
			ids = append(ids, k.ID)
		}
		list, rows = append(list, listed{g, ids}), append(rows, []string{g.ID, string(g.Stage), strconv.Itoa(len(ids))})
	}
	if asJSON {
		return cli.PrintJSON(cmd.OutOrStdout(), list)
	}
	return cli.PrintTable(cmd.OutOrStdout(), rows)
}

func retireSecrets(ctx context.Context, cmd *cobra.Command, st *store.Store, registry *keys.Registry, yes bool) error {
	old := rotation.Old(st.Secret)
	if len(old) == 0 {
		fmt.Fprintln(cmd.ErrOrStderr(), "There is no old secret.")
		return nil
	}
	signed, err := rotation.Dependants(ctx, registry, old...)
	if err != nil {
		return err
	}
	losses := []string{"File links from before the rotation, and OAuth clients that have not refreshed since, which must connect again"}
	for _, k := range signed {
		losses = append(losses, fmt.Sprintf("Key %s (%q, of %s), until `bedel key rotate %[1]s` replaces it", k.ID, k.Name, k.Username))
	}
	if err := cli.Confirm(cmd, yes, "These will stop working", losses); err != nil {
		return err
	}
	if err := rotation.Retire(ctx, st, old); err != nil {
		return err
	}
	fmt.Fprintln(cmd.ErrOrStderr(), "The old secrets are retired.")
	remindOfReplicas(cmd, st)
	return nil
}

func remindOfReplicas(cmd *cobra.Command, st *store.Store) {
	if st.Shared() {
		fmt.Fprintf(cmd.ErrOrStderr(), "Copy %s to each replica that has its own.\n", st.Secret.Path())
	}
}
