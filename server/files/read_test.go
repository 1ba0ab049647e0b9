package files_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"

	"github.com/bedel-mcp/bedel/gen/rest"
	"github.com/bedel-mcp/bedel/server"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/servertest"
	"github.com/bedel-mcp/bedel/server/settings"
)

func pixel() []byte {
	var out bytes.Buffer
	_ = png.Encode(&out, image.NewGray(image.Rect(0, 0, 1, 1)))
	return out.Bytes()
}

func TestReadFile(t *testing.T) {
	const lookalike = `{"error":"a student's file","errorcode":"x","password":"p"}`
	long := strings.Repeat("if a <b && c> d { é }\n", 5000)
	contents := map[string]string{
		"long.txt": long, "data.json": lookalike, "dot.png": string(pixel()), "song.mp3": "ID3\x00\x01", "huge.txt": strings.Repeat("x", 1<<20+1),
	}
	moodle := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.String() != "/webservice/pluginfile.php" || r.PostFormValue("token") == "" {
			t.Errorf("Moodle was asked for %s", r.URL)
		}
		switch name := path.Base(r.PostFormValue("file")); name {
		case "week1.pdf":
			fmt.Fprint(w, `{"error":"no","errorcode":"accessexception"}`)
		case "echo.pdf":
			fmt.Fprintf(w, `Notice<br>{"error":"bad %s","errorcode":"odd"}`, r.PostFormValue("token"))
		case "moved.pdf":
			http.Redirect(w, r, "/elsewhere", http.StatusSeeOther)
		case "login.pdf":
			fmt.Fprint(w, "<html>Log in")
		case "cut.txt":
			w.Header().Set("Content-Length", "100")
			fmt.Fprint(w, "half")
		case "gone.pdf":
			http.NotFound(w, r)
		default:
			w.Header().Set("Content-Disposition", "inline")
			fmt.Fprint(w, contents[name])
		}
	}))
	defer moodle.Close()
	b := servertest.Demo(t, limited(func(f *settings.Files) { f.DocumentSize.Bytes = 1 << 20 }), func(c *server.Config) {
		c.Site.REST = must(rest.New(rest.Config{URL: c.Site.URL, Dial: moodle.URL}, ""))
	})
	key := b.Key(t, keys.Spec{User: "student1"})
	file := func(name string) object {
		return object{"fileurl": b.Site.URL + "/pluginfile.php/9/mod_resource/content/1/" + name}
	}

	for name, want := range map[string]string{
		"week1.pdf": `turn on "Can download files"`, "echo.pdf": "bad the token", "moved.pdf": "follows no redirect", "login.pdf": "a page of its own",
		"cut.txt": "cut off", "gone.pdf": "no such file", "huge.txt": "limit of 1.0 MiB", "empty.txt": "is empty", "../x": "not a link to a file",
	} {
		got := key.Refusal(t, "moodle_read_file", file(name))
		if contains(t, got, want); strings.Contains(got, must(b.Keys.MoodleToken(key.Key))) {
			t.Errorf("the token is in %s", got)
		}
	}
	if got := call(t, key, "moodle_read_file", file("data.json")); got.Text != lookalike {
		t.Errorf("got %+v", got)
	}
	page := call(t, key, "moodle_read_file", file("long.txt"))
	text, pages := page.Text, 1
	for ; page.Cursor != ""; pages++ {
		page = call(t, key, "moodle_run_tool", object{"name": "moodle_read_file", "cursor": page.Cursor})
		text += page.Text
	}
	if text != long || pages < 4 {
		t.Errorf("%d pages hold %d of %d bytes", pages, len(text), len(long))
	}
	if result := must(key.Call(t.Context(), "moodle_read_file", file("dot.png"))); len(result.Images) != 1 || !bytes.Equal(result.Images[0].Data, pixel()) {
		t.Errorf("got %s", must(json.Marshal(result)))
	}
	if stored(b) != 0 {
		t.Errorf("%d copies were left behind", stored(b))
	}
	expect(t, "GET", call(t, key, "moodle_read_file", file("song.mp3")).DownloadURL, nil, 200, "ID3")
	original := file("data.json")
	original["link"] = true
	expect(t, "GET", call(t, key, "moodle_read_file", original).DownloadURL, nil, 200, lookalike)
}
