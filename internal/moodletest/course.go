package moodletest

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
)

// Secret is in every activity password, enrolment key and shared secret of a
// [Course]. No result that a model sees may contain it.
const Secret = "FIXTURESECRET"

// The two courses that the sweeps use, and their markers.
const (
	Allowed       = "allowed"
	AllowedMark   = "ALLOWEDMARK"
	Forbidden     = "forbidden"
	ForbiddenMark = "FORBIDDENMARK"
)

// Course is a course with every kind of activity that the site has, and with
// its people's work in them. Its marker is in every name and text except those
// that belong to the site: its short name, users, category and cohort.
//
// It has its own teacher and two students, such as "allowedteacher" and
// "allowedstudent1". "sharedstudent" and the administrator, who is both a
// student and an editing teacher, are in every such course.
type Course struct {
	Marker string
	// ByKind lists ids by kind, the most useful first. Kinds narrow at colons:
	//
	//	course, section, group, grouping, scale, badge, note, tag, content, ...
	//	user:student, user:idle, user:teacher, user:shared, user:admin, user:outsider
	//	cmid:quiz, instance:quiz, context:quiz, context:course
	//	cmid:quiz:fresh, a second quiz that nobody has attempted
	//	attempt:quiz, attempt:quiz:open, submission:assign, page:wiki, entry:data, ...
	//
	// The seeding scripts name them all where they make them.
	ByKind map[string][]int64
	// Texts holds identifiers that are not numbers, such as "username:teacher"
	// and "badgehash".
	Texts map[string]string
}

// Course returns the fixture course with that short name, seeding it if the
// site has none.
func (s *Site) Course(t testing.TB, shortname, marker string) Course {
	t.Helper()
	c, err := s.SeedCourse(t.Context(), shortname, marker)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// SeedCourse is [Site.Course] for programs.
func (s *Site) SeedCourse(ctx context.Context, shortname, marker string) (Course, error) {
	var c Course
	input := map[string]string{"shortname": shortname, "marker": marker, "secret": Secret, "password": Password}
	php := script("seeding", "course_base", "course_graded", "course_activities", "course")
	if err := s.PHP.Run(ctx, php, input, &c); err != nil {
		return Course{}, fmt.Errorf("seeding the course %s: %w", shortname, err)
	}
	if c.Marker != marker {
		return Course{}, fmt.Errorf("the course %s was seeded with the marker %s, not %s", shortname, c.Marker, marker)
	}
	c.Texts["wwwroot"] = s.URL
	return c, nil
}

// ID returns the first of [Course.IDs], or 0 if the site lacks that kind of thing.
func (c Course) ID(kind string) int64 {
	if ids := c.IDs(kind); len(ids) > 0 {
		return ids[0]
	}
	return 0
}

// IDs returns the ids of a kind, followed by those of its narrower kinds:
// "cmid" gives every course module.
func (c Course) IDs(kind string) []int64 {
	ids := slices.Clone(c.ByKind[kind])
	for _, k := range slices.Sorted(maps.Keys(c.ByKind)) {
		if !strings.HasPrefix(k, kind+":") {
			continue
		}
		for _, id := range c.ByKind[k] {
			if !slices.Contains(ids, id) {
				ids = append(ids, id)
			}
		}
	}
	return ids
}
