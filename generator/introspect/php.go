// Package introspect runs PHP inside a Moodle site, and reads the site's
// catalogue that way.
package introspect

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	_ "embed" // For the PHP scripts.
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
	"strings"
	"time"

	"github.com/mattn/go-shellwords"
)

//go:embed runner.php
var runnerScript string

// The states of a site that pass by themselves or by an administrator's hand.
// Match them with [errors.Is].
var (
	ErrMaintenance    = errors.New("the site is in CLI maintenance mode: try again after `php admin/cli/maintenance.php --disable`")
	ErrUpgradePending = errors.New("the site is being upgraded or awaits its upgrade: try again after `php admin/cli/upgrade.php`")
	ErrDatabase       = errors.New("the site cannot reach its database: check that it is running, and the settings in config.php")
)

// PHP runs scripts inside one Moodle site. It is safe for concurrent use.
//
// Script and input travel on standard input, so nothing is installed in the
// site and no secret shows in a process list. A PHP that starts as root becomes
// the owner of the data root before it loads Moodle.
type PHP struct {
	// Command starts PHP's command-line binary, in shell words: "php" (the
	// default), "docker exec -i moodle php" or "ssh lms php". No shell runs it.
	Command string
	// Dir is Moodle's directory as that PHP sees it.
	Dir string
}

// Run runs script, the text of a PHP file, in the global scope of the loaded
// site. The script finds input, as JSON decodes to arrays, in $input. What it
// returns is decoded into output unless that is nil; what it prints is ignored.
// An exception, a fatal error and an exit are all errors.
//
// The script is not run on a site in CLI maintenance ([ErrMaintenance]) or one
// whose code is ahead of its database ([ErrUpgradePending]).
func (p *PHP) Run(ctx context.Context, script string, input, output any) error {
	return p.run(ctx, request{Script: script, Input: input}, output)
}

// RunDuringUpgrade is [PHP.Run] for a script that is also safe during
// maintenance and before an upgrade, such as one that only reads settings.
func (p *PHP) RunDuringUpgrade(ctx context.Context, script string, input, output any) error {
	return p.run(ctx, request{Script: script, Input: input, DuringUpgrade: true}, output)
}

// request is what runner.php is asked to do.
type request struct {
	Marker        string `json:"marker"`
	Dir           string `json:"dir"`
	DataRoot      string `json:"dataRoot"`
	DuringUpgrade bool   `json:"duringUpgrade"`
	Script        string `json:"script"`
	Input         any    `json:"input"`
}

// message is one line from runner.php. One field is set.
type message struct {
	// Progress is sent by a script whose work must outlive a crash.
	Progress json.RawMessage `json:"progress"`
	Result   json.RawMessage `json:"result"`
	DataRoot string          `json:"dataRoot"`
	Failure  *failure        `json:"failure"`
}

type failure struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

// outcome is all that one PHP process sent.
type outcome struct {
	progress []json.RawMessage
	result   json.RawMessage
	dataRoot string
}

func (p *PHP) run(ctx context.Context, req request, output any) error {
	out, err := p.execute(ctx, req)
	if err != nil || output == nil {
		return err
	}
	if err := json.Unmarshal(out.result, output); err != nil {
		return fmt.Errorf("reading PHP's result: %w", err)
	}
	return nil
}

// execute returns the progress made even when it returns an error.
func (p *PHP) execute(ctx context.Context, req request) (outcome, error) {
	if p.Dir == "" {
		return outcome{}, errors.New("no Moodle directory: pass --moodle DIR")
	}
	req.Dir, req.Marker = p.Dir, rand.Text()
	out, err := p.process(ctx, req)
	if err == nil && out.dataRoot != "" {
		req.DataRoot = out.dataRoot
		return p.process(ctx, req)
	}
	return out, err
}

func (p *PHP) process(ctx context.Context, req request) (outcome, error) {
	command := cmp.Or(strings.TrimSpace(p.Command), "php")
	parser := shellwords.NewParser()
	words, err := parser.Parse(command)
	if err != nil || len(words) == 0 || parser.Position >= 0 {
		return outcome{}, errors.New(`--php must be one command with balanced quotes and no shell operators, such as "docker exec -i moodle php"`)
	}
	encoded, err := json.Marshal(req)
	if err != nil {
		return outcome{}, fmt.Errorf("encoding the input for PHP: %w", err)
	}
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	cmd.Stdin = strings.NewReader(strings.Replace(runnerScript, "{{request}}", base64.StdEncoding.EncodeToString(encoded), 1))
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	cmd.WaitDelay = time.Second // A child, such as ssh's control master, may keep the pipes open.
	runErr := cmd.Run()
	if ctx.Err() != nil {
		return outcome{}, fmt.Errorf("running PHP: %w", ctx.Err())
	}
	if errors.Is(runErr, exec.ErrNotFound) || errors.Is(runErr, fs.ErrNotExist) {
		return outcome{}, fmt.Errorf("%s was not found: install PHP's command-line binary, or say how to run it with --php", words[0])
	}

	out, failed, stray := readMessages(stdout.Bytes(), req.Marker)
	if out.result != nil || out.dataRoot != "" {
		return out, nil
	}
	printed := cmp.Or(oneLine(stray), oneLine(stderr.String()), "it printed nothing")
	switch {
	case failed != nil:
		return out, failed.err(printed)
	case strings.Contains(stray, "bedel_runner"):
		// The command echoed the script, and with it the input.
		return out, fmt.Errorf("%s did not run the script: --php must end with PHP's command-line binary", words[0])
	case runErr != nil:
		return out, fmt.Errorf("%s failed (%w): %s", words[0], runErr, cmp.Or(oneLine(stderr.String()), printed))
	}
	return out, fmt.Errorf("%s did not run the script (%s): --php must start PHP's command-line binary and pass standard input on, as `docker exec -i` does", words[0], printed)
}

// readMessages separates the runner's messages from whatever else was printed.
func readMessages(stdout []byte, marker string) (out outcome, failed *failure, stray string) {
	var rest strings.Builder
	for line := range bytes.Lines(stdout) {
		body, marked := bytes.CutPrefix(line, []byte(marker))
		var m message
		switch {
		case !marked:
			rest.Write(line)
		case json.Unmarshal(body, &m) != nil:
			// Cut short by a crash, which the missing result reports.
		case m.Progress != nil:
			out.progress = append(out.progress, m.Progress)
		default:
			out.result, out.dataRoot, failed = m.Result, m.DataRoot, m.Failure
		}
	}
	return out, failed, rest.String()
}

func (f *failure) err(printed string) error {
	switch f.Code {
	case "maintenance":
		return ErrMaintenance
	case "upgrade":
		return ErrUpgradePending
	case "database":
		return fmt.Errorf("%w (%s)", ErrDatabase, oneLine(f.Message))
	case "exit":
		if strings.Contains(printed, "dataroot") {
			printed += " (PHP must run as the web server's user or as root)"
		}
		return fmt.Errorf("PHP exited early: %s", printed)
	}
	return errors.New(oneLine(f.Message))
}

// oneLine makes PHP's output fit an error message.
func oneLine(s string) string {
	const limit = 500
	s = strings.Join(strings.Fields(s), " ")
	if len(s) > limit {
		s = s[:limit] + "..."
	}
	return strings.ToValidUTF8(s, "")
}
