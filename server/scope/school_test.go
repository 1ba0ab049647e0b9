package scope

import (
	"database/sql"
	"encoding/json"
	"strings"
	"sync"
	"testing"

	_ "modernc.org/sqlite"

	"github.com/bedel-mcp/bedel/gen"
	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/moodledb"
)

// In the test school, ids from 20 belong to course 2 and ids from 30 to course 3.
// Course 4 is empty. Ids from 90 belong to no course, and 99 to nothing at all.
const school = `
CREATE TABLE config (name, value); INSERT INTO config VALUES ('siteadmins', '2');
CREATE TABLE course_categories (id INT, name, parent INT); INSERT INTO course_categories VALUES (20, 'Science', 0), (30, 'Arts', 0);
CREATE TABLE course (id INT, category INT, fullname, visible INT);
INSERT INTO course VALUES (1, 0, 'Front page', 1), (2, 20, 'Biology 101', 1), (3, 30, 'History', 1), (4, 20, 'Empty', 1);
CREATE TABLE course_sections (id INT, course INT, section INT, name, visible INT, availability);
INSERT INTO course_sections VALUES (20, 2, 1, 'Cells', 1, NULL), (30, 3, 1, 'Rome', 1, NULL);
CREATE TABLE modules (id INT, name); INSERT INTO modules VALUES (1, 'assign'), (2, 'forum'), (3, 'attendance'), (4, 'quiz'), (5, 'lesson');
CREATE TABLE course_modules (id INT, course INT, module INT, instance INT, section INT, visible INT DEFAULT 1, deletioninprogress INT DEFAULT 0, availability);
INSERT INTO course_modules (id, course, module, instance, section) VALUES (20, 2, 1, 20, 20), (21, 2, 2, 20, 20), (22, 2, 3, 20, 20), (23, 2, 4, 20, 20), (24, 2, 5, 20, 20),
	(30, 3, 1, 30, 30), (31, 3, 2, 30, 30), (32, 3, 3, 30, 30), (33, 3, 2, 25, 30), (90, 1, 2, 90, 0);
INSERT INTO course_modules (id, course, module, instance, section, visible) VALUES (25, 2, 1, 25, 20, 0);
CREATE TABLE context (id INT, contextlevel INT, instanceid INT, path);
INSERT INTO context VALUES (1, 10, 0, '/1'), (90, 50, 1, '/1/90'), (91, 30, 2, '/1/91'), (92, 40, 2, '/1/92'), (93, 80, 2, '/1/93'),
	(20, 50, 2, '/1/92/20'), (21, 70, 21, '/1/92/20/21'), (30, 50, 3, '/1/30'), (31, 70, 31, '/1/30/31');
CREATE TABLE user (id INT, firstname, lastname);
INSERT INTO user VALUES (2, 'Site', 'Admin'), (20, 'Bea', 'Teacher'), (21, 'Ben', 'Student'), (22, 'Bo', 'Former'), (30, 'Hal', 'Student'), (90, 'Otto', 'Outsider'), (91, 'Cat', 'Manager');
CREATE TABLE enrol (id INT, courseid INT, enrol, name, status INT); INSERT INTO enrol VALUES (20, 2, 'manual', NULL, 0), (30, 3, 'manual', NULL, 0);
CREATE TABLE user_enrolments (id INT, enrolid INT, userid INT, status INT, timestart INT DEFAULT 0, timeend INT DEFAULT 0);
INSERT INTO user_enrolments (id, enrolid, userid, status) VALUES (20, 20, 20, 0), (21, 20, 21, 0), (22, 20, 22, 1), (30, 30, 30, 0);
CREATE TABLE role (id INT, shortname, archetype, name);
INSERT INTO role VALUES (1, 'manager', 'manager', ''), (3, 'editingteacher', 'editingteacher', ''), (5, 'student', 'student', '');
CREATE TABLE role_assignments (roleid INT, contextid INT, userid INT);
INSERT INTO role_assignments VALUES (3, 20, 20), (5, 20, 21), (3, 20, 22), (5, 30, 30), (1, 92, 91);
CREATE TABLE groups (id INT, courseid INT, name); INSERT INTO groups VALUES (20, 2, 'Lab A'), (30, 3, 'Legion');
CREATE TABLE groups_members (groupid INT, userid INT); INSERT INTO groups_members VALUES (20, 21);
CREATE TABLE cohort (id INT, name); INSERT INTO cohort VALUES (90, 'Year 1');
CREATE TABLE assign (id INT, course INT, name, blindmarking INT, revealidentities INT); INSERT INTO assign VALUES (20, 2, 'Essay', 0, 0), (25, 2, 'Surprise test', 1, 0), (30, 3, 'Speech', 0, 0);
CREATE TABLE assign_submission (id INT, assignment INT, latest INT, status); INSERT INTO assign_submission VALUES (20, 20, 1, 'submitted'), (21, 20, 1, 'new'), (30, 30, 1, 'draft');
CREATE TABLE forum (id INT, course INT, name); INSERT INTO forum VALUES (20, 2, 'Lab talk'), (30, 3, 'Senate');
CREATE TABLE forum_discussions (id INT, forum INT, name, userid INT); INSERT INTO forum_discussions VALUES (20, 20, 'Mitosis', 20), (30, 30, 'Ides', 30);
CREATE TABLE forum_posts (id INT, discussion INT, parent INT, subject, userid INT);
INSERT INTO forum_posts VALUES (20, 20, 0, 'Mitosis', 20), (21, 20, 20, 'Re: Mitosis', 21), (30, 30, 0, 'Ides', 30);
CREATE TABLE lesson (id INT, course INT); INSERT INTO lesson VALUES (20, 2), (30, 3);
CREATE TABLE lesson_pages (id INT, lessonid INT); INSERT INTO lesson_pages VALUES (20, 20);
CREATE TABLE lesson_answers (id INT, lessonid INT); INSERT INTO lesson_answers VALUES (20, 20), (30, 30);
CREATE TABLE workshop (id INT, course INT); INSERT INTO workshop VALUES (20, 2), (30, 3);
CREATE TABLE workshop_submissions (id INT, workshopid INT); INSERT INTO workshop_submissions VALUES (20, 20), (30, 30);
CREATE TABLE workshop_assessments (id INT, submissionid INT); INSERT INTO workshop_assessments VALUES (20, 20), (30, 30);
CREATE TABLE workshop_grades (id INT, assessmentid INT); INSERT INTO workshop_grades VALUES (20, 20), (30, 30);
CREATE TABLE event (id INT, courseid INT, modulename, instance INT);
INSERT INTO event VALUES (20, 2, '', 0), (21, 0, 'assign', 20), (30, 3, '', 0), (31, 0, 'assign', 30), (90, 1, '', 0), (91, 0, '', 0);
CREATE TABLE scale (id INT, courseid INT); INSERT INTO scale VALUES (20, 2), (30, 3), (90, 0);
CREATE TABLE lti_types (id INT, course INT); INSERT INTO lti_types VALUES (20, 2), (90, 1);
CREATE TABLE question_categories (id INT, contextid INT, parent INT); INSERT INTO question_categories VALUES (20, 21, 22), (22, 21, 0), (30, 31, 32), (90, 92, 0);
CREATE TABLE question_bank_entries (id INT, questioncategoryid INT); INSERT INTO question_bank_entries VALUES (1, 20), (2, 30);
CREATE TABLE question_versions (questionid INT, questionbankentryid INT); INSERT INTO question_versions VALUES (20, 1), (30, 2);
CREATE TABLE message_conversations (id INT, type INT, component, itemid INT);
INSERT INTO message_conversations VALUES (20, 2, 'core_group', 20), (21, 1, NULL, NULL), (30, 2, 'core_group', 30), (31, 1, NULL, NULL), (90, 3, NULL, NULL);
CREATE TABLE message_conversation_members (conversationid INT, userid INT);
INSERT INTO message_conversation_members VALUES (21, 20), (21, 21), (31, 20), (31, 30), (90, 20);
CREATE TABLE messages (id INT, conversationid INT); INSERT INTO messages VALUES (21, 21), (31, 31);
`

