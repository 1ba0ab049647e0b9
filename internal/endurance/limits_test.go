package endurance

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/bedel-mcp/bedel/internal/process"
)

const (
	mebibyte = 1 << 20
	// memoryCap is the data segment that the kernel allows the server, and each child.
	memoryCap = 768 * mebibyte
)

// endless repeats one byte.
type endless byte

func (e endless) Read(p []byte) (int, error) {
	return copy(p, bytes.Repeat([]byte{byte(e)}, len(p))), nil
}

// limit is input that goes past a limit, and words that its refusal must hold.
type limit struct {
	name, want string
	exceed     func(client) error
}

// tryLimits gives each limit a key of its own, and checks that the server then still answers.
func tryLimits(r *rig, limits []limit) {
	if out, err := exec.Command("prlimit", "--pid", fmt.Sprint(r.PID), fmt.Sprint("--data=", memoryCap)).CombinedOutput(); err != nil {
		r.t.Fatalf("capping memory with prlimit: %v: %s", err, out)
	}
	keys := r.clients(slices.Repeat([]string{"teacher"}, len(limits)+1)...)
	for i, l := range limits {
		r.t.Run(l.name, func(t *testing.T) {
			start := time.Now()
			err := l.exceed(keys[i+1])
			t.Logf("%s, peak %.0f MB: %.250v", time.Since(start).Round(time.Millisecond), r.megabytes(process.Peak), err)
			if _, refused := errors.AsType[refusal](err); !refused || !strings.Contains(err.Error(), l.want) {
				t.Errorf("want a refusal with %q", l.want)
			}
			r.moodle.behave()
			check(t, keys[0].read(rand.New(rand.NewPCG(5, 0)), r.school))
		})
	}
}

func running(arguments object) func(client) error {
	return func(c client) error {
		_, err := c.run(arguments)
		return err
	}
}

const siteInfo = "core_webservice_get_site_info"

func jq(program string) object { return object{"name": siteInfo, "jq": program} }

func nested(depth int) func(client) error {
	return func(c client) error {
		_, err := c.runJSON(strings.NewReader(`{"name":"` + siteInfo + `","arguments":{"a":` + strings.Repeat("[", depth) + strings.Repeat("]", depth) + "}}"))
		return err
	}
}

// answered has Moodle answer a call with whatever body returns.
func (r *rig) answered(arguments object, body func() io.Reader) func(client) error {
	return func(c client) error {
		r.moodle.misbehave(func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
			w.Header().Set("Content-Disposition", "attachment")
			_, _ = io.Copy(w, body())
		})
		return running(arguments)(c)
	}
}

// reading has the client read a Word document whose text is that long.
func (r *rig) reading(length int64) func(client) error {
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for name, content := range map[string]io.Reader{
		"_rels/.rels":       strings.NewReader(`<Relationships><Relationship Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/officeDocument" Target="word/document.xml"/></Relationships>`),
		"word/document.xml": io.MultiReader(strings.NewReader("<document><body><p><r><t>"), io.LimitReader(endless('a'), length), strings.NewReader("</t></r></p></body></document>")),
	} {
		part, err := archive.Create(name)
		check(r.t, err)
		_, err = io.Copy(part, content)
		check(r.t, err)
	}
	check(r.t, archive.Close())
	return r.answered(r.readFile(), func() io.Reader { return bytes.NewReader(file.Bytes()) })
}

func (r *rig) readFile() object {
	return object{"name": "moodle_read_file", "arguments": object{"fileurl": r.site.URL + "/pluginfile.php/1/mod_resource/content/0/a.docx"}}
}

type slot struct{ UploadURL, FileURL string }

// upload asks for a slot and, after a wait, sends that many bytes. A negative length sends without end.
func (c client) upload(wait time.Duration, length int64) (s slot, _ error) {
	text, err := c.run(object{"name": "moodle_request_file_upload", "arguments": object{"filename": "a.bin"}})
	if err != nil {
		return s, err
	}
	if err := json.Unmarshal([]byte(text), &s); err != nil {
		return s, err
	}
	time.Sleep(wait)
	var body io.Reader = endless(0)
	if length >= 0 {
		body = io.LimitReader(body, length)
	}
	req, err := http.NewRequest(http.MethodPut, s.UploadURL, body)
	if err == nil {
		req.ContentLength = length
		_, err = do(req)
	}
	return s, err
}

func uploading(wait time.Duration, length int64) func(client) error {
	return func(c client) error {
		_, err := c.upload(wait, length)
		return err
	}
}

