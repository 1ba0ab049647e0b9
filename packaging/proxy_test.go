package packaging_test

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/bedel-mcp/bedel/server"
	"github.com/bedel-mcp/bedel/server/chat"
	"github.com/bedel-mcp/bedel/server/chat/model/modeltest"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/members"
	"github.com/bedel-mcp/bedel/server/panel/ui/uitest"
	"github.com/bedel-mcp/bedel/server/servertest"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

var (
	port      = flag.Int("port", 0, "the proxies' loopback port; 0 picks a free one")
	mebibytes = flag.Int64("upload", 32, "MiB to upload")
)

// A proxy's frame is the main configuration around the shipped one, which is
// SITE. DIR is its directory and PORT its port.
var proxies = []struct{ program, file, frame, args string }{
	{"nginx", "nginx.conf", `daemon off; master_process off; pid DIR/pid; events {}
http { client_body_temp_path DIR; proxy_temp_path DIR; fastcgi_temp_path DIR; uwsgi_temp_path DIR; scgi_temp_path DIR;
SITE
}`, "-p DIR -e DIR/main.log -c DIR/conf"},
	{"apache2", "apache.conf", "LoadModule " + strings.Join(apacheModules(), "\nLoadModule ") + `
ServerName localhost
User #65534
Group #65534
Listen 127.0.0.1:PORT
PidFile DIR/pid
DefaultRuntimeDir DIR
ErrorLog DIR/main.log
SITE`, "-d DIR -f DIR/conf -DFOREGROUND"},
	{"caddy", "Caddyfile", "{\nadmin off\nauto_https off\n}\nSITE", "run --adapter caddyfile --config DIR/conf"},
}

func apacheModules() (list []string) {
	for _, name := range []string{"mpm_event", "authz_core", "ssl", "proxy", "proxy_http", "headers", "env"} {
		list = append(list, fmt.Sprintf("%s_module /usr/lib/apache2/modules/mod_%[1]s.so", name))
	}
	return list
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// certificate writes httptest's certificate into dir, and returns a transport
// that trusts it.
func certificate(t *testing.T, dir string) *http.Transport {
	source := httptest.NewTLSServer(nil)
	defer source.Close()
	key, err := x509.MarshalPKCS8PrivateKey(source.TLS.Certificates[0].PrivateKey)
	check(t, err)
	check(t, os.WriteFile(dir+"/privkey.pem", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
	check(t, os.WriteFile(dir+"/fullchain.pem", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: source.Certificate().Raw}), 0o600))
	transport := source.Client().Transport.(*http.Transport).Clone()
	transport.ForceAttemptHTTP2 = true
	return transport
}

// The certificate is good for this name. It is never looked up.
const host = "example.com"

type bearer struct {
	key  string
	next http.RoundTripper
}

func (b bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+b.key)
	return b.next.RoundTrip(r)
}

func TestProxies(t *testing.T) {
	for _, p := range proxies {
		t.Run(p.program, func(t *testing.T) {
			if _, err := exec.LookPath(p.program); err != nil {
				t.Skipf("needs %s on PATH", p.program)
			}
			free, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", *port))
			check(t, err)
			front := free.Addr().String()
			_, number, _ := net.SplitHostPort(front)
			origin, dir := "https://"+host+":"+number, t.TempDir()
			b := servertest.Demo(t, func(c *server.Config) { c.Address.URL, c.Address.Public = origin, true })
			// This second listener of the same Bedel can be taken away.
			handler, err := b.Handler()
			check(t, err)
			back := httptest.NewServer(handler)
			defer back.Close()
			free.Close()

			shipped, err := os.ReadFile("proxy/" + p.file)
			check(t, err)
			site := strings.NewReplacer(
				"listen 443", "listen "+front, "*:443", front, "127.0.0.1:8700", back.Listener.Addr().String(),
				"bedel.example.edu {", origin+" {\nbind 127.0.0.1\ntls DIR/fullchain.pem DIR/privkey.pem", "bedel.example.edu", host,
				"/etc/ssl/bedel", "DIR", "/var/log/nginx", "DIR", "/var/log/apache2", "DIR",
			).Replace(string(shipped))
			fill := strings.NewReplacer("DIR", dir, "PORT", number).Replace
			check(t, os.WriteFile(dir+"/conf", []byte(fill(strings.Replace(p.frame, "SITE", site, 1))), 0o600))
			transport := certificate(t, dir)
			transport.DialContext = func(ctx context.Context, network, _ string) (net.Conn, error) {
				return new(net.Dialer).DialContext(ctx, network, front)
			}
			client := &http.Client{Transport: transport, Timeout: 2 * time.Minute}
			logs := start(t, client, origin, dir, p.program, strings.Fields(fill(p.args)))

			key := b.Key(t, keys.Spec{User: "teacher", Write: true})
			link := transfer(t, client, requestUpload(t, client, origin, key))
			streamChat(t, client, b, key)

			back.Close()
			gone := send(t, client, http.MethodGet, link, nil, http.Header{"Referer": {link}})
			if gone.Body.Close(); gone.StatusCode < 500 {
				t.Errorf("without Bedel, the proxy answers %s", gone.Status)
			}
			transport.CloseIdleConnections()
			if text := logs(); strings.Contains(text, "/files/") {
				t.Errorf("the logs hold a link:\n%s", text)
			}
		})
	}
}

