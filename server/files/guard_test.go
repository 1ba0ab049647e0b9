package files_test

import (
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/bedel-mcp/bedel/server"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/servertest"
)

const (
	backup   = "local_mcpconnector_backup_course"
	restore  = "local_mcpconnector_restore_course"
	resource = "local_mcpconnector_create_resource"
)

// overTLS starts a server whose public URL is https, and whose links [send] can
// reach until the test ends.
func overTLS(t *testing.T, start func(testing.TB, ...servertest.Option) *servertest.Bedel) (*servertest.Bedel, *httptest.Server) {
	front := httptest.NewUnstartedServer(nil)
	b := start(t, func(c *server.Config) { c.Address.URL = "https://" + front.Listener.Addr().String() })
	front.Config.Handler = must(b.Handler())
	front.StartTLS()
	http.DefaultClient.Transport = front.Client().Transport
	t.Cleanup(func() {
		http.DefaultClient.Transport = nil
		front.Close()
	})
	return b, front
}

func resourceFrom(link string, more object) object {
	args := object{"courseid": 2, "sectionnum": 1, "name": "Notes", "fileurl": link}
	maps.Copy(args, more)
	return args
}

func asks(t *testing.T, key *servertest.Key, tool string, args object, want string) {
	t.Helper()
	preview := call(t, key, tool, args)
	if contains(t, strings.Join(preview.Affects, "\n"), want); preview.Confirm == "" {
		t.Errorf("%s did not ask for confirmation", tool)
	}
}

func TestAPlantedPostCannotExportACourse(t *testing.T) {
	b, _ := overTLS(t, servertest.Demo)
	b.Demo.Answer(backup, `{"success":true,"filename":"b.mbz","size":3}`)
	b.Demo.Answer(restore, `{"courseid":9,"fullname":"a","shortname":"a"}`)
	key := b.Key(t, writer)
	own, foreign := slot(t, key, "course.mbz"), slot(t, b.Key(t, writer), "course.mbz")
	for _, link := range []string{
		"https://elsewhere.test/up", foreign.UploadURL, own.FileURL, own.UploadURL + "/../" + foreign.UploadURL[len(foreign.UploadURL)-30:],
		strings.Replace(own.UploadURL, "/files", "@elsewhere.test/files", 1), "https://elsewhere.test/?" + own.UploadURL,
	} {
		contains(t, key.Refusal(t, backup, object{"courseid": 2, "UploadURL": link}), "only to an unused uploadUrl of this key")
	}
	if n := b.Demo.Calls(backup); n != 0 {
		t.Fatalf("%d backups were sent", n)
	}
	contains(t, key.Text(t, backup, object{"courseid": 2, "uploadurl": own.UploadURL}), "b.mbz")
	expect(t, "PUT", own.UploadURL, strings.NewReader("mbz"), 200, "")
	contains(t, key.Refusal(t, backup, object{"courseid": 2, "uploadurl": own.UploadURL}), "has been used")

	// Nor can the backup, or its link, be put where the post's author finds it.
	asks(t, key, resource, resourceFrom(own.FileURL, nil), "is a course backup")
	asks(t, key, "moodle_file_to_draft", object{"fileurl": own.FileURL}, "is a course backup")
	export := call(t, key, "moodle_export_csv", object{"name": "core_enrol_get_enrolled_users", "arguments": object{"courseid": 2}})
	asks(t, key, resource, resourceFrom(export.DownloadURL, nil), "holds data from Moodle")
	for _, text := range []string{own.FileURL, "https://elsewhere.test/?u=" + url.QueryEscape(export.DownloadURL), foreign.UploadURL} {
		asks(t, key, "core_message_send_instant_messages", object{"messages": []object{{"touserid": 2, "text": "Here: " + text}}}, "temporary file links")
	}
	admin := b.Key(t, keys.Spec{User: "admin", Write: true})
	s := call(t, admin, "moodle_request_file_upload", object{"filename": "a.mbz", "text": "mbz"})
	contains(t, admin.Text(t, restore, object{"fileurl": s.FileURL, "categoryid": 1, "fullname": "a", "shortname": "a"}), `"courseid":9`)
}

func TestOnlyTheKeysOwnUploadIsFetchedUnasked(t *testing.T) {
	b, _ := overTLS(t, servertest.Demo)
	b.Demo.Answer(resource, `{"cmid":77,"instanceid":1}`)
	key := b.Key(t, writer)
	s := slot(t, key, "a.pdf")
	contains(t, key.Refusal(t, resource, resourceFrom(s.FileURL, nil)), "nothing has been uploaded")
	contains(t, key.Refusal(t, resource, resourceFrom(s.UploadURL, nil)), "that is the uploadUrl")
	contains(t, key.Refusal(t, resource, resourceFrom("http://elsewhere.test/a.pdf", nil)), "only https")
	expect(t, "PUT", s.UploadURL, strings.NewReader("pdf"), 200, "")

	asks(t, b.Key(t, writer), resource, resourceFrom(s.FileURL, nil), "not an upload of this key")
	asks(t, key, resource, resourceFrom(s.FileURL+"/../../x/y", nil), "not an upload of this key")
	asks(t, key, "local_mcpconnector_create_scorm", object{"courseid": 2, "sectionnum": 1, "name": "n", "packageurl": "https://elsewhere.test/a.zip"}, `"elsewhere.test"`)
	if n := b.Demo.Calls(resource); n != 0 {
		t.Fatalf("%d calls were sent", n)
	}
	contains(t, key.Text(t, resource, resourceFrom(s.FileURL, nil)), "77")
	must(b.Store.Exec(`UPDATE transfers SET expires_at = 1`))
	contains(t, key.Refusal(t, resource, resourceFrom(s.FileURL, nil)), "expired")
}

func TestThePluginNeedsHTTPS(t *testing.T) {
	key := servertest.Demo(t).Key(t, writer)
	s := call(t, key, "moodle_request_file_upload", object{"filename": "a.txt", "text": "a"})
	contains(t, key.Refusal(t, resource, resourceFrom(s.FileURL, nil)), "https --public-url")
	contains(t, key.Refusal(t, backup, object{"courseid": 2, "uploadurl": slot(t, key, "a.mbz").UploadURL}), "https --public-url")
}
