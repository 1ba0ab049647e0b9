// Package servertest runs a whole Bedel for tests, in front of the simulated
// school or a real Moodle.
package servertest

import (
	"context"
	"encoding/json"
	"net"
	"net/http"
	"net/netip"
	"testing"

	"github.com/bedel-mcp/bedel/internal/moodletest"
	"github.com/bedel-mcp/bedel/server"
	"github.com/bedel-mcp/bedel/server/demosite"
	"github.com/bedel-mcp/bedel/server/gateway"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/settings"
	"github.com/bedel-mcp/bedel/server/site"
	"github.com/bedel-mcp/bedel/server/store/storetest"
	"github.com/bedel-mcp/bedel/server/toolset"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Bedel is a server with a fresh state, listening on loopback until the test
// ends. Its limit on calls a minute is lifted.
type Bedel struct {
	*server.Server
	// One of Demo and Moodle is set.
	Demo   *demosite.Demo
	Moodle *moodletest.Site
}

// Option changes a server's configuration before it starts. Unless one sets the
// Store, it is a fresh one from [storetest.Open].
type Option func(*server.Config)

// Demo starts a server for the simulated school.
func Demo(t testing.TB, options ...Option) *Bedel {
	t.Helper()
	demo, err := demosite.Start(t.Context())
	check(t, err)
	t.Cleanup(func() { demo.Close() })
	return &Bedel{Server: start(t, demo.Site, options), Demo: demo}
}

// Real sets up the site of BEDEL_TEST_MOODLE and starts a server for it, or
// skips the test. The keys that the test makes are revoked when it ends.
func Real(t testing.TB, options ...Option) *Bedel {
	t.Helper()
	moodle := moodletest.Open(t)
	link, err := site.Connect(t.Context(), site.Config{Dir: moodle.Dir, PHP: moodle.PHP.Command})
	check(t, err)
	t.Cleanup(func() { link.Close() })
	check(t, link.SetUp(t.Context()))
	b := &Bedel{Server: start(t, link, options), Moodle: moodle}
	t.Cleanup(func() {
		ctx := context.Background()
		made, err := b.Keys.List(ctx, keys.Filter{})
		check(t, err)
		for _, key := range made {
			_, err := b.Keys.Revoke(ctx, key.ID)
			check(t, err)
		}
	})
	return b
}

// Both runs a test against the simulated school, and against the reference
// school on a real site if there is one. Both have the users admin, teacher,
// student1 and so on.
func Both(t *testing.T, test func(*testing.T, *Bedel), options ...Option) {
	t.Run("simulated", func(t *testing.T) { test(t, Demo(t, options...)) })
	t.Run("real", func(t *testing.T) {
		moodletest.Open(t).School(t)
		test(t, Real(t, options...))
	})
}

func start(t testing.TB, link *site.Site, options []Option) *server.Server {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	config := server.Config{Site: link, Settings: settings.Default(), Logger: server.LogFormat{}.Logger(t.Output())}
	config.Settings.Limits.CallsPerMinute = 1_000_000
	config.Address, err = server.NewAddress(listener.Addr(), "", server.Loopback)
	check(t, err)
	for _, option := range options {
		option(&config)
	}
	if config.Store == nil {
		config.Store = storetest.Open(t)
	}
	s, err := server.New(t.Context(), config)
	check(t, err)
	served := make(chan error)
	go func() { served <- s.Serve(t.Context(), listener) }()
	t.Cleanup(func() {
		http.DefaultClient.CloseIdleConnections() // Shutdown would wait for unused ones.
		check(t, <-served)
		check(t, s.Close())
	})
	return s
}

// Key makes a key.
func (b *Bedel) Key(t testing.TB, spec keys.Spec) *Key {
	t.Helper()
	issued, err := b.Keys.Create(t.Context(), spec)
	check(t, err)
	return &Key{Issued: issued, bedel: b}
}

// Key calls a [Bedel].
type Key struct {
	keys.Issued
	bedel *Bedel
}

// Open checks the key as a request from loopback would be checked.
func (k *Key) Open(ctx context.Context) (*gateway.Session, error) {
	return k.bedel.Gateway.Open(ctx, k.JWT, netip.AddrFrom4([4]byte{127, 0, 0, 1}))
}

// Run makes one request through the gateway.
func (k *Key) Run(ctx context.Context, req gateway.Request) (gateway.Result, error) {
	session, err := k.Open(ctx)
	if err != nil {
		return gateway.Result{}, err
	}
	return session.Run(ctx, req)
}

// Call calls a meta-tool or a function. args is JSON text or a value to encode.
func (k *Key) Call(ctx context.Context, tool string, args any) (gateway.Result, error) {
	session, err := k.Open(ctx)
	if err != nil {
		return gateway.Result{}, err
	}
	text, ok := args.(string)
	if !ok {
		data, err := json.Marshal(args)
		if err != nil {
			return gateway.Result{}, err
		}
		text = string(data)
	}
	return toolset.Call{Name: tool, Arguments: []byte(text)}.Do(ctx, session)
}

// Text is [Key.Call] for a call that must succeed. It returns the first page.
func (k *Key) Text(t testing.TB, tool string, args any) string {
	t.Helper()
	result, err := k.Call(t.Context(), tool, args)
	if err != nil {
		t.Fatalf("%s %v: %v", tool, args, err)
	}
	return string(result.JSON)
}

// Refusal is [Key.Call] for a call that must fail. It returns the message.
func (k *Key) Refusal(t testing.TB, tool string, args any) string {
	t.Helper()
	result, err := k.Call(t.Context(), tool, args)
	if err == nil {
		t.Fatalf("%s %v was not refused: %s", tool, args, result.JSON)
	}
	return err.Error()
}

// Connect returns the official Go client, connected to /mcp with the key.
func (k *Key) Connect(t testing.TB, options *mcp.ClientOptions) *mcp.ClientSession {
	t.Helper()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, options).Connect(t.Context(),
		&mcp.StreamableClientTransport{Endpoint: k.bedel.Address.URL + "/mcp", HTTPClient: &http.Client{Transport: k}}, nil)
	check(t, err)
	t.Cleanup(func() { session.Close() })
	return session
}

// RoundTrip sends a request with the key.
func (k *Key) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.Header.Set("Authorization", "Bearer "+k.JWT)
	return http.DefaultTransport.RoundTrip(req)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
