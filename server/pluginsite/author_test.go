package pluginsite_test

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	contract "github.com/bedel-mcp/bedel/plugin-contract"
)

type args = map[string]any

// reply is a result in Moodle's own form.
type reply map[string]any

func (r reply) id(name string) int64 {
	number, _ := r[name].(float64)
	return int64(number)
}

func (r reply) item(list string, i int) reply { return r[list].([]any)[i].(map[string]any) }

// author is a manager with a key from the plugin, in a new course.
type author struct {
	assistant
	t      *testing.T
	user   user
	course int64
	used   map[string]bool
}

func newAuthor(t *testing.T) *author {
	r := newRig(t)
	r.connect(t)
	check(t, r.link.Verify(t.Context()))
	r.configure(t, map[string]any{"enablecompletion": 1, "enablebadges": 1, "debug": 0})
	a := &author{assistant: assistant{rig: r}, t: t, user: r.manager(t), used: map[string]bool{}}
	r.Moodle.Run(t, `<?php require_once("$CFG->dirroot/local/mcpconnector/lib.php");
		$made = local_mcpconnector_assign_user_to_service($input['ID'], 'mcpconnector_manager');
		return $made['mcpkey'] ?: throw new Exception($made['error']);`, a.user, &a.key)
	t.Cleanup(func() {
		r.Moodle.Run(t, `<?php require_once("$CFG->dirroot/course/lib.php");
			\core\session\manager::set_user(get_admin());
			foreach ($DB->get_records_select('course', 'shortname LIKE ?', ["{$input['Username']}%"]) as $course) {
				delete_course($course, false);
			}`, a.user, nil)
	})
	a.run("core_course_create_courses", args{"courses": []args{{
		"fullname": "Tides", "shortname": a.user.Username, "categoryid": a.number("SELECT MIN(id) FROM {course_categories}"), "enablecompletion": 1, "numsections": 2,
	}}})
	a.course = a.number("SELECT id FROM {course} WHERE shortname = ?", a.user.Username)
	return a
}

// try runs a function, and agrees to its preview if it has one.
func (a *author) try(function string, arguments args) (string, error) {
	request := args{"name": function, "arguments": arguments, "raw": true}
	text, err := a.call(a.t.Context(), "moodle_run_tool", request)
	var preview struct{ Confirm string }
	if err == nil && json.Unmarshal([]byte(text), &preview) == nil && preview.Confirm != "" {
		request["confirm"] = preview.Confirm
		return a.call(a.t.Context(), "moodle_run_tool", request)
	}
	return text, err
}

func (a *author) run(function string, arguments args) (result reply) {
	a.t.Helper()
	text, err := a.try(function, arguments)
	if err != nil {
		a.t.Fatalf("%s: %v", function, err)
	}
	check(a.t, json.Unmarshal([]byte(text), &result))
	if inner, ok := result["result"].(map[string]any); ok {
		return inner
	}
	return result
}

func (a *author) plugin(name string, arguments args) reply {
	a.t.Helper()
	a.used[contract.Prefix+name] = true
	return a.run(contract.Prefix+name, arguments)
}

func (a *author) refused(name string, arguments args, want string) {
	a.t.Helper()
	if text, err := a.try(contract.Prefix+name, arguments); err == nil || !strings.Contains(err.Error(), want) {
		a.t.Errorf("%s gave %s, %v; want a refusal with %q", name, text, err, want)
	}
}

// add makes an activity in the course's first section.
func (a *author) add(function, name string, arguments args) (cmid, instance int64) {
	a.t.Helper()
	arguments["courseid"], arguments["sectionnum"], arguments["name"] = a.course, 1, name
	made := a.plugin(function, arguments)
	return made.id("cmid"), made.id("instanceid")
}

