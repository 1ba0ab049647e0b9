package cli_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/bedel-mcp/bedel/internal/cli"
	"github.com/spf13/cobra"
)

func TestFlagsComeFromTheEnvironment(t *testing.T) {
	for name, value := range map[string]string{"MOODLE_URL": "from env", "NAME": "from env", "LISTEN": "", "COURSES": ""} {
		t.Setenv("BEDEL_"+name, value)
	}
	root := &cobra.Command{Use: "test"}
	url, name, listen := root.Flags().String("moodle-url", "", ""), root.Flags().String("name", "", ""), root.Flags().String("listen", "default", "")
	courses := root.Flags().StringArray("courses", nil, "")
	root.Run = func(cmd *cobra.Command, _ []string) {
		fmt.Fprintf(cmd.OutOrStdout(), "%s, %s, %s, %q", *url, *name, *listen, *courses)
	}
	var out strings.Builder
	cli.Run(t.Context(), root, []string{"--name", "given"}, nil, &out, &out)
	if want := `from env, given, default, [""]`; out.String() != want {
		t.Errorf("got %s, want %s", out.String(), want)
	}
}
