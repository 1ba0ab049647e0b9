package files_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/bedel-mcp/bedel/internal/moodletest"
	"github.com/bedel-mcp/bedel/server/audit"
	"github.com/bedel-mcp/bedel/server/document/documenttest"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/servertest"
)

var pluginFile = regexp.MustCompile(`https?://[^"\\ ()<>]*pluginfile\.php[^"\\ ()<>]*`)

// linksIn returns the file links that a function's whole result shows.
func linksIn(t *testing.T, key *servertest.Key, tool string, args object) []string {
	t.Helper()
	return pluginFile.FindAllString(key.Text(t, "moodle_run_tool", object{
		"name": tool, "arguments": args, "jq": `[.. | strings | select(contains("pluginfile"))] | unique | .[:80]`}), -1)
}

func TestRealCourseFiles(t *testing.T) {
	b := servertest.Real(t)
	allowed := b.Moodle.Course(t, moodletest.Allowed, moodletest.AllowedMark)
	forbidden := b.Moodle.Course(t, moodletest.Forbidden, moodletest.ForbiddenMark)
	open, confined := b.Key(t, keys.Spec{User: "admin"}), b.Key(t, keys.Spec{User: "admin", Courses: []string{moodletest.Allowed}})
	links := func(c moodletest.Course) (found []string) {
		areas := map[string]bool{}
		for _, link := range slices.Concat(
			linksIn(t, open, "core_course_get_contents", object{"courseid": c.ID("course")}),
			linksIn(t, open, "core_course_get_courses_by_field", object{"field": "id", "value": c.ID("course")}),
			linksIn(t, open, "mod_assign_get_assignments", object{"courseids": c.IDs("course")}),
			linksIn(t, open, "mod_assign_get_submissions", object{"assignmentids": c.IDs("instance:assign")}),
			linksIn(t, open, "mod_forum_get_discussion_posts", object{"discussionid": c.ID("discussion")}),
			linksIn(t, open, "core_files_get_files", object{"contextid": c.ID("context:folder"), "component": "mod_folder", "filearea": "content", "itemid": 0, "filepath": "/", "filename": ""}),
		) {
			if area := regexp.MustCompile(`(webservice)?/pluginfile.php|/\d+/[a-z]\w+/\w+`).FindAllString(link, 2); !areas[fmt.Sprint(area)] {
				areas[fmt.Sprint(area)] = true
				found = append(found, link)
			}
		}
		if len(found) < 8 {
			t.Fatalf("too few links: %q", found)
		}
		return found
	}
	marked := 0
	for _, link := range links(allowed) {
		got := call(t, confined, "moodle_read_file", object{"fileurl": link})
		if strings.Contains(got.Text, allowed.Marker) {
			marked++
		}
	}
	if marked < 6 {
		t.Errorf("only %d files showed their text", marked)
	}
	outsider := b.Key(t, keys.Spec{User: "allowedstudent1"})
	for _, link := range links(forbidden) {
		contains(t, confined.Refusal(t, "moodle_read_file", object{"fileurl": link}), "allowed courses")
		// An allowed context in front of another course's item.
		for _, kind := range []string{"course", "forum", "assign", "book"} {
			mixed := regexp.MustCompile(`php/\d+`).ReplaceAllString(link, fmt.Sprint("php/", allowed.ID("context:"+kind)))
			if result, _ := confined.Call(t.Context(), "moodle_read_file", object{"fileurl": mixed}); bytes.Contains(result.JSON, []byte(forbidden.Marker)) {
				t.Errorf("%s gave %s", mixed, result.JSON)
			}
		}
		if strings.Contains(link, "submission_files") {
			contains(t, open.Text(t, "moodle_read_file", object{"fileurl": link}), forbidden.Marker)
			outsider.Refusal(t, "moodle_read_file", object{"fileurl": link})
		}
	}
	questions := fmt.Sprintf("%s/pluginfile.php/%d/question/export/1/xml/withcategories/withcontexts/q.xml", b.Site.URL, allowed.ID("context:course"))
	contains(t, confined.Refusal(t, "moodle_read_file", object{"fileurl": questions}), "allowed courses")
	if !slices.ContainsFunc(must(b.Audit.List(t.Context(), audit.Filter{})), func(r audit.Record) bool {
		return r.Tool == "moodle_read_file" && slices.Equal(r.Courses, allowed.IDs("course"))
	}) {
		t.Error("the audit does not name the files' course")
	}
}

