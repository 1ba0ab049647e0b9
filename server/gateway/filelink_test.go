package gateway

import (
	"path"
	"testing"
)

const testSite = "https://lms.test/moodle"

func TestParseFileLink(t *testing.T) {
	const want = "/7/mod_resource/content/1/a é.pdf"
	for link, want := range map[string]string{
		testSite + "/webservice/pluginfile.php/7/mod_resource/content/1/a%20%C3%A9.pdf?forcedownload=1&token=REDACTED": want,
		testSite + "/pluginfile.php?forcedownload=1&amp;file=%2F7%2Fmod_resource%2Fcontent%2F1%2Fa%20%C3%A9.pdf":       want,
		testSite + "/tokenpluginfile.php/0abc" + want:                                                                  want,
		testSite + "/pluginfile.php" + want + "?file=/8/a/b/c":                                                         want,
		" http://LMS.test/moodle/pluginfile.php" + want + "#page=2":                                                    want,
		"/moodle/pluginfile.php/7/mod_resource/content//1/a é.pdf":                                                     want,
		"https://lms.test.example/moodle/pluginfile.php" + want:                                                        "",
		"https://lms.test@example.test/moodle/pluginfile.php" + want:                                                   "",
		"https://lms.test/moodle2/pluginfile.php" + want:                                                               "",
		"https://lms.test/pluginfile.php" + want:                                                                       "",
		"file:///moodle/pluginfile.php" + want:                                                                         "",
		testSite + "/admin/index.php/pluginfile.php" + want:                                                            "",
		testSite + "/pluginfile.php/7/a/b/../../../8/a/b/c":                                                            "",
		testSite + "/pluginfile.php/7/a/b/%2e%2e%2f%2e%2e%2f%2e%2e%2f8/c":                                              "",
		testSite + "/pluginfile.php/7/a/b/..%5C..%5Cc":                                                                 "",
		testSite + "/pluginfile.php/7'1/a/b/c":                                                                         "",
		testSite + "/pluginfile.php/7e1/a/b/c":                                                                         "",
		testSite + "/pluginfile.php/7/a/b/c%00.txt":                                                                    "",
		testSite + "/pluginfile.php/7/a/b/":                                                                            "",
		"@@PLUGINFILE@@/a.pdf":                                                                                         "",
	} {
		got := ""
		if f, err := parseFileLink(testSite, link); err == nil {
			got = f.path()
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", link, got, want)
		}
	}
}

func FuzzParseFileLink(f *testing.F) {
	f.Add(testSite + "/pluginfile.php/7/a/b/0/c.txt")
	f.Add("/moodle/webservice/pluginfile.php?file=/7/a/b/./c")
	f.Fuzz(func(t *testing.T, link string) {
		if file, err := parseFileLink(testSite, link); err == nil && (path.Clean(file.path()) != file.path() || file.name() == "") {
			t.Errorf("%q gave %q", link, file.path())
		}
	})
}