func (a *author) slot(filename string) (uploadURL, fileURL string) {
	a.t.Helper()
	text, err := a.call(a.t.Context(), "moodle_request_file_upload", args{"filename": filename})
	check(a.t, err)
	var slot struct{ UploadURL, FileURL string }
	check(a.t, json.Unmarshal([]byte(text), &slot))
	return slot.UploadURL, slot.FileURL
}

func (a *author) upload(filename string, content []byte) string {
	a.t.Helper()
	uploadURL, fileURL := a.slot(filename)
	req, err := http.NewRequestWithContext(a.t.Context(), http.MethodPut, uploadURL, bytes.NewReader(content))
	check(a.t, err)
	resp, err := a.rig.transport.RoundTrip(req)
	check(a.t, err)
	if resp.Body.Close(); resp.StatusCode/100 != 2 {
		a.t.Fatalf("uploading %s: %s", filename, resp.Status)
	}
	return fileURL
}

// rows reads Moodle's database: columns are joined by spaces, rows by commas.
func (a *author) rows(query string, params ...any) string {
	a.t.Helper()
	rows, err := a.rig.Site.DB.Query(a.t.Context(), query, params...)
	check(a.t, err)
	defer rows.Close()
	columns, err := rows.Columns()
	check(a.t, err)
	var lines []string
	for rows.Next() {
		values, targets := make([]string, len(columns)), make([]any, len(columns))
		for i := range values {
			targets[i] = &values[i]
		}
		check(a.t, rows.Scan(targets...))
		lines = append(lines, strings.Join(values, " "))
	}
	check(a.t, rows.Err())
	return strings.Join(lines, ", ")
}

func (a *author) number(query string, params ...any) (n int64) {
	a.t.Helper()
	check(a.t, a.rig.Site.DB.QueryRow(a.t.Context(), query, params...).Scan(&n))
	return n
}

func (a *author) expect(want any, query string, params ...any) {
	a.t.Helper()
	if got := a.rows(query, params...); got != fmt.Sprint(want) {
		a.t.Errorf("%s\ngave %q, want %q", query, got, fmt.Sprint(want))
	}
}

func zipped(t *testing.T, files map[string]string) []byte {
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for name, text := range files {
		file, err := archive.Create(name)
		check(t, err)
		fmt.Fprint(file, text)
	}
	check(t, archive.Close())
	return data.Bytes()
}

func scormPackage(t *testing.T, title string) []byte {
	return zipped(t, map[string]string{"index.html": "<p>" + title + "</p>", "imsmanifest.xml": `<?xml version="1.0"?>
		<manifest identifier="tides" xmlns="http://www.imsproject.org/xsd/imscp_rootv1p1p2" xmlns:adlcp="http://www.adlnet.org/xsd/adlcp_rootv1p2">
		<organizations default="o"><organization identifier="o"><title>Tides</title>
		<item identifier="i" identifierref="r"><title>` + title + `</title></item></organization></organizations>
		<resources><resource identifier="r" type="webcontent" adlcp:scormtype="sco" href="index.html"><file href="index.html"/></resource></resources>
		</manifest>`})
}

func h5pPackage(t *testing.T) []byte {
	const library = `"machineName": "H5P.TideNote", "majorVersion": 1, "minorVersion": 0`
	return zipped(t, map[string]string{
		"h5p.json":                        `{"title": "Note", "language": "en", "mainLibrary": "H5P.TideNote", "embedTypes": ["div"], "preloadedDependencies": [{` + library + `}]}`,
		"content/content.json":            `{"text": "High water"}`,
		"H5P.TideNote-1.0/library.json":   `{"title": "Tide note", ` + library + `, "patchVersion": 0, "runnable": 1, "preloadedJs": [{"path": "note.js"}]}`,
		"H5P.TideNote-1.0/semantics.json": `[{"name": "text", "type": "text"}]`,
		"H5P.TideNote-1.0/note.js":        `H5P.TideNote = function (p) { this.attach = function (box) { box.text(p.text); }; };`,
	})
}
