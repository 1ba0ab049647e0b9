package writes_test

import (
	_ "embed"
	"regexp"
	"testing"

	"github.com/bedel-mcp/bedel/server/servertest"
)

//go:embed testdata/class.php
var classScript string

// class is a new course on a real Moodle. In the arguments of its users' calls
// and in its queries, $ana or $essay.cmid stands for an id.
type class struct {
	*servertest.Bedel
	Tag string
	IDs map[string]int64

	t                   *testing.T
	teacher, tutor, ana user
}

var placeholder = regexp.MustCompile(`\$[a-z]+(\.cmid)?`)

func (k *class) fill(text string) string {
	return placeholder.ReplaceAllStringFunc(text, func(name string) string {
		if id, ok := k.IDs[name[1:]]; ok {
			return f("%d", id)
		}
		return name
	})
}

func (k *class) holds(want, query string) {
	k.t.Helper()
	holds(k.t, k.Bedel, k.fill(want), k.fill(query))
}

func (k *class) needs(function string) {
	k.t.Helper()
	if session, err := k.teacher.Open(k.t.Context()); err != nil || !session.Reach.Has(function) {
		k.t.Skipf("this Moodle does not offer %s (%v)", function, err)
	}
}

func TestOnMoodle(t *testing.T) {
	k := &class{Bedel: servertest.Real(t)}
	k.Moodle.Run(t, classScript, nil, k)
	teacher, tutor, ana := as(t, k.Bedel, k.Tag+"teacher"), as(t, k.Bedel, k.Tag+"tutor"), as(t, k.Bedel, k.Tag+"ana")
	for _, test := range []struct {
		name string
		run  func(*class)
	}{
		{"grades that Moodle would drop", droppedGrades}, {"feedback", feedback}, {"mid-batch failure", midBatchFailure},
		{"teams and workflow", teamsAndWorkflow}, {"nothing leaks", nothingLeaks}, {"gradebook", gradebook},
		{"assignment dates", assignmentDates}, {"flags", flags}, {"quiz overrides", quizOverrides}, {"calendar", calendar},
		{"overrides in own groups", overridesInOwnGroups},
		{"attempted quiz", attemptedQuiz}, {"submitting", submitting}, {"groups", groups}, {"enrolments", enrolments},
		{"visibility", visibility}, {"page text", pageText}, {"other text", otherText}, {"activity types", activityTypes}, {"messages", messages},
	} {
		t.Run(test.name, func(t *testing.T) {
			k.t, k.teacher, k.tutor, k.ana = t, user{teacher.Key, t, k.fill}, user{tutor.Key, t, k.fill}, user{ana.Key, t, k.fill}
			test.run(k)
		})
	}
}
