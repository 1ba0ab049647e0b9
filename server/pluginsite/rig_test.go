package pluginsite_test

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/bedel-mcp/bedel/internal/moodletest"
	"github.com/bedel-mcp/bedel/server"
	"github.com/bedel-mcp/bedel/server/pluginsite"
	"github.com/bedel-mcp/bedel/server/servertest"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// rig is a Bedel behind TLS on loopback, and a real site with the plugin.
type rig struct {
	*servertest.Bedel
	link        pluginsite.Link
	certificate string
	transport   *http.Transport
	// lastKey is the newest key that the plugin got. Users get theirs by email.
	lastKey atomic.Value
}

// newRig ends TLS in nginx if that is on PATH, and otherwise in this process.
func newRig(t *testing.T) *rig {
	var installed bool
	moodletest.Open(t).Run(t, `<?php return (bool) get_config('local_mcpconnector', 'version');`, nil, &installed)
	if !installed {
		t.Skip("needs local_mcpconnector on the site")
	}
	front, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	r := &rig{}
	var backend *url.URL
	r.Bedel = servertest.Real(t, func(c *server.Config) {
		backend, _ = url.Parse(c.Address.URL)
		c.Address.URL, c.Address.Public = "https://"+front.Addr().String(), true
	})
	r.link = pluginsite.Link{Panel: r.Plugin, URL: r.Address.URL}

	proxy := httputil.NewSingleHostReverseProxy(backend)
	proxy.ModifyResponse = func(resp *http.Response) error {
		if resp.Request.URL.Path != "/api/moodle/keys" {
			return nil
		}
		body, err := io.ReadAll(resp.Body)
		resp.Body = io.NopCloser(bytes.NewReader(body))
		var made struct{ McpKey string }
		if json.Unmarshal(body, &made) == nil {
			r.lastKey.Store(made.McpKey)
		}
		return err
	}
	certificate, key := selfSigned(t)
	r.certificate = string(certificate)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(certificate)
	r.transport = &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}
	t.Cleanup(r.transport.CloseIdleConnections)

	tap := httptest.NewUnstartedServer(proxy)
	t.Cleanup(tap.Close)
	if nginx, err := exec.LookPath("nginx"); err == nil {
		tap.Start()
		front.Close()
		startNginx(t, nginx, front.Addr().String(), backend.String(), tap.URL, certificate, key)
		t.Log("TLS ends in", nginx)
		return r
	}
	pair, err := tls.X509KeyPair(certificate, key)
	check(t, err)
	tap.Listener.Close()
	tap.Listener, tap.TLS = front, &tls.Config{Certificates: []tls.Certificate{pair}}
	tap.StartTLS()
	t.Log("TLS ends in the test: nginx is not on PATH")
	return r
}

func selfSigned(t *testing.T) (certificate, key []byte) {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	check(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "Bedel test"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true,
	}
	certificate, err = x509.CreateCertificate(rand.Reader, template, template, private.Public(), private)
	check(t, err)
	key, err = x509.MarshalPKCS8PrivateKey(private)
	check(t, err)
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})
}

