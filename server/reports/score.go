package reports

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// gradeArgs are the arguments of the reports that deal in percentages.
type gradeArgs struct {
	selection
	CMID  int64    `json:"cmid,omitempty" doc:"One activity, student by student"`
	Below *float64 `json:"below,omitempty" doc:"List the students under this percentage, such as 50"`
}

func (a gradeArgs) check() error {
	switch {
	case a.Below == nil:
	case *a.Below > 0 && *a.Below < 1:
		return fmt.Errorf("below is a percentage, not a fraction: for %g%% give %[1]g", round(*a.Below*100))
	case *a.Below <= 0:
		return fmt.Errorf("below is %g, and must be a percentage of 1 or more", *a.Below)
	}
	return nil
}

// A score is one student's result. Having none is not the same as scoring 0.
type score struct {
	person
	Percent *float64 `json:"percent,omitempty"`
	Grade   *float64 `json:"grade,omitempty"`
}

func (s score) isBelow(limit *float64) bool {
	return limit != nil && s.Percent != nil && *s.Percent < *limit
}

// compare puts the lowest first, and those without a score last.
func (s score) compare(other score) int {
	last := new(math.Inf(1))
	return cmp.Compare(*cmp.Or(s.Percent, last), *cmp.Or(other.Percent, last))
}

// statistics describe the percentages of the students who have one.
type statistics struct {
	Graded  *int     `json:"graded,omitempty" doc:"Students with a grade. The others count in no figure."`
	Mean    *float64 `json:"mean_percent,omitempty"`
	Median  *float64 `json:"median_percent,omitempty"`
	Lowest  *float64 `json:"lowest_percent,omitempty"`
	Highest *float64 `json:"highest_percent,omitempty"`
	Below   *int     `json:"below,omitempty" doc:"Students under the given percentage"`
}

func summarise(percents []float64, below *float64) statistics {
	n := len(percents)
	s := statistics{Graded: &n}
	slices.Sort(percents)
	if below != nil {
		under, _ := slices.BinarySearch(percents, *below)
		s.Below = &under
	}
	if n == 0 {
		return s
	}
	var sum float64
	for _, p := range percents {
		sum += p
	}
	s.Mean, s.Median = new(round(sum/float64(n))), new(round((percents[(n-1)/2]+percents[n/2])/2))
	s.Lowest, s.Highest = &percents[0], &percents[n-1]
	return s
}

// round keeps two decimals, as Moodle shows by default.
func round(x float64) float64 { return math.Round(x*100) / 100 }

func percent(part, whole float64) float64 { return round(100 * part / whole) }