const (
	admin   = 2
	teacher = 20
	student = 21
)

var reference = sync.OnceValues(func() (*catalog.Catalog, error) { return catalog.Parse(gen.Catalog) })

type fixture struct {
	*Rules
	catalog *catalog.Catalog
	sql     *sql.DB
}

func newFixture(t testing.TB) fixture {
	t.Helper()
	db, err := sql.Open("sqlite", ":memory:")
	must(t, err)
	t.Cleanup(func() { db.Close() })
	db.SetMaxOpenConns(1)
	_, err = db.Exec(school)
	must(t, err)
	cat, err := reference()
	must(t, err)
	rules, err := New(t.Context(), moodledb.New(db, moodledb.SQLite, ""), cat)
	must(t, err)
	return fixture{rules, cat, db}
}

// call reads "function {arguments}".
func (x fixture) call(t testing.TB, text string) (*catalog.Function, map[string]any) {
	t.Helper()
	name, args, _ := strings.Cut(text, " ")
	f := x.catalog.Function(name)
	if f == nil {
		t.Fatalf("the catalogue has no %s", name)
	}
	return f, data(t, args).(map[string]any)
}

// data reads JSON whose numbers are integers. Single quotes stand for double ones.
func data(t testing.TB, text string) any {
	t.Helper()
	var v any
	must(t, json.Unmarshal([]byte(strings.ReplaceAll(text, "'", `"`)), &v))
	return integers(v)
}

func integers(v any) any {
	switch v := v.(type) {
	case float64:
		return int64(v)
	case []any:
		for i := range v {
			v[i] = integers(v[i])
		}
	case map[string]any:
		for name := range v {
			v[name] = integers(v[name])
		}
	}
	return v
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
