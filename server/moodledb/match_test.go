package moodledb

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/bedel-mcp/bedel/generator/catalog"
)

const people = `
INSERT INTO {config} VALUES ('siteguest', '1'), ('siteadmins', '2,12');
INSERT INTO {user} (id, username, firstname, lastname, email, deleted) VALUES
 (1, 'guest', 'Guest user', ' ', 'root@localhost', 0),
 (2, 'admin', 'Admin', 'User', 'Admin@School.test', 0),
 (3, 'jose', 'José', 'Ávila', 'family@school.test', 0),
 (4, 'josé', 'Jose', 'Abad', 'FAMILY@school.test', 0),
 (5, 'gone.123', 'Gone', 'Away', 'olga@school.test', 1),
 (6, 'ольга', 'Ольга', 'Ким', 'olga@school.test', 0),
 (7, '3', 'Number', 'Three', 'n_3@school.test', 0),
 (8, '007', 'James', 'Bond', 'nx3@school.test', 0),
 (9, 'ipek', 'İpek', '100%', '', 0);
INSERT INTO {role} VALUES (1, 'manager'), (2, 'coursecreator'), (4, 'teacher'), (5, 'student'), (20, 'editingteacher'), (21, '');
INSERT INTO {role_assignments} VALUES (5, 3), (20, 3), (4, 3), (21, 4), (5, 6), (1, 7), (2, 8), (4, 9);
INSERT INTO {course} VALUES (1, 0, 'Home', 'Front page'), (2, 1, 'BIO 101', 'Biology'), (3, 1, '2', 'Économie'),
 (4, 1, 'ÉCO', 'Advanced bio'), (5, 1, 'eco', 'Ecology'), (6, 1, 'art', 'Art'), (7, 1, 'ART', 'Art again')`

func checkFound(t *testing.T, text string, id int64, err error, want any) {
	t.Helper()
	if wantErr, ok := want.(error); ok && !errors.Is(err, wantErr) || !ok && (err != nil || id != int64(want.(int))) {
		t.Errorf("%.20q: got %d, %v; want %v", text, id, err, want)
	}
}

func TestFind(t *testing.T) {
	onEachDialect(t, people, func(t *testing.T, f fixture) {
		for text, want := range map[string]any{
			"admin": 2, " ADMIN\n": 2, "admin@school.TEST": 2, "2": 2, "jose": 3, "JOSÉ": 4, "ОЛЬГА": 6,
			"olga@school.test": 6, "007": 8, "ID:3": 3, "n_3@school.test": 7,
			"3": ErrAmbiguous, "family@school.test": ErrAmbiguous,
			"guest": ErrNotFound, "1": ErrNotFound, "5": ErrNotFound, "gone.123": ErrNotFound, "ádmin": ErrNotFound, "2x": ErrNotFound,
			"": ErrNotFound, "%": ErrNotFound, "adm": ErrNotFound, "a\x00": ErrNotFound, "0": ErrNotFound,
			"99999999999999999999": ErrNotFound, strings.Repeat("a", 1<<20): ErrNotFound,
		} {
			u, err := f.FindUser(t.Context(), text)
			checkFound(t, text, u.ID, err, want)
		}
		for text, want := range map[string]any{
			"bio 101": 2, "id:2": 2, "3": 3, "éco": 4, "ECO": 5,
			"2": ErrAmbiguous, "art": ErrAmbiguous, "1": ErrNotFound, "home": ErrNotFound, "Biology": ErrNotFound,
		} {
			c, err := f.FindCourse(t.Context(), text)
			checkFound(t, text, c.ID, err, want)
		}
		_, err := f.FindUser(t.Context(), "3")
		if want := `"3" is ambiguous: write id:3 for jose (José Ávila), or id:7 for 3 (Number Three)`; err.Error() != want {
			t.Errorf("got %v\nwant %s", err, want)
		}
	})
}

func ids[T record](records []T) (ids []int64) {
	for _, r := range records {
		ids = append(ids, r.id())
	}
	return ids
}

func TestSearch(t *testing.T) {
	onEachDialect(t, people, func(t *testing.T, f fixture) {
		for text, want := range map[string][]int64{
			"": {2, 8, 4}, "jos": {4, 3}, "jose": {3, 4}, "ÁVILA  josé": {3}, "ким": {6}, "İPEK": {9}, "%": {9}, "n_3": {7},
			"6": {6}, "guest": nil, "gone": nil, "avila": nil, "!": nil, `\`: nil,
		} {
			if got, err := f.SearchUsers(t.Context(), text, 3); err != nil || !cmp.Equal(ids(got), want) {
				t.Errorf("users %q: got %v, %v; want %v", text, ids(got), err, want)
			}
		}
		for text, want := range map[string][]int64{"BIO": {4, 2}, "éco": {4, 3}, "front": nil} {
			if got, err := f.SearchCourses(t.Context(), text, 10); err != nil || !cmp.Equal(ids(got), want) {
				t.Errorf("courses %q: got %v, %v; want %v", text, ids(got), err, want)
			}
		}
		users, err := f.Users(t.Context(), []int64{5, 99, 5})
		if want := map[int64]User{5: {ID: 5, Username: "gone.123", FullName: "Gone Away", Email: "olga@school.test", Deleted: true}}; err != nil || !cmp.Equal(users, want) {
			t.Errorf("Users: got %v, %v", users, err)
		}
		courses, err := f.Courses(t.Context(), []int64{6, 2, 99})
		if err != nil || !cmp.Equal(slices.Sorted(maps.Keys(courses)), []int64{2, 6}) {
			t.Errorf("Courses: got %v, %v", courses, err)
		}
	})
}

func TestHighestRole(t *testing.T) {
	onEachDialect(t, people, func(t *testing.T, f fixture) {
		for id, want := range map[int64]catalog.Role{
			1: catalog.User, 2: catalog.Admin, 12: catalog.Admin, 3: catalog.EditingTeacher, 4: catalog.User,
			6: catalog.Student, 7: catalog.Manager, 8: catalog.EditingTeacher, 9: catalog.Teacher,
		} {
			if got, err := f.HighestRole(t.Context(), id); err != nil || got != want {
				t.Errorf("user %d: got %v, %v; want %v", id, got, err, want)
			}
		}
	})
}
