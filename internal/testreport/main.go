// Command testreport runs go test with its arguments. It prints failures in
// full, and ends with the reasons for which tests were skipped.
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
)

func main() {
	args := []string{"test", "-json", "-timeout=40m"}
	if os.Getenv("BEDEL_TEST_MOODLE") != "" {
		args = append(args, "-p=1", "-count=1") // The site is shared, and not in Go's cache key.
	}
	test := exec.Command("go", append(args, os.Args[1:]...)...)
	// Property tests try the same values each time, unless RAPID_SEED says otherwise.
	test.Env = append([]string{"RAPID_SEED=1"}, os.Environ()...)
	test.Stderr = os.Stderr
	events, err := test.StdoutPipe()
	if err == nil {
		err = test.Start()
	}
	if err == nil {
		err = errors.Join(report(os.Stdout, events), test.Wait())
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "go test:", err)
		os.Exit(1)
	}
}

// event is a line of go test -json.
type event struct {
	Action, Package, Test, Output string
	Elapsed                       float64
}

var logLine = regexp.MustCompile(`(?m)^\s+\S+\.go:\d+: (.*)$`)

func report(w io.Writer, events io.Reader) error {
	running := map[[2]string]string{} // The output of each unfinished test.
	ended, skips := map[string]int{}, map[string]int{}
	for decoder := json.NewDecoder(events); ; {
		var e event
		if err := decoder.Decode(&e); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		key := [2]string{e.Package, e.Test}
		switch e.Action {
		case "build-output":
			fmt.Fprint(w, e.Output)
		case "output":
			running[key] += e.Output
		case "pass", "fail", "skip":
			switch {
			case e.Action == "fail":
				fmt.Fprint(w, running[key])
			case e.Test == "" && e.Action == "pass":
				fmt.Fprintf(w, "ok  \t%s\t%.1fs\n", e.Package, e.Elapsed)
			case e.Test != "" && e.Action == "skip":
				reason := "no reason given"
				if lines := logLine.FindAllStringSubmatch(running[key], -1); lines != nil {
					reason = lines[len(lines)-1][1]
				}
				skips[reason]++
			}
			if delete(running, key); e.Test != "" {
				ended[e.Action]++
			}
		}
	}
	// What is left was cut short by a panic or a time-out.
	fmt.Fprint(w, strings.Join(slices.Collect(maps.Values(running)), ""))
	for _, reason := range slices.Sorted(maps.Keys(skips)) {
		fmt.Fprintf(w, "skipped %d: %s\n", skips[reason], reason)
	}
	_, err := fmt.Fprintf(w, "%d passed, %d failed, %d skipped\n", ended["pass"], ended["fail"], ended["skip"])
	return err
}
