package chat_test

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/bedel-mcp/bedel/server"
	"github.com/bedel-mcp/bedel/server/chat"
	"github.com/bedel-mcp/bedel/server/chat/ledger"
	"github.com/bedel-mcp/bedel/server/chat/model"
	"github.com/bedel-mcp/bedel/server/chat/model/modeltest"
	"github.com/bedel-mcp/bedel/server/demosite"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/members"
	"github.com/bedel-mcp/bedel/server/settings"
	"github.com/bedel-mcp/bedel/server/site"
	"github.com/bedel-mcp/bedel/server/store"
	"github.com/bedel-mcp/bedel/server/store/storetest"
)

type reply = modeltest.Reply

var protocols = []string{chat.Anthropic, chat.Compatible}

// round is what [modeltest.Usage] costs at the starting rates.
const round = ledger.Amount(1000*3 + 100*15 + 2000*3/10)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func holds(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing from: %.2000s", want, text)
		}
	}
}

// rig is a Bedel that can be restarted, with a scripted model.
type rig struct {
	*server.Server
	t     *testing.T
	demo  *demosite.Demo
	model *modeltest.Server
	key   keys.Issued
	dsn   string
	stop  func()
}

// simulated starts a rig for the simulated school, whose chat is off.
func simulated(t *testing.T) *rig {
	demo := must(demosite.Start(t.Context()))
	t.Cleanup(func() { demo.Close() })
	r := start(t, demo.Site)
	r.demo = demo
	return r
}

func start(t *testing.T, link *site.Site) *rig {
	r := &rig{t: t, model: modeltest.Start(t), dsn: storetest.DSN(t, storetest.Chosen())}
	r.serve(link, t.TempDir(), "127.0.0.1:0")
	r.key = must(r.Keys.Create(t.Context(), keys.Spec{User: "teacher", Name: "Staff room", Write: true}))
	return r
}

func (r *rig) serve(link *site.Site, dir, address string) {
	ctx, cancel := context.WithCancel(r.t.Context())
	st, listener := must(store.OpenAt(ctx, dir, r.dsn)), must(net.Listen("tcp", address))
	s := must(server.New(ctx, server.Config{Store: st, Site: link, Settings: settings.Default(), Logger: slog.New(slog.NewTextHandler(r.t.Output(), &slog.HandlerOptions{Level: slog.LevelError})),
		Address: must(server.NewAddress(listener.Addr(), "", server.Loopback))}))
	served, accepting := make(chan error), &watchedListener{Listener: listener, begun: make(chan struct{})}
	go func() { served <- s.Serve(ctx, accepting) }()
	<-accepting.begun
	r.Server, r.stop = s, sync.OnceFunc(func() {
		cancel()
		accepting.hangUp()
		check(r.t, <-served)
		check(r.t, s.Close())
		st.Close()
	})
	r.t.Cleanup(r.stop)
}

// watchedListener tells when the server has started, and drops its connections as
// the end of a process would.
type watchedListener struct {
	net.Listener
	once  sync.Once
	begun chan struct{}
	conns sync.Map
}

func (l *watchedListener) Accept() (net.Conn, error) {
	l.once.Do(func() { close(l.begun) })
	conn, err := l.Listener.Accept()
	if err == nil {
		l.conns.Store(conn, true)
	}
	return conn, err
}

func (l *watchedListener) hangUp() {
	for conn := range l.conns.Range {
		conn.(net.Conn).Close()
	}
}

// image copies the state as a crash at this moment would leave it. A database
// server's is not copied, so the restart that follows is then an orderly one.
func (r *rig) image() (dir string) {
	if r.Store.Shared() {
		return r.Store.Dir
	}
	dir = r.t.TempDir()
	must(r.Store.ExecContext(r.t.Context(), `VACUUM INTO ?`, filepath.Join(dir, "bedel.db")))
	check(r.t, os.WriteFile(filepath.Join(dir, "secret"), must(os.ReadFile(filepath.Join(r.Store.Dir, "secret"))), 0o600))
	return dir
}

// restart ends the server, and starts another at its address from a state.
func (r *rig) restart(dir string) {
	r.stop()
	r.serve(r.Site, dir, strings.TrimPrefix(r.Address.URL, "http://"))
}

// awaitDraft returns once the text of [held] is in the store.
func (r *rig) awaitDraft() {
	r.until("a draft is stored", func() bool {
		var sealed, id string
		if r.Store.QueryRowContext(r.t.Context(), `SELECT id, draft FROM chat_runs`).Scan(&id, &sealed) != nil {
			return false
		}
		return strings.Contains(string(must(r.Store.Secret.Unseal("chat "+id, sealed))), half)
	})
}

const half = "Here is the first half"

func held() reply { return reply{Text: half, Hold: make(chan struct{})} }

