package endurance

import (
	"bytes"
	"context"
	"flag"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/bedel-mcp/bedel/internal/moodletest"
	"github.com/bedel-mcp/bedel/internal/process"
	"github.com/bedel-mcp/bedel/server"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/settings"
)

var binary = flag.String("bedel", "", "absolute `path` of the binary to test")

func needBinary(t *testing.T) {
	t.Helper()
	if *binary == "" {
		t.Skip("takes minutes: run `make conformance`, `make load`, `make faults` or `make limits`")
	}
}

// rig is a `bedel serve` that reaches a real Moodle and its database through relays.
type rig struct {
	*process.Server
	t        *testing.T
	site     *moodletest.Site
	school   moodletest.School
	state    string
	moodle   *front
	database *relay
	flags    []string
	log      lockedBuffer
}

// newRig serves from the directory state, with toml as its settings.
func newRig(t *testing.T, state, toml string) *rig {
	needBinary(t)
	r := &rig{t: t, site: moodletest.Open(t), state: state}
	r.school = r.site.School(t)
	r.moodle = newFront(t, r.site.URL)
	var dsn string
	r.database, dsn = newDatabaseRelay(t, r.site)
	r.flags = []string{"serve", "--yes", "--state", state, "--moodle", r.site.Dir, "--moodle-dial", "http://" + r.moodle.address, "--moodle-db", dsn}
	if php := r.site.PHP.Command; php != "" {
		r.flags = append(r.flags, "--php", php)
	}
	check(t, os.WriteFile(filepath.Join(state, settings.FileName), []byte(toml), 0o600))
	r.start("127.0.0.1:0")
	t.Cleanup(func() {
		r.End(os.Kill)
		if crash := regexp.MustCompile(`(?s)(panic|fatal error).{0,1000}`).FindString(r.log.String()); crash != "" {
			t.Errorf("the log holds a crash: %s", crash)
		}
	})
	return r
}

func (r *rig) start(address string) {
	s, err := process.Start(exec.Command(*binary, append(r.flags, "--listen", address)...), &r.log)
	check(r.t, err)
	r.Server = s
}

// crash kills the server and starts it again at the same address.
func (r *rig) crash() {
	r.End(os.Kill)
	r.start(strings.TrimPrefix(r.URL, "http://"))
}

// inState opens the server's state as a command would. It is closed again, so that
// after a crash SQLite has to recover.
func (r *rig) inState(work func(context.Context, *server.Server)) {
	ctx := context.WithoutCancel(r.t.Context())
	s, err := server.Open(ctx, r.state, "", server.Connection{}, server.Address{}, slog.New(slog.DiscardHandler))
	check(r.t, err)
	defer s.Close()
	work(ctx, s)
}

// clients makes a key with write access for each user.
func (r *rig) clients(users ...string) (made []client) {
	r.inState(func(ctx context.Context, s *server.Server) {
		for _, user := range users {
			issued, err := s.Keys.Create(ctx, keys.Spec{User: user, Write: true})
			check(r.t, err)
			made = append(made, client{origin: r.URL, key: issued.JWT, keyID: issued.ID, user: user})
		}
	})
	return made
}

func (r *rig) megabytes(line string) float64 {
	n, err := r.Megabytes(line)
	check(r.t, err)
	return n
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}
