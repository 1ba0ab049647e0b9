// Package isolate runs work on untrusted input in a child process, which can be
// stopped when it takes too much time or memory. A goroutine cannot.
//
// The child is the running binary with an empty environment. It is a guard on
// resources, not a sandbox: a job has the server's access to files.
package isolate

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"time"
)

// Limits bound one run of a job. A zero field takes its default.
type Limits struct {
	// Time is counted from the start of the child. The default is 2 seconds.
	Time time.Duration
	// Memory is in bytes, and includes the input. The default is 256 MiB.
	Memory int64
	// Output is in bytes. The default is 16 MiB.
	Output int64
}

// The limits that a run can pass, for [errors.Is].
var (
	ErrTime   = errors.New("it ran past the time limit")
	ErrMemory = errors.New("it ran past the memory limit")
	ErrOutput = errors.New("its output is past the limit")
)

// Job is work that can be run in a child process.
type Job struct {
	name string
	// slots bounds how many children run at once. Each job has its own, so slow
	// documents do not hold up quick queries.
	slots chan struct{}
}

// Register declares a job. Call it in a package-level variable declaration:
//
//	var job = isolate.Register("name", run)
//
// In a child started for this job, Register calls run and exits. So the child
// needs no help from main, works in test binaries, and skips the initialisation
// of later packages. For the same reason run cannot rely on init functions of
// its own package.
func Register(name string, run func(input []byte) ([]byte, error)) *Job {
	serveIfChild(name, run)
	return &Job{name: name, slots: make(chan struct{}, min(max(runtime.GOMAXPROCS(0)/2, 2), 4))}
}

// maxMessage bounds what is kept of a child's standard error.
const maxMessage = 2000

// Run gives input to the job in a new process and returns its output. It waits
// its turn if the job is busy. An error of the job arrives as text only.
func (j *Job) Run(ctx context.Context, input []byte, limits Limits) ([]byte, error) {
	limits = Limits{cmp.Or(limits.Time, 2*time.Second), cmp.Or(limits.Memory, 256<<20), cmp.Or(limits.Output, 16<<20)}
	errMemory := fmt.Errorf("%w of %s", ErrMemory, size(limits.Memory))
	errTime := fmt.Errorf("%w of %s", ErrTime, limits.Time)
	if int64(len(input)) > limits.Memory {
		return nil, errMemory
	}
	path, err := executable()
	if err != nil {
		return nil, fmt.Errorf("finding Bedel's own binary: %w", err)
	}
	select {
	case j.slots <- struct{}{}:
		defer func() { <-j.slots }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	ctx, cancel := context.WithTimeoutCause(ctx, limits.Time, errTime)
	defer cancel()

	stdout := &capped{max: limits.Output, full: func() { stop(fmt.Errorf("%w of %s", ErrOutput, size(limits.Output))) }}
	stderr := &capped{max: maxMessage, full: func() {}}
	cmd := exec.CommandContext(ctx, path)
	cmd.Args = []string{childName, j.name, strconv.FormatInt(int64(limits.Time), 10), strconv.FormatInt(limits.Memory, 10)}
	cmd.Env = []string{}
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(input), stdout, stderr
	err = cmd.Run()

	message := strings.ToValidUTF8(string(stderr.data), "")
	switch code := cmd.ProcessState.ExitCode(); {
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case err == nil:
		return stdout.data, nil
	case code == exitFailed:
		return nil, errors.New(message)
	case code == exitTime:
		return nil, errTime
	case code == exitMemory || outOfMemory(message):
		return nil, errMemory
	}
	// Only the first line: the rest is a stack trace.
	first, _, _ := strings.Cut(message, "\n")
	return nil, fmt.Errorf("the %s process failed (%w) %s", j.name, err, first)
}

// outOfMemory reports whether message is the Go runtime's, or the race
// detector's, for a refused allocation, stack or thread.
func outOfMemory(message string) bool {
	for _, sign := range []string{
		"out of memory", "cannot allocate memory", "stack overflow", "pthread_create failed",
		"address space collisions", "failed to allocate",
	} {
		if strings.Contains(message, sign) {
			return true
		}
	}
	return false
}

func size(n int64) string {
	if n%(1<<20) == 0 {
		return fmt.Sprintf("%d MiB", n>>20)
	}
	return fmt.Sprintf("%d bytes", n)
}

// capped keeps the first max bytes written to it, and calls full if more come.
type capped struct {
	data []byte
	max  int64
	full func()
}

func (c *capped) Write(p []byte) (int, error) {
	n := min(int64(len(p)), c.max-int64(len(c.data)))
	c.data = append(c.data, p[:n]...)
	if n < int64(len(p)) {
		c.full()
	}
	return len(p), nil
}
