package files_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/bedel-mcp/bedel/server"
	"github.com/bedel-mcp/bedel/server/audit"
	"github.com/bedel-mcp/bedel/server/files"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/redact"
	"github.com/bedel-mcp/bedel/server/servertest"
	"github.com/bedel-mcp/bedel/server/settings"
)

type object = map[string]any

// answer has the fields of all the file tools' results.
type answer struct {
	UploadURL, FileURL, DownloadURL, ExpiresAt, Filename, Kind, Text, Confirm, Cursor string
	MaxBytes, ItemID                                                                  int64
	RowCount                                                                          int `json:"row_count"`
	Header, Notes, Affects                                                            []string
}

var writer = keys.Spec{User: "teacher", Write: true}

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

func contains(t *testing.T, got string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in %.1500s", want, got)
		}
	}
}

func call(t *testing.T, key *servertest.Key, tool string, args object) (a answer) {
	t.Helper()
	check(t, json.Unmarshal([]byte(key.Text(t, tool, args)), &a))
	return a
}

func slot(t *testing.T, key *servertest.Key, filename string) answer {
	t.Helper()
	return call(t, key, "moodle_request_file_upload", object{"filename": filename})
}

func limited(change func(*settings.Files)) servertest.Option {
	return func(c *server.Config) { change(&c.Settings.Files) }
}

func send(method, url string, body io.Reader) (status int, text string) {
	resp, err := http.DefaultClient.Do(must(http.NewRequest(method, url, body)))
	if err != nil {
		return 0, err.Error()
	}
	defer resp.Body.Close()
	return resp.StatusCode, string(must(io.ReadAll(resp.Body)))
}

func expect(t *testing.T, method, url string, body io.Reader, wantStatus int, wantText string) string {
	t.Helper()
	status, text := send(method, url, body)
	if status != wantStatus || !strings.Contains(text, wantText) {
		t.Errorf("%s: got %d %.300q, want %d %q", method, status, text, wantStatus, wantText)
	}
	return text
}

func stored(b *servertest.Bedel) int {
	list, _ := os.ReadDir(filepath.Join(b.Store.Dir, "transfers"))
	return len(list)
}

// eventually waits for a link to answer a GET with that text.
func eventually(t *testing.T, url, want string) {
	t.Helper()
	for range 1000 {
		if _, text := send("GET", url, nil); strings.Contains(text, want) {
			return
		}
		time.Sleep(10 * time.Millisecond)
	}
	t.Fatalf("the link never said %q", want)
}

// begin starts a chunked PUT, whose status arrives on the channel.
func begin(t *testing.T, s answer) (*io.PipeWriter, chan int) {
	t.Helper()
	body, w := io.Pipe()
	t.Cleanup(func() { w.Close() })
	done := make(chan int, 1)
	go func() { status, _ := send("PUT", s.UploadURL, body); done <- status }()
	must(w.Write([]byte("half")))
	eventually(t, s.FileURL, "still arriving")
	return w, done
}

type zeros struct{}

func (zeros) Read(p []byte) (int, error) { clear(p); return len(p), nil }

