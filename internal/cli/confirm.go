package cli

import (
	"bufio"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
)

// Confirm shows a list of changes and, unless yes is set, asks whether to make
// them. Any answer but yes is an error.
func Confirm(cmd *cobra.Command, yes bool, heading string, changes []string) error {
	w := cmd.ErrOrStderr()
	fmt.Fprintf(w, "%s:\n  - %s\n", heading, strings.Join(changes, "\n  - "))
	if yes {
		fmt.Fprintln(w)
		return nil
	}
	fmt.Fprint(w, "Go ahead? [y/N] ")
	answers := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n') // No input means no.
		answers <- strings.ToLower(strings.TrimSpace(line))
	}()
	var answer string
	select {
	case answer = <-answers:
	case <-cmd.Context().Done():
	}
	fmt.Fprintln(w)
	if answer != "y" && answer != "yes" {
		return errors.New("nothing was changed: answer y, or give --yes")
	}
	return nil
}
