package redact

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/bedel-mcp/bedel/generator/catalog"
)

var (
	reviewed   = &catalog.Function{Name: "core_course_get_contents"}
	thirdParty = &catalog.Function{Name: "local_demo_get_rooms"}
)

func parse(t testing.TB, text string) map[string]any {
	t.Helper()
	v, err := catalog.ParseArguments([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return v
}

func TestResultFields(t *testing.T) {
	for _, tc := range []struct{ name, in, want string }{
		{"at any depth", `{"a":[{"id":2,"enrolmentkey":"k"}],"userprivateaccesskey":"k"}`, `{"a":[{"id":2}]}`},
		{"any spelling", `{"Client_Secret":"k","API-Key2":"k","refreshToken":"k","tokens":["k"],"stream_key":"k","passcode":4711}`, `{}`},
		{"whole structures", `{"credentials":[{"user":"u","pass":"k"}]}`, `{}`},
		{"a password that looks like a flag", `{"password":"1"}`, `{}`},
		{"look-alikes", `{"usepassword":1,"passwordrequired":true,"configkey":false,"gradepass":"5.0","key":"tag","prompttokens":80,"publickey":"p"}`, ""},
		{"pairs", `{"p":[{"name":"login_lockout_secret","value":"k"},{"shortname":"apikey","name":"Key","value":"k","valueraw":"k"}]}`,
			`{"p":[{"name":"login_lockout_secret"},{"shortname":"apikey","name":"Key"}]}`},
		{"harmless pairs", `{"p":[{"name":"Turkey","value":"v"},{"name":"What is a token","value":"v"},{"name":"usepassword","value":"1"}]}`, ""},
		{"JSON in a string", `{"customdata":"{\"n\":12345678901234567890,\"password\":\"k\",\"u\":\"<a>\"}"}`, `{"customdata":"{\"n\":12345678901234567890,\"u\":\"<a>\"}"}`},
		{"JSON in JSON", `{"customdata":"\"{\\\"secret\\\":\\\"k\\\"}\""}`, `{"customdata":"\"{}\""}`},
		{"clean JSON keeps its bytes", `{"availability":"{\"op\": \"&\", \"c\":[ ]}"}`, ""},
		{"JSON that a teacher wrote", `{"content":"{\"password\": \"example\"}"}`, ""},
		{"opaque settings", `{"configdata":"Tzo4OiJzdGRDbGFzcyI="}`, `{}`},
	} {
		if tc.want == "" {
			tc.want = tc.in
		}
		for _, f := range []*catalog.Function{reviewed, thirdParty} {
			if diff := cmp.Diff(any(parse(t, tc.want)), Result(f, parse(t, tc.in))); diff != "" {
				t.Errorf("%s, %s (-want +got):\n%s", tc.name, f.Name, diff)
			}
		}
	}
}

// moodleLinks hold the credential S3CRET, and say what is left of them.
var moodleLinks = map[string]string{
	`https://lms.test/webservice/pluginfile.php/5/a.pdf?forcedownload=1&amp;token=S3CRET.`: "",
	`https://lms.test/webservice/rest/server.php?wstoken=S3CRET&wsfunction=f`:              "",
	`https://lms.test/tokenpluginfile.php/S3CRET/5/user/icon/f1`:                           `https://lms.test/pluginfile.php/5/user/icon/f1`,
	`see https:\/\/lms.test\/tokenpluginfile.php\/S3CRET\/5\/f1`:                           `see https:\/\/lms.test\/pluginfile.php\/5\/f1`,
	`https://lms.test/tokenpluginfile.php?file=%2F5%2Ff1&token=S3CRET`:                     "",
	`https:\/\/lms.test\/calendar\/export_execute.php?userid=2\u0026authtoken=S3CRET`:      "",
	`https://lms.test/rss/file.php/25/S3CRET/mod_forum/1/rss.xml`:                          "",
	`https://lms.test/login/forgot_password.php?token=S3CRET`:                              "",
	`https://lms.test/admin/tool/mobile/autologin.php?userid=2&key=S3CRET`:                 "",
	`https://view.example/?u=https%3A%2F%2Flms.test%2Fpluginfile.php%2F5%3Ftoken%3DS3CRET`: "",
	`<a href="/course/mod.php?sesskey=S3CRET&amp;hide=4">`:                                 "",
	`<input type="hidden" name="sesskey" value="S3CRET">`:                                  "",
	`<input value='S3CRET' type='hidden' name='sesskey'>`:                                  "",
	`<div data-sesskey="S3CRET">`:                                                          "",
	`M.cfg = {"sesskey":"S3CRET"};`:                                                        "",
}

var courseText = []string{
	`<a href="https://video.example/watch?v=1&amp;token=0123456789abcdef0123456789abcdef">Watch</a>`,
	`https://meet.example/j/1?pwd=abc`,
	`https://maps.example/embed?key=abc&s=1&data=2`,
	`<img src="https://lms.test/pluginfile.php/5/a.png"><a href="https://cdn.example/a.php?token=abc">`,
	`<p>Set password=hunter2 and token = next(); then x=y.</p>`,
	`ftp://anonymous:guest@ftp.example/files/a-rather-long-handout-name.pdf`,
	`[1] A footnote, {"not": JSON`,
}

func TestMoodleCredentialsLeaveText(t *testing.T) {
	for in, want := range moodleLinks {
		if want == "" {
			want = strings.ReplaceAll(in, "S3CRET", Mask)
		}
		if got := Result(reviewed, in); got != want {
			t.Errorf("Result(%s)\n got %s\nwant %s", in, got, want)
		}
		if got := Text(in); strings.Contains(got, "S3CRET") {
			t.Errorf("Text left %s", got)
		}
	}
}

func TestCourseTextSurvivesAmongCredentials(t *testing.T) {
	var links []string
	for link := range moodleLinks {
		links = append(links, link)
	}
	slices.Sort(links)
	r := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		var in, want []string
		for range 1 + r.IntN(6) {
			text, link := courseText[r.IntN(len(courseText))], links[r.IntN(len(links))]
			in = append(in, text, link)
			want = append(want, text, Result(reviewed, link).(string))
		}
		got := Result(thirdParty, map[string]any{"intro": strings.Join(in, "\n")})
		if diff := cmp.Diff(any(map[string]any{"intro": strings.Join(want, "\n")}), got); diff != "" {
			t.Fatalf("(-want +got):\n%s", diff)
		}
	}
}

func TestLinksBuiltByUnreviewedFunctions(t *testing.T) {
	const link = "https://meet.example/files/a-rather-long-room-name?id=1&zak=a.b-c"
	for f, want := range map[*catalog.Function]string{reviewed: link, thirdParty: strings.Replace(link, "a.b-c", Mask, 1)} {
		got := Result(f, map[string]any{"start_url": link, "externalurl": link})
		if diff := cmp.Diff(any(map[string]any{"start_url": want, "externalurl": link}), got); diff != "" {
			t.Errorf("%s (-want +got):\n%s", f.Name, diff)
		}
	}
}

func TestText(t *testing.T) {
	for _, in := range []string{
		`Put "https://bucket.example/a?X-Amz-Signature=S3CRET&b=1": EOF`,
		`postgres://moodle:S3CRET@db/moodle`,
		`name=Quiz&quizpassword=S3CRET&id=3`,
		`reply was {"token": "S3CRET"}`,
	} {
		if got, want := Text(in), strings.ReplaceAll(in, "S3CRET", Mask); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
	for in, want := range map[string]string{
		"Authorization: Bearer abcdefghijklmnopqrstuvwxyz":          "Authorization: Bearer " + Mask,
		"key eyJhbGciOiJIUzI1NiJ9.eyJhIjoxfQ.c2ln is bad":           "key " + Mask + " is bad",
		"https://bedel.test/files/ABCDEFGHIJKLMNOPQRSTUVWXYZ/a.pdf": "https://bedel.test/files/" + Mask + "/a.pdf",
		"invalidtoken: the token was not found (id=4)":              "invalidtoken: the token was not found (id=4)",
	} {
		if got := Text(in); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestArguments(t *testing.T) {
	const in = `{"users":[{"username":"ada","password":"k","createpassword":false}],
		"preflightdata":[{"name":"quizpassword","value":"k"}],
		"jsonformdata":"\"id=3&password=k\"","uploadurl":"https://bucket.example/a?sig=k"}`
	args := parse(t, in)
	want := parse(t, strings.NewReplacer(`"k"`, `"`+Mask+`"`, "=k", "="+Mask).Replace(in))
	if diff := cmp.Diff(want, Arguments(args)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if diff := cmp.Diff(parse(t, in), args); diff != "" {
		t.Errorf("the arguments that will be sent were changed:\n%s", diff)
	}
}

func FuzzResult(f *testing.F) {
	for link := range moodleLinks {
		f.Add(link)
	}
	f.Add(`{"a":"{\"token\":\"k\"}"}`)
	f.Fuzz(func(t *testing.T, s string) {
		got := Result(thirdParty, s).(string)
		if looksLikeJSON(s) && json.Valid([]byte(s)) && !json.Valid([]byte(got)) {
			t.Errorf("valid JSON %q became %q", s, got)
		}
		if got := Text(s + " ?wstoken=S3CRET"); strings.HasSuffix(got, "S3CRET") {
			t.Errorf("a token survived in %q", got)
		}
	})
}

// BenchmarkResult sets the pass beside parsing the same reply, a list of participants.
func BenchmarkResult(b *testing.B) {
	var users []string
	for i := range 2000 {
		users = append(users, fmt.Sprintf(`{"id":%d,"username":"student%[1]d","fullname":"Student Number %[1]d",
			"email":"student%[1]d@school.example","lastaccess":1700000000,"suspended":false,
			"description":"<p class=\"lead\">%s</p>","profileimageurl":"https://lms.test/pluginfile.php/%[1]d/user/icon/f1?rev=1",
			"roles":[{"roleid":5,"name":"","shortname":"student"}],"preferences":[{"name":"drawer-open","value":"true"}]}`,
			i, strings.Repeat("Likes biology and football. ", 8)))
	}
	reply := []byte(`{"users":[` + strings.Join(users, ",") + `]}`)
	b.Run("redact", func(b *testing.B) {
		v := parse(b, string(reply))
		b.SetBytes(int64(len(reply)))
		b.ReportAllocs()
		for b.Loop() {
			Result(reviewed, v)
		}
	})
	b.Run("unmarshal", func(b *testing.B) {
		b.SetBytes(int64(len(reply)))
		for b.Loop() {
			var v any
			if err := json.Unmarshal(reply, &v); err != nil {
				b.Fatal(err)
			}
		}
	})
}