func TestUploadAndDownload(t *testing.T) {
	b := servertest.Demo(t)
	key, other := b.Key(t, writer), b.Key(t, writer)
	s := slot(t, key, `Zoë's "page".html`)
	if expires := must(time.Parse(time.RFC3339, s.ExpiresAt)); s.MaxBytes != 512<<20 || time.Until(expires).Round(time.Minute) != 15*time.Minute {
		t.Errorf("slot = %+v", s)
	}
	expect(t, "GET", s.FileURL, nil, 409, "nothing has been uploaded")
	expect(t, "PUT", s.UploadURL, nil, 400, "empty")

	// As the plugin sends a backup.
	const content = "<script>alert(1)</script>"
	continued := false
	ctx := httptrace.WithClientTrace(t.Context(), &httptrace.ClientTrace{Got100Continue: func() { continued = true }})
	req := must(http.NewRequestWithContext(ctx, http.MethodPut, s.UploadURL, strings.NewReader(content)))
	req.SetBasicAuth("anonymous", "x")
	req.Header.Set("Expect", "100-continue")
	resp, err := http.DefaultClient.Do(req)
	check(t, err)
	resp.Body.Close()
	if resp.StatusCode != http.StatusOK || !continued {
		t.Fatalf("status %d, continued %t", resp.StatusCode, continued)
	}
	expect(t, "PUT", s.UploadURL, strings.NewReader("again"), 409, "has been used")

	resp, err = http.Get(s.FileURL)
	check(t, err)
	defer resp.Body.Close()
	var seen bytes.Buffer
	check(t, resp.Write(&seen))
	contains(t, seen.String(), content, "attachment; filename*=utf-8''Zo%C3%AB", "application/octet-stream", "nosniff", "sandbox", "no-store")

	file := must(b.Files.Open(t.Context(), key.Key, s.FileURL))
	defer file.Close()
	if got := string(must(io.ReadAll(file))); got != content || file.Filename != `Zoë's "page".html` {
		t.Errorf("opened %q as %q", got, file.Filename)
	}
	if _, err := b.Files.Open(t.Context(), other.Key, s.FileURL); !errors.Is(err, files.ErrForeign) {
		t.Errorf("another key opened it: %v", err)
	}

	// Neither link stands in for the other, and neither reaches a record.
	uploadToken, fileToken := filepath.Base(s.UploadURL), filepath.Base(filepath.Dir(s.FileURL))
	expect(t, "GET", strings.Replace(s.FileURL, fileToken, uploadToken, 1), nil, 404, "not a file link")
	expect(t, "PUT", strings.Replace(s.UploadURL, uploadToken, fileToken, 1), strings.NewReader("x"), 404, "not a file link")
	key.Refusal(t, "moodle_file_to_draft", object{"fileurl": s.FileURL}) // The simulated school takes no files.
	records := string(must(json.Marshal(must(b.Audit.List(t.Context(), audit.Filter{})))))
	contains(t, records, "moodle_file_to_draft")
	if logged := records + redact.Text("PUT "+s.UploadURL+" GET "+s.FileURL); strings.Contains(logged, uploadToken) || strings.Contains(logged, fileToken) {
		t.Errorf("a token is in %s", logged)
	}
}

func TestInlineText(t *testing.T) {
	b := servertest.Demo(t)
	const text = "  ::Q1:: <b>é</b> {=1}\r\n"
	s := call(t, b.Key(t, writer), "moodle_request_file_upload", object{"filename": "q.gift", "text": text})
	if got := expect(t, "GET", s.FileURL, nil, 200, ""); got != text || s.UploadURL != "" {
		t.Errorf("got %q from %+v", got, s)
	}
	contains(t, b.Key(t, keys.Spec{User: "teacher"}).Refusal(t, "moodle_request_file_upload", object{"filename": "a.txt"}), "read-only")
}

func TestFailedUploadCanBeRetried(t *testing.T) {
	b := servertest.Demo(t, limited(func(f *settings.Files) { f.StallTime.Duration = time.Second }))
	s := slot(t, b.Key(t, writer), "a.bin")
	w, done := begin(t, s)
	expect(t, "PUT", s.UploadURL, strings.NewReader("rival"), 409, "still arriving")
	w.CloseWithError(io.ErrClosedPipe)
	<-done
	eventually(t, s.FileURL, "nothing has been uploaded")

	_, done = begin(t, s)
	if status := <-done; status != http.StatusRequestTimeout || stored(b) != 0 {
		t.Errorf("a stalled upload gave %d and left %d files", status, stored(b))
	}

	// Slow is not stalled, and a sweep leaves it alone.
	w, done = begin(t, s)
	for range 12 {
		time.Sleep(200 * time.Millisecond)
		check(t, b.Files.Sweep(t.Context()))
		must(w.Write([]byte(".")))
	}
	w.Close()
	<-done
	expect(t, "GET", s.FileURL, nil, 200, "half............")
}

func TestQuotas(t *testing.T) {
	const size = 100 << 10
	b := servertest.Demo(t, limited(func(f *settings.Files) { f.Size.Bytes, f.PerKey.Bytes, f.Total.Bytes = size, 3*size, 4*size }))
	key, other := b.Key(t, writer), b.Key(t, writer)
	s := slot(t, key, "a.bin")
	expect(t, "PUT", s.UploadURL, bytes.NewReader(make([]byte, size+1)), 413, "limit of 100 KiB")
	expect(t, "PUT", s.UploadURL, io.LimitReader(zeros{}, size+1), 413, "limit of 100 KiB")

	var accepted atomic.Int32
	var uploads sync.WaitGroup
	for i := range 12 {
		s, body := slot(t, key, "a.bin"), io.LimitReader(zeros{}, size)
		if i%2 == 0 {
			body = bytes.NewReader(make([]byte, size))
		}
		uploads.Go(func() {
			if status, _ := send("PUT", s.UploadURL, body); status == http.StatusOK {
				accepted.Add(1)
			}
		})
	}
	uploads.Wait()
	// Rivals may push each other out, but what they leave is free again.
	for ; accepted.Load() < 3; accepted.Add(1) {
		expect(t, "PUT", slot(t, key, "a.bin").UploadURL, io.LimitReader(zeros{}, size), 200, "")
	}
	if accepted.Load() != 3 || stored(b) != 3 {
		t.Errorf("%d accepted and %d stored, want 3", accepted.Load(), stored(b))
	}
	expect(t, "PUT", s.UploadURL, strings.NewReader("x"), 413, "limit of 300 KiB")
	expect(t, "PUT", slot(t, other, "a.bin").UploadURL, io.LimitReader(zeros{}, size), 200, "")
	expect(t, "PUT", slot(t, other, "a.bin").UploadURL, strings.NewReader("x"), 507, "400 KiB")
}

