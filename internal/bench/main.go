// Command bench measures Bedel beside direct calls to the disposable Moodle named
// by BEDEL_TEST_MOODLE, checks that their answers agree, and prints Markdown.
// It needs Linux, to read a process's memory. docs/performance.md has the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"runtime"

	"github.com/bedel-mcp/bedel/internal/moodletest"
	"github.com/bedel-mcp/bedel/internal/process"
)

type options struct {
	binary                           string
	repeats, slowRepeats, ownRepeats int
	only                             *regexp.Regexp
	scale                            bool
}

func main() {
	o := options{only: regexp.MustCompile("")}
	flag.StringVar(&o.binary, "bedel", "bin/bedel", "the `binary` to measure")
	flag.IntVar(&o.repeats, "repeats", 7, "timed runs of each call and task")
	flag.IntVar(&o.slowRepeats, "slow-repeats", 3, "timed runs of those that take over 2 s")
	flag.IntVar(&o.ownRepeats, "own-repeats", 101, "timed runs of each call against the instant stand-in")
	flag.TextVar(o.only, "only", o.only, "run only the calls and tasks whose names match this `pattern`")
	flag.BoolVar(&o.scale, "scale", false, "instead, compare the large course with one ten times its size")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, o)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// bench is a seeded site, and a state directory with a key for its teacher.
type bench struct {
	options
	site       *moodletest.Site
	school     moodletest.School
	state, key string
	direct     passThrough
}

func run(ctx context.Context, o options) (err error) {
	dir := os.Getenv(moodletest.Env)
	if dir == "" {
		return fmt.Errorf("set %s to the directory of a disposable Moodle", moodletest.Env)
	}
	if min(o.repeats, o.slowRepeats, o.ownRepeats) < 1 {
		return errors.New("every count of repeats must be at least 1")
	}
	b := &bench{options: o}
	if b.site, err = moodletest.Connect(ctx, dir); err != nil {
		return err
	}
	if b.school, err = b.site.SeedSchool(ctx, moodletest.LargeClass); err != nil {
		return err
	}
	b.direct.url = b.site.URL
	if b.direct.token, err = b.site.MintToken(ctx, "teacher"); err != nil {
		return err
	}
	if b.state, err = os.MkdirTemp("", "bedel-bench"); err != nil {
		return err
	}
	defer os.RemoveAll(b.state)
	revoke, err := b.setUp(ctx)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, revoke()) }()

	var release string
	if err := b.site.PHP.Run(ctx, `<?php global $CFG, $DB; return strtok($CFG->release, ' ') . ', PHP ' . PHP_VERSION . ', ' . $CFG->dbtype;`, nil, &release); err != nil {
		return err
	}
	before := process.LoadAverage()
	measure := b.compare
	if b.scale {
		measure = b.compareSizes
	}
	if err := measure(ctx); err != nil {
		return err
	}
	fmt.Printf("Moodle %s; %d cores; load average %s before and %s after; -repeats %d -slow-repeats %d -own-repeats %d.\n",
		release, runtime.NumCPU(), before, process.LoadAverage(), b.repeats, b.slowRepeats, b.ownRepeats)
	return nil
}