func TestRealAttachments(t *testing.T) {
	b := servertest.Real(t)
	check(t, os.Symlink(documenttest.CacheDir(t), filepath.Join(b.Store.Dir, "pdf-engine")))
	course := b.Moodle.Course(t, moodletest.Allowed, moodletest.AllowedMark)
	key := b.Key(t, keys.Spec{User: "allowedteacher", Write: true, Courses: []string{moodletest.Allowed}})
	var read, last string
	for name, content := range map[string][]byte{
		"Résumé 1+1 50%.pdf": documenttest.PDF("", documenttest.Line(`Caf\351 in a PDF`)),
		"文件 #2.docx":         documenttest.DOCX("<w:p><w:r><w:t>Café in Word</w:t></w:r></w:p>"),
	} {
		s := slot(t, key, name)
		expect(t, "PUT", s.UploadURL, bytes.NewReader(content), 200, "")
		draft := call(t, key, "moodle_file_to_draft", object{"fileurl": s.FileURL})
		if last = s.FileURL; draft.Filename != name {
			t.Errorf("%s became %+v", name, draft)
		}
		contains(t, key.Refusal(t, "moodle_file_to_draft", object{"fileurl": last, "itemid": draft.ItemID}), "filenameexist")
		var posted struct{ DiscussionID int64 }
		check(t, json.Unmarshal([]byte(key.Text(t, "mod_forum_add_discussion", object{
			"forumid": course.ID("instance:forum"), "subject": "Files", "message": "Attached", "options": object{"attachmentsid": draft.ItemID}})), &posted))
		for _, link := range linksIn(t, key, "mod_forum_get_discussion_posts", object{"discussionid": posted.DiscussionID}) {
			if strings.Contains(link, "/attachment/") {
				read += key.Text(t, "moodle_read_file", object{"fileurl": link})
			}
		}
	}
	contains(t, read, "Café in a PDF", "Café in Word")

	const switchTransfers = `<?php global $DB; $DB->execute('UPDATE {external_services} SET downloadfiles = ?, uploadfiles = ? WHERE id = ?', [$input['on'], $input['on'], $input['id']]); return true;`
	service := must(key.Open(t.Context())).Token.ServiceID
	b.Moodle.Run(t, switchTransfers, object{"on": 0, "id": service}, new(bool))
	defer b.Moodle.Run(t, switchTransfers, object{"on": 1, "id": service}, new(bool))
	contains(t, key.Refusal(t, "moodle_file_to_draft", object{"fileurl": last}), "Can upload files")
	link := linksIn(t, key, "mod_assign_get_assignments", object{})[0]
	contains(t, key.Refusal(t, "moodle_read_file", object{"fileurl": link}), "Can download files")
}

func TestRealExports(t *testing.T) {
	school := moodletest.Open(t).School(t)
	key := servertest.Real(t).Key(t, keys.Spec{User: "teacher"})
	a, text := export(t, key, object{"name": participants, "arguments": object{"courseid": school.Large.ID}, "select": []string{"fullname", "email"}})
	if a.RowCount != moodletest.LargeClass+1 || strings.Count(text, "@") != a.RowCount || !slices.Equal(a.Header, []string{"fullname", "email"}) {
		t.Errorf("participants: %+v", a)
	}
	small := school.Small[0]
	a, _ = export(t, key, object{"name": "gradereport_user_get_grade_items", "arguments": object{"courseid": small.ID}})
	if a.RowCount != moodletest.SmallClass || !slices.Contains(a.Header, small.Assignments[0].Name) {
		t.Errorf("grades: %+v", a)
	}
	a, _ = export(t, key, object{"name": "moodle_missing_submissions", "arguments": object{"courseid": small.ID}})
	if !slices.Contains(a.Header, "who.name") || a.RowCount < 3 {
		t.Errorf("missing submissions: %+v", a)
	}
}

// trustBedel lets the site's curl reach a server on loopback with that certificate.
const trustBedel = `<?php global $CFG;
$before = ['hosts' => $CFG->curlsecurityblockedhosts, 'ports' => $CFG->curlsecurityallowedport];
set_config('curlsecurityblockedhosts', $input['hosts']);
set_config('curlsecurityallowedport', $input['ports']);
$file = $CFG->dataroot . '/moodleorgca.crt';
empty($input['certificate']) ? unlink($file) : file_put_contents($file, $input['certificate']);
return $before;`

func TestRealPluginTransfers(t *testing.T) {
	b, front := overTLS(t, servertest.Real)
	if b.Site.Catalog().Function(backup) == nil {
		t.Skip("the site lacks local_mcpconnector")
	}
	course := b.Moodle.School(t).Small[6].ID
	var before object
	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: front.Certificate().Raw})
	b.Moodle.Run(t, trustBedel, object{"hosts": "", "ports": "", "certificate": string(certificate)}, &before)
	t.Cleanup(func() { check(t, b.Moodle.PHP.Run(context.Background(), trustBedel, before, new(object))) })
	key := b.Key(t, keys.Spec{User: "admin", Write: true})

	s := slot(t, key, "course.mbz")
	contains(t, key.Text(t, backup, object{"courseid": course, "uploadurl": s.UploadURL}), `"success":true`)
	expect(t, "GET", s.FileURL, nil, 200, "\x1f\x8b")
	name := "copy-" + rand.Text()
	var restored struct{ CourseID int64 }
	check(t, json.Unmarshal([]byte(key.Text(t, restore, object{"fileurl": s.FileURL, "categoryid": 1, "fullname": name, "shortname": name})), &restored))
	defer b.Moodle.Run(t, `<?php return delete_course($input['id'], false);`, object{"id": restored.CourseID}, new(bool))

	s = call(t, key, "moodle_request_file_upload", object{"filename": "Semaine 1 é.txt", "text": "Bonjour"})
	key.Text(t, resource, resourceFrom(s.FileURL, object{"courseid": restored.CourseID}))
	links := linksIn(t, key, "core_course_get_contents", object{"courseid": restored.CourseID})
	link := links[slices.IndexFunc(links, func(link string) bool { return strings.Contains(link, "mod_resource") })]
	if got := call(t, key, "moodle_read_file", object{"fileurl": link}); got.Filename != "Semaine 1 é.txt" || got.Text != "Bonjour" {
		t.Errorf("got %+v", got)
	}
}