// start runs a proxy until the result is called, which returns all that it logged.
func start(t *testing.T, client *http.Client, origin, dir, program string, args []string) (logs func() string) {
	var output bytes.Buffer
	cmd := exec.Command(program, args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = []string{"HOME=" + dir}, &output, &output
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // Apache signals its whole group.
	check(t, cmd.Start())
	logs = sync.OnceValue(func() string {
		_, _ = cmd.Process.Signal(syscall.SIGTERM), cmd.Wait() // It may have ended already.
		files, _ := filepath.Glob(dir + "/*.log")
		for _, file := range files {
			data, _ := os.ReadFile(file)
			output.Write(data)
		}
		return output.String()
	})
	t.Cleanup(func() { t.Log(logs()) })
	for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(50 * time.Millisecond) {
		resp, err := client.Get(origin + "/readyz")
		if err == nil {
			resp.Body.Close()
			return logs
		} else if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}

func send(t *testing.T, client *http.Client, method, url string, body *io.LimitedReader, header http.Header) *http.Response {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), method, url, nil)
	check(t, err)
	if req.Header = header; body != nil {
		req.Body, req.ContentLength = io.NopCloser(body), body.N
	}
	resp, err := client.Do(req)
	check(t, err)
	return resp
}

type links struct{ UploadURL, FileURL string }

func requestUpload(t *testing.T, client *http.Client, origin string, key *servertest.Key) (l links) {
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil).Connect(t.Context(),
		&mcp.StreamableClientTransport{Endpoint: origin + "/mcp", HTTPClient: &http.Client{Transport: bearer{key.JWT, client.Transport}}}, nil)
	check(t, err)
	defer session.Close()
	call := func(name string, args map[string]any) string {
		result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: name, Arguments: args})
		check(t, err)
		return result.Content[0].(*mcp.TextContent).Text
	}
	if got := call("core_webservice_get_site_info", map[string]any{}); !strings.Contains(got, `"teacher"`) {
		t.Errorf("MCP answered %s", got)
	}
	check(t, json.Unmarshal([]byte(call("moodle_request_file_upload", map[string]any{"filename": "lecture.bin"})), &l))
	return l
}

// transfer uploads a large file, compares its download, and returns its link.
func transfer(t *testing.T, client *http.Client, l links) string {
	sent, received := sha256.New(), sha256.New()
	up := send(t, client, http.MethodPut, l.UploadURL, &io.LimitedReader{R: io.TeeReader(rand.NewChaCha8([32]byte{}), sent), N: *mebibytes << 20}, http.Header{})
	defer up.Body.Close()
	down := send(t, client, http.MethodGet, l.FileURL, nil, http.Header{})
	defer down.Body.Close()
	if n, err := io.Copy(received, down.Body); err != nil || !bytes.Equal(sent.Sum(nil), received.Sum(nil)) {
		t.Errorf("the upload got %s; the download %s with %d bytes, %v", up.Status, down.Status, n, err)
	}
	return l.FileURL
}

// streamChat expects a reply's first words while the model is still writing.
func streamChat(t *testing.T, client *http.Client, b *servertest.Bedel, key *servertest.Key) {
	ctx, model, hold := t.Context(), modeltest.Start(t), make(chan struct{})
	defer close(hold)
	model.Script(modeltest.Reply{Text: "The first half", Hold: hold})
	check(t, b.Chat.SetAI(ctx, chat.AI{Enabled: true, Provider: chat.Anthropic, URL: model.URL, Model: "test-model"}, modeltest.Key))
	check(t, b.Chat.SetIdentity(ctx, chat.Identity{KeyID: key.ID}))
	member := uitest.Member(t, b.Members, members.RoleOwner, "ana")
	conversation, err := b.Chat.Send(ctx, chat.Person{ID: member.ID}, "", "Hello", nil)
	check(t, err)
	resp := send(t, client, http.MethodGet, b.Address.URL+"/chat/"+conversation+"/events", nil,
		http.Header{"Cookie": {"__Host-" + uitest.Session(t, b.Members, member.ID, 0).String()}})
	defer resp.Body.Close()
	for lines := bufio.NewScanner(resp.Body); lines.Scan(); {
		if strings.Contains(lines.Text(), "The first half") {
			return
		}
	}
	t.Errorf("the stream (%s) ended without the reply's first words", resp.Status)
}
