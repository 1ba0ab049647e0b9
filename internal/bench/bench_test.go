package main

import (
	"math"
	"slices"
	"testing"

	"github.com/bedel-mcp/bedel/internal/moodletest"
	"github.com/itchyny/gojq"
)

func TestAgree(t *testing.T) {
	for _, test := range []struct {
		direct, bedel []string
		empty, want   bool
	}{
		{[]string{"a", "b"}, []string{"a", "b"}, false, true},
		{[]string{"a", "b"}, []string{"a"}, false, false},
		{[]string{"a", "b"}, []string{"a", "c"}, false, false},
		{nil, nil, false, false},
		{nil, nil, true, true},
	} {
		if err := agree(test.direct, test.bedel, test.empty); (err == nil) != test.want {
			t.Errorf("agree(%v) = %v", test, err)
		}
	}
}

func TestRatios(t *testing.T) {
	rows := []measured{{direct: side{100, 800}, bedel: side{107.5, 100}}, {direct: side{100, 200}, bedel: side{106.5, 100}}}
	if got := geometricMean(rows, measured.fewer); math.Abs(got-4) > 1e-9 {
		t.Errorf("the geometric mean of 8 and 2 is %v", got)
	}
	if !rows[0].tooSlow() || rows[1].tooSlow() {
		t.Error("the limit for 100 ms is not 107 ms")
	}
	if got := median([]float64{9, 1, 2, 4}); got != 3 {
		t.Errorf("median = %v, want 3", got)
	}
}

func TestAnswersParse(t *testing.T) {
	course := moodletest.SchoolCourse{Assignments: make([]moodletest.Activity, 1)}
	school := moodletest.School{Large: course, Small: []moodletest.SchoolCourse{course}}
	for _, j := range slices.Concat(calls(school), tasks(school)) {
		for _, program := range []string{j.directAnswer, j.bedelAnswer} {
			if _, err := gojq.Parse(program); err != nil {
				t.Errorf("%s: %v", j.name, err)
			}
		}
	}
}