// flood makes many calls at once, and returns a refusal that says when to retry.
func flood(calls int, arguments object) func(client) error {
	return func(c client) (busy error) {
		body, _ := json.Marshal(arguments)
		errs := make([]error, calls)
		var group sync.WaitGroup
		for i := range errs {
			group.Go(func() { _, errs[i] = c.runJSON(bytes.NewReader(body)) })
		}
		group.Wait()
		for _, err := range errs {
			if busy == nil || err != nil && saysWhen.MatchString(err.Error()) {
				busy = err
			}
		}
		return busy
	}
}

func TestLimitsByDefault(t *testing.T) {
	r := newRig(t, t.TempDir(), "")
	items := func(n int) object {
		return object{"name": siteInfo, "each": slices.Repeat([]object{{"unknown": 1}}, n)}
	}
	tryLimits(r, []limit{
		{"request without end", "4.0 MiB", func(c client) error {
			_, err := c.runJSON(endless(' '))
			return err
		}},
		{"nesting of 65", "64", nested(65)},
		{"nesting of a million", "nesting", nested(1e6)},
		{"201 items", "200", running(items(201))},
		{"calls a minute", "600 calls a minute: try again in", func(c client) (err error) {
			for range 4 {
				_, err = c.run(items(200))
			}
			return err
		}},
		{"open calls", "64 calls open: try again in", func(c client) error {
			r.moodle.misbehave(func(http.ResponseWriter, *http.Request, http.Handler) { time.Sleep(500 * time.Millisecond) })
			return flood(100, object{"name": siteInfo})(c)
		}},
		{"200 requests of nearly 4 MiB", "try again in", flood(200, object{"name": siteInfo, "arguments": object{"a": make([]int, 2e6)}})},
		{"jq's time", "2s", running(jq("last(range(1e15))"))},
		{"jq's memory", "256", running(jq(`"x" * 1e9 | length`))},
		// Which of the two it meets first depends on the machine.
		{"document's memory or time", "too complex: it ran past the", r.reading(127 * mebibyte)},
		{"document's size unpacked", "128", r.reading(129 * mebibyte)},
		{"document's size", "128", r.answered(r.readFile(), func() io.Reader {
			return io.MultiReader(strings.NewReader("PK\x03\x04"), io.LimitReader(endless(0), 128*mebibyte))
		})},
		{"declared upload", "512 MiB", uploading(0, 512*mebibyte+1)},
		{"upload without end", "512 MiB", uploading(0, -1)},
		{"download without end", "512 MiB", r.answered(r.readFile(), func() io.Reader { return endless('a') })},
		{"reply without end", fmt.Sprint(128 * mebibyte), r.answered(object{"name": siteInfo}, func() io.Reader { return endless(' ') })},
	})

	// This limit cuts, and refuses nothing.
	page, err := r.clients("teacher")[0].run(jq("[range(50000)]"))
	if err != nil || utf8.RuneCountInString(page) > 24000 || !json.Valid([]byte(page)) || !strings.Contains(page, `"cursor"`) {
		t.Errorf("a long result's first page has %d bytes: %v", len(page), err)
	}
}

// TestLimitsLowered has the limits that take minutes or gigabytes to reach by default.
func TestLimitsLowered(t *testing.T) {
	r := newRig(t, t.TempDir(), shortCalls+`long_call_time = "6s"
[files]
size = "1 MiB"
per_key = "2 MiB"
start_time = "3s"
keep_time = "5s"
document_time = "1ms"
`)
	stalled := func(arguments object) func(client) error {
		return func(c client) error {
			r.moodle.misbehave(func(_ http.ResponseWriter, req *http.Request, _ http.Handler) {
				_, _ = io.Copy(io.Discard, req.Body)
				<-req.Context().Done()
			})
			return running(arguments)(c)
		}
	}
	tryLimits(r, []limit{
		{"call's time", "5s", stalled(object{"name": siteInfo})},
		{"long call's time", "6s", stalled(object{"name": "core_backup_get_async_backup_progress", "arguments": object{"backupids": []string{"a"}, "contextid": 1}})},
		{"document's time", "1ms", r.reading(mebibyte)},
		{"time to start", "expired", uploading(4*time.Second, 1)},
		{"time kept", "expired", func(c client) error {
			s, err := c.upload(0, 1)
			if err != nil {
				return errors.New(err.Error())
			}
			time.Sleep(6 * time.Second)
			_, err = send(http.MethodGet, s.FileURL, nil, nil)
			return err
		}},
		{"bytes of a key", "2.0 MiB", func(c client) (err error) {
			for range 3 {
				_, err = c.upload(0, mebibyte)
			}
			return err
		}},
	})
}
