// Package process runs the bedel binary for the bench and the endurance tests.
// It needs Linux, to read a process's memory.
package process

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
)

// Server is a running `bedel serve` or `bedel demo`.
type Server struct {
	// URL is the server's origin.
	URL string
	PID int

	cmd *exec.Cmd
	// ended closes when the process has gone.
	ended chan struct{}
}

var serving = regexp.MustCompile(`^Serving .* at (\S+)/mcp\b`)

// Start starts cmd and waits until it serves. What it writes to standard error
// from then on goes to log.
func Start(cmd *exec.Cmd, log io.Writer) (*Server, error) {
	stderr, err := cmd.StderrPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, err
	}
	var said strings.Builder
	for lines := bufio.NewReader(stderr); ; {
		line, err := lines.ReadString('\n')
		said.WriteString(line)
		if err != nil {
			return nil, fmt.Errorf("bedel did not start: %w\n%s", cmd.Wait(), &said)
		}
		if match := serving.FindStringSubmatch(line); match != nil {
			s := &Server{URL: match[1], PID: cmd.Process.Pid, cmd: cmd, ended: make(chan struct{})}
			go func() {
				defer close(s.ended)
				_, _ = io.Copy(log, lines)
				_ = cmd.Wait() // It reports the signal.
			}()
			return s, nil
		}
	}
}

// End sends a signal and waits until the process has gone.
func (s *Server) End(signal os.Signal) {
	_ = s.cmd.Process.Signal(signal) // It may have gone already.
	<-s.ended
}

// The lines of /proc/PID/status that give resident memory: now, its private part, and at its peak.
const (
	Resident = "VmRSS"
	Private  = "RssAnon"
	Peak     = "VmHWM"
)

// Megabytes reads one of those lines.
func (s *Server) Megabytes(line string) (float64, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.PID))
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(status), line+":")
	number, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
	kibibytes, err := strconv.ParseFloat(number, 64)
	return kibibytes * 1024 / 1e6, err
}

// LoadAverage is the machine's load over the last minute, for a caption.
func LoadAverage() string {
	data, _ := os.ReadFile("/proc/loadavg") // A caption can do without.
	first, _, _ := strings.Cut(string(data), " ")
	return first
}
