package moodletest

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/bedel-mcp/bedel/gen/rest"
	"github.com/bedel-mcp/bedel/generator/catalog"
)

func TestSeedingAgainChangesNothing(t *testing.T) {
	s := Open(t)
	school, course := s.School(t), s.Course(t, Allowed, AllowedMark)
	before := s.Snapshot(t)
	if diff := cmp.Diff(school, s.School(t)) + cmp.Diff(course, s.Course(t, Allowed, AllowedMark)); diff != "" {
		t.Errorf("the ids changed:\n%s", diff)
	}
	if changed := before.Changed(s.Snapshot(t)); len(changed) > 0 {
		t.Errorf("tables changed: %v", changed)
	}
	if _, err := s.SeedCourse(t.Context(), Allowed, "OTHER"); err == nil {
		t.Error("a course was returned under another marker")
	}
}

// Students' rows are inserted in bulk, so ask Moodle's own API what it makes of them.
func TestSchoolIsWhatMoodleSees(t *testing.T) {
	s := Open(t)
	school := s.School(t)
	large := school.Large
	sizes := []int{len(school.Small), len(school.Small[0].Students), len(large.Students), len(large.Assignments), len(large.Pages), len(large.Discussions)}
	if diff := cmp.Diff([]int{7, SmallClass, LargeClass, 10, 60, 50}, sizes); diff != "" {
		t.Fatalf("sizes (-want +got):\n%s", diff)
	}
	var got struct{ Participants, Submitted, Ungraded, Failing, Disagreeing int }
	s.Run(t, `<?php
		require_once("$CFG->dirroot/mod/assign/locallib.php");
		require_once("$CFG->dirroot/grade/querylib.php");
		require_once("$CFG->libdir/gradelib.php");
		\core\session\manager::set_user(core_user::get_user_by_username('teacher'));
		$assign = new assign(context_module::instance($input['Assignments'][0]['CMID']), null, null);
		$book = grade_get_grades($input['ID'], 'mod', 'assign', $assign->get_instance()->id, $input['Students'])->items[0]->grades;
		$own = $assign->get_user_grades_for_gradebook(0);
		$totals = grade_get_course_grades($input['ID'], $input['Students'])->grades;
		return [
			'Participants' => $assign->count_participants(0),
			'Submitted' => $assign->count_submissions_with_status('submitted'),
			'Ungraded' => $assign->count_submissions_need_grading(),
			'Failing' => count(array_filter($book, fn($g) => $g->grade !== null && $g->grade < 50)),
			'Disagreeing' => count(array_filter($own, fn($g) => $g->rawgrade != $book[$g->userid]->grade
				|| $g->feedback != $book[$g->userid]->feedback || $totals[$g->userid]->grade < $g->rawgrade)),
		];`, large, &got)
	if got.Participants != LargeClass || got.Submitted < 750 || got.Submitted > 850 || got.Ungraded > 0 || got.Failing < 100 || got.Disagreeing > 0 {
		t.Errorf("the first assignment of the large course: %+v", got)
	}
}

func TestReadsAnswer(t *testing.T) {
	s := Open(t)
	course, client := s.Course(t, Allowed, AllowedMark), s.Client(t, "admin")
	reads, answered := 0, 0
	for _, e := range s.Catalog(t).Entries() {
		if e.Effect == catalog.Read {
			reads++
		}
		args, ok := course.Arguments(e.Function)
		if !ok || AsksConferenceServer(e.Name) {
			continue
		}
		if _, err := e.Check(args); err != nil {
			t.Errorf("%s: %v", e.Name, err)
		}
		if e.Effect != catalog.Read {
			continue
		}
		if _, err := client.Call(t.Context(), rest.Request{Function: e.Name, Args: args}); err != nil {
			t.Logf("%s: %v", e.Name, err)
			continue
		}
		answered++
	}
	t.Logf("%d of %d read functions answered", answered, reads)
	if answered < reads*9/10 {
		t.Error("that is under 90%")
	}
}

func TestSnapshotAndFingerprintSeeOneEdit(t *testing.T) {
	s := Open(t)
	edited, other := s.Course(t, Allowed, AllowedMark), s.Course(t, Forbidden, ForbiddenMark)
	site, own, others := s.Snapshot(t), s.Fingerprint(t, edited), s.Fingerprint(t, other)
	s.Run(t, `<?php $DB->execute('UPDATE {forum_posts} SET modified = modified + 1 WHERE id = ?', [$input['id']]);`, object{"id": edited.ID("post")}, nil)
	got := [][]string{site.Changed(s.Snapshot(t)), own.Changed(s.Fingerprint(t, edited)), others.Changed(s.Fingerprint(t, other))}
	if diff := cmp.Diff([][]string{{"forum_posts"}, {"forum_posts"}, {}}, got); diff != "" {
		t.Errorf("changes to the site, the course and another course (-want +got):\n%s", diff)
	}
}

func TestFingerprintCoversTheMarkedTables(t *testing.T) {
	s := Open(t)
	course := s.Course(t, Allowed, AllowedMark)
	var marked []string
	s.Run(t, `<?php
		return array_values(array_filter($DB->get_tables(), function ($table) use ($DB, $input) {
			$texts = array_filter($DB->get_columns($table), fn($column) => in_array($column->meta_type, ['C', 'X']));
			$tests = array_map(fn($column) => $DB->sql_like("t.$column->name", '?'), $texts);
			return $tests && $DB->record_exists_sql('SELECT 1 FROM {' . $table . '} t WHERE ' . implode(' OR ', $tests), array_fill(0, count($tests), "%{$input['Marker']}%"));
		}));`, course, &marked)
	// These belong to the site or to a person, and outlive the course.
	elsewhere := []string{
		"competency", "competency_framework", "competency_plan", "competency_template", "competency_userevidence",
		"config_plugins", "logstore_standard_log", "notifications", "tag",
	}
	fingerprint := s.Fingerprint(t, course)
	for _, table := range marked {
		if fingerprint[table] == "" && !slices.Contains(elsewhere, table) {
			t.Errorf("%s holds the marker and is not in the fingerprint", table)
		}
	}
	if len(marked) < 70 {
		t.Errorf("only %d tables hold the marker: %v", len(marked), marked)
	}
}