func TestGrantsDoNotMultiplyAQuota(t *testing.T) {
	const size = 100 << 10
	b := servertest.Demo(t, limited(func(f *settings.Files) { f.PerKey.Bytes = size }))
	save := func(key keys.Key) error {
		_, err := b.Files.Save(t.Context(), key, "a.bin", io.LimitReader(zeros{}, size))
		return err
	}
	grant := writer
	grant.Origin = keys.OAuth
	pasted := b.Key(t, writer).Key
	within := must(b.Keys.Narrow(t.Context(), keys.Narrowing{Parent: pasted.ID, Serial: pasted.Serial(), Name: "grant", Write: true}))
	for name, pair := range map[string][2]keys.Key{
		"two sign-ins": {b.Key(t, grant).Key, b.Key(t, grant).Key},
		"a pasted key": {pasted, within},
	} {
		check(t, save(pair[0]))
		if err := save(pair[1]); err == nil || !strings.Contains(err.Error(), "limit of 100 KiB") {
			t.Errorf("%s: the second file gave %v, want the key's limit", name, err)
		}
	}
}

func TestLinksDieWithTheirKey(t *testing.T) {
	b, ctx := servertest.Demo(t), t.Context()
	for name, c := range map[string]struct {
		stop func(id string)
		kept int
	}{
		"suspended": {func(id string) { must(b.Keys.Suspend(ctx, id, keys.Administrator)) }, 1},
		"read-only": {func(id string) { must(b.Keys.Edit(ctx, id, keys.Change{Write: new(false)})) }, 1},
		"revoked":   {func(id string) { must(b.Keys.Revoke(ctx, id)) }, 0},
		"rotated":   {func(id string) { must(b.Keys.Rotate(ctx, id, nil)) }, 0},
		"expired":   {func(id string) { must(b.Store.Exec(`UPDATE access_keys SET expires_at = 1 WHERE id = ?`, id)) }, 0},
		"timed out": {func(string) { must(b.Store.Exec(`UPDATE transfers SET expires_at = 1`)) }, 0},
	} {
		t.Run(name, func(t *testing.T) {
			key, before := b.Key(t, writer), stored(b)
			filled, empty := slot(t, key, "a.txt"), slot(t, key, "b.txt")
			expect(t, "PUT", filled.UploadURL, strings.NewReader("x"), 200, "")
			w, done := begin(t, slot(t, key, "c.txt"))
			c.stop(key.ID)
			w.Close()
			if status := <-done; status == http.StatusOK {
				t.Error("an upload under way was accepted")
			}
			expect(t, "GET", filled.FileURL, nil, 410, "")
			expect(t, "PUT", empty.UploadURL, strings.NewReader("x"), 410, "")
			check(t, os.WriteFile(filepath.Join(b.Store.Dir, "transfers", "left-by-a-crash"), nil, 0o600))
			check(t, b.Files.Sweep(ctx))
			if got := stored(b) - before; got != c.kept {
				t.Errorf("%d files are left, want %d", got, c.kept)
			}
			must(b.Store.Exec(`DELETE FROM transfers`))
			check(t, b.Files.Sweep(ctx))
		})
	}
}

func TestTransfersStream(t *testing.T) {
	const size = 64 << 20
	s := slot(t, servertest.Demo(t).Key(t, writer), "big.bin")
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	expect(t, "PUT", s.UploadURL, io.LimitReader(zeros{}, size), 200, "64 MiB")
	resp, err := http.Get(s.FileURL)
	check(t, err)
	defer resp.Body.Close()
	n := must(io.Copy(io.Discard, resp.Body))
	runtime.ReadMemStats(&after)
	if allocated := after.TotalAlloc - before.TotalAlloc; n != size || allocated > size/8 {
		t.Errorf("%d bytes came back, and %d were allocated", n, allocated)
	}
}