func startNginx(t *testing.T, nginx, listen, backend, tap string, certificate, key []byte) {
	dir := t.TempDir()
	config := fmt.Sprintf(`daemon off; master_process off; pid nginx.pid; error_log stderr; events {}
		http {
			access_log off; client_body_temp_path body; proxy_temp_path proxy; fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
			server {
				listen %s ssl; ssl_certificate certificate.pem; ssl_certificate_key key.pem;
				client_max_body_size 512m; proxy_http_version 1.1; proxy_buffering off; proxy_request_buffering off; proxy_read_timeout 360s;
				proxy_set_header Host $http_host; proxy_set_header X-Forwarded-For $remote_addr;
				location / { proxy_pass %s; }
				location = /api/moodle/keys { proxy_pass %s; }
			}
		}`, listen, backend, tap)
	for name, data := range map[string][]byte{"nginx.conf": []byte(config), "certificate.pem": certificate, "key.pem": key} {
		check(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
	}
	cmd := exec.Command(nginx, "-p", dir, "-c", filepath.Join(dir, "nginx.conf"))
	cmd.Stderr = t.Output()
	check(t, cmd.Start())
	t.Cleanup(func() {
		check(t, cmd.Process.Signal(syscall.SIGTERM))
		check(t, cmd.Wait())
	})
	for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		conn, err := net.Dial("tcp", listen)
		if err == nil {
			conn.Close()
			return
		} else if time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
}

// configure changes site settings until the test ends.
func (r *rig) configure(t *testing.T, settings map[string]any) {
	const swap = `<?php $was = [];
		foreach ($input as $name => $value) {
			$was[$name] = $DB->get_field('config', 'value', ['name' => $name]);
			set_config($name, $value === false ? null : $value);
		}
		return $was;`
	var was map[string]any
	r.Moodle.Run(t, swap, settings, &was)
	t.Cleanup(func() { r.Moodle.Run(t, swap, was, nil) })
}

func (r *rig) port() string { return r.link.URL[strings.LastIndex(r.link.URL, ":")+1:] }

// connect lets the site reach and trust the rig, and connects its plugin, until
// the test ends.
func (r *rig) connect(t *testing.T) {
	r.configure(t, map[string]any{"curlsecurityblockedhosts": "", "curlsecurityallowedport": r.port(), "noemailever": 1, "enablemobilewebservice": 0})
	const trust = `<?php $path = "$CFG->dataroot/moodleorgca.crt";
		$was = is_file($path) ? file_get_contents($path) : '';
		$input['text'] === '' ? unlink($path) : file_put_contents($path, $input['text']);
		return ['text' => $was];`
	var was map[string]string
	r.Moodle.Run(t, trust, map[string]string{"text": r.certificate}, &was)
	t.Cleanup(func() { r.Moodle.Run(t, trust, was, nil) })
	check(t, r.link.Connect(t.Context()))
	t.Cleanup(func() { check(t, r.link.Disconnect(context.Background())) })
}

type user struct {
	ID       int64
	Username string
}

// manager makes a site manager, until the test ends.
func (r *rig) manager(t *testing.T) (u user) {
	r.Moodle.Run(t, `<?php require_once("$CFG->dirroot/user/lib.php");
		$name = 'author' . bin2hex(random_bytes(4));
		$id = user_create_user(['username' => $name, 'password' => $input['password'], 'firstname' => 'Zoë', 'lastname' => $name,
			'email' => "$name@example.com", 'confirmed' => 1, 'auth' => 'manual', 'mnethostid' => $CFG->mnet_localhost_id]);
		role_assign($DB->get_field('role', 'id', ['shortname' => 'manager']), $id, context_system::instance()->id);
		return ['id' => (int) $id, 'username' => $name];`, map[string]string{"password": moodletest.Password}, &u)
	t.Cleanup(func() {
		r.Moodle.Run(t, `<?php delete_user($DB->get_record('user', ['id' => $input['ID']]));`, u, nil)
	})
	return u
}

// assistant is a key's connection to /mcp.
type assistant struct {
	rig *rig
	key string
}

func (a assistant) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	req.Header.Set("Authorization", "Bearer "+a.key)
	return a.rig.transport.RoundTrip(req)
}

// call returns a tool's text, or its refusal as an error.
func (a assistant) call(ctx context.Context, tool string, args any) (string, error) {
	session, err := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "1"}, nil).Connect(ctx,
		&mcp.StreamableClientTransport{Endpoint: a.rig.link.URL + "/mcp", HTTPClient: &http.Client{Transport: a}}, nil)
	if err != nil {
		return "", err
	}
	defer session.Close()
	result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: args})
	if err != nil {
		return "", err
	}
	text := result.Content[0].(*mcp.TextContent).Text
	if result.IsError {
		return "", fmt.Errorf("refused: %s", text)
	}
	return text, nil
}
