package main

import (
	"github.com/bedel-mcp/bedel/internal/gencmd"
	"github.com/spf13/cobra"
)

func generateCommand() *cobra.Command { return gencmd.Command(nil) }
