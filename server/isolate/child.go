package isolate

import (
	"fmt"
	"io"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"strconv"
	"time"
)

// childName is a child's os.Args[0]. The job, time and memory follow it.
const childName = "bedel-isolate"

// A child's exit codes. The Go runtime uses 2 when it crashes.
const (
	exitFailed = 10 + iota
	exitTime
	exitMemory
)

// serveIfChild does not return in a process that was started to run this job.
func serveIfChild(name string, run func([]byte) ([]byte, error)) {
	if len(os.Args) != 4 || os.Args[0] != childName || os.Args[1] != name {
		return
	}
	if err := serve(os.Args[2], os.Args[3], run); err != nil {
		fmt.Fprint(os.Stderr, err)
		os.Exit(exitFailed)
	}
	os.Exit(0)
}

func serve(nanoseconds, bytes string, run func([]byte) ([]byte, error)) error {
	duration, err := strconv.ParseInt(nanoseconds, 10, 64)
	if err != nil {
		return err
	}
	memory, err := strconv.ParseInt(bytes, 10, 64)
	if err != nil {
		return err
	}
	runtime.GOMAXPROCS(min(runtime.GOMAXPROCS(0), 2))
	// Collect garbage in earnest before the limit, so that only live data hits it.
	debug.SetMemoryLimit(memory / 4 * 3)
	if err := limitAddressSpace(memory); err != nil {
		return fmt.Errorf("limiting the child's memory: %w", err)
	}
	go watch(time.Now().Add(time.Duration(duration)), memory)

	input, err := io.ReadAll(os.Stdin)
	if err != nil {
		return err
	}
	output, err := run(input)
	if err != nil {
		return err
	}
	_, err = os.Stdout.Write(output)
	return err
}

// watch ends the process when it passes a limit. The parent keeps the time too,
// but a child must also end if its parent has died.
func watch(deadline time.Time, memory int64) {
	samples := []metrics.Sample{
		{Name: "/memory/classes/total:bytes"},
		{Name: "/memory/classes/heap/released:bytes"},
	}
	for now := range time.Tick(5 * time.Millisecond) {
		metrics.Read(samples)
		if samples[0].Value.Uint64()-samples[1].Value.Uint64() > uint64(memory) {
			os.Exit(exitMemory)
		}
		if now.After(deadline) {
			os.Exit(exitTime)
		}
	}
}