func (r *rig) until(what string, done func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func (r *rig) on(provider string) *rig {
	ctx := r.t.Context()
	check(r.t, r.Chat.SetAI(ctx, chat.AI{Enabled: true, Provider: provider, URL: r.model.URL, Model: "test-model"}, modeltest.Key))
	check(r.t, r.Chat.SetIdentity(ctx, chat.Identity{KeyID: r.key.ID}))
	return r
}

func eachProtocol(t *testing.T, test func(*testing.T, *rig)) {
	for _, provider := range protocols {
		t.Run(provider, func(t *testing.T) { test(t, simulated(t).on(provider)) })
	}
}

// member adds a member without the cost of hashing a password.
func (r *rig) member(name string, role members.Role) *talker {
	id := strings.ToLower(name)
	must(r.Store.ExecContext(r.t.Context(), `INSERT INTO members (id, name, email, role, password, created_at) VALUES (?, ?, ?, ?, '', 1)`, id, name, id+"@example.org", role))
	return &talker{rig: r, Person: chat.Person{ID: id}}
}

// spent returns the month's spending, once nothing is held.
func (r *rig) spent() ledger.Amount {
	r.t.Helper()
	s := must(r.Chat.Ledger.Standing(r.t.Context(), ""))
	if s.Held != 0 {
		r.t.Errorf("%s credits are still held", s.Held)
	}
	return s.Spent
}

func (r *rig) stored(query string, args ...any) (value string) {
	r.t.Helper()
	check(r.t, r.Site.DB.QueryRow(r.t.Context(), query, args...).Scan(&value))
	return value
}

func (r *rig) hasGroup(name string) bool {
	return r.stored(`SELECT COUNT(*) FROM {groups} WHERE name = ?`, name) != "0"
}

func calling(calls ...model.Call) reply { return reply{Calls: calls} }

func run(name, arguments string, args ...any) model.Call {
	return model.Call{Name: "moodle_run_tool", Arguments: fmt.Sprintf(`{"name":%q,"arguments":%s}`, name, fmt.Sprintf(arguments, args...))}
}

var readGroups = model.Call{Name: "core_group_get_course_groups", Arguments: `{"courseid":2}`}

const (
	createGroups = "core_group_create_groups"
	deleteGroups = "core_group_delete_groups"
)

func createGroup(name string) model.Call {
	return run(createGroups, `{"groups":[{"courseid":2,"name":%q,"description":""}]}`, name)
}

func (r *rig) deleteGroup(name string) model.Call {
	return run(deleteGroups, `{"groupids":[%s]}`, r.stored(`SELECT id FROM {groups} WHERE name = ?`, name))
}

func grade(assignment, student any, grade int) model.Call {
	return run("mod_assign_save_grade", `{"assignmentid":%v,"userid":%v,"grade":%d,"attemptnumber":-1,"addattempt":false,"workflowstate":"","applytoall":false}`,
		assignment, student, grade)
}

// talker is a member in one conversation.
type talker struct {
	*rig
	chat.Person
	conversation string
}

// link links a Moodle user or, without a name, unlinks.
func (m *talker) link(username string) {
	id := must(strconv.ParseInt(m.stored(`SELECT COALESCE(MAX(id), 0) FROM {user} WHERE username = ?`, username), 10, 64))
	check(m.t, m.Members.LinkMoodle(m.t.Context(), must(m.Members.Get(m.t.Context(), m.ID)), id))
}

func (m *talker) send(text string, script ...reply) error {
	m.model.Script(script...)
	id, err := m.Chat.Send(m.t.Context(), m.Person, m.conversation, text, nil)
	if err == nil {
		m.conversation = id
	}
	return err
}

// say sends a message, and returns its turn once that no longer runs.
func (m *talker) say(text string, script ...reply) *chat.Turn {
	m.t.Helper()
	m.forgetSends()
	check(m.t, m.send(text, script...))
	return m.rest()
}

func (r *rig) forgetSends() {
	must(r.Store.ExecContext(r.t.Context(), `UPDATE chat_sends SET at = at - ?`, time.Minute.Microseconds()))
}

func (m *talker) rest() (turn *chat.Turn) {
	m.t.Helper()
	m.until("the turn rests", func() bool {
		turn = must(m.Chat.Turns(m.t.Context(), m.ID, m.conversation, chat.Latest, 1))[0]
		return turn.State != chat.Running
	})
	return turn
}

func (m *talker) pending() *chat.Approval {
	m.t.Helper()
	turn := m.rest()
	for _, step := range turn.Steps {
		for _, c := range step.Calls {
			if c.Status == chat.Pending && turn.State == chat.Waiting {
				return c.Approval
			}
		}
	}
	m.t.Fatalf("nothing is pending: %+v %v", turn, turn.Notice)
	return nil
}

func (m *talker) decide(d chat.Decision, script ...reply) *chat.Turn {
	m.t.Helper()
	m.model.Script(script...)
	check(m.t, m.Chat.Decide(m.t.Context(), m.Person, m.conversation, m.pending().ID, d))
	return m.rest()
}

func ended(t *testing.T, turn *chat.Turn, want chat.Kind) {
	t.Helper()
	var got chat.Kind
	if turn.Notice != nil {
		got = turn.Notice.Kind
	}
	if turn.State != chat.Done || got != want {
		t.Fatalf("the turn is %s with %v, want it done with %q: %+v", turn.State, turn.Notice, want, turn.Steps)
	}
}

func refused(t *testing.T, err error, want chat.Kind) {
	t.Helper()
	if n := chat.NoticeOf(err); n == nil || n.Kind != want {
		t.Fatalf("got %v, want %s", err, want)
	}
}

var fine = reply{Text: "Done."}
