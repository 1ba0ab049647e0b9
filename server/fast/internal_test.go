package fast

import (
	"context"
	"database/sql"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/bedel-mcp/bedel/internal/moodletest"
)

// Whatever joins and leaves between the requests, everyone who stayed is listed once.
func TestPartsLoseNoRow(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		var mu sync.Mutex
		var ids []int64
		for i := range random.IntN(1500) {
			ids = append(ids, int64(i)*1000)
		}
		stayed, churn, wholes := slices.Clone(ids), random.IntN(3)*random.IntN(6), 0
		part := func(_ context.Context, from, limit int) (any, error) {
			mu.Lock()
			defer mu.Unlock()
			for range min(churn, len(ids)/20) {
				i := random.IntN(len(ids) / (1 + random.IntN(8)))
				if gone := ids[i]; random.IntN(3) > 0 {
					ids, stayed = slices.Delete(ids, i, i+1), slices.DeleteFunc(stayed, func(id int64) bool { return id == gone })
				} else if !slices.Contains(ids, gone+1) {
					ids = slices.Insert(ids, i+1, gone+1)
				}
			}
			rows := []any{}
			for _, id := range ids[min(from, len(ids)):] {
				if limit == 0 || len(rows) < limit {
					rows = append(rows, map[string]any{"id": id})
				}
			}
			return rows, nil
		}
		whole := func(ctx context.Context) (any, error) { wholes++; return part(ctx, 0, 0) }
		size := len(ids) + random.IntN(2)*random.IntN(1000)
		rows, _ := inParts(t.Context(), size, whole, part)
		var got []int64
		for _, row := range list(rows) {
			got = append(got, id(row))
		}
		if !slices.IsSorted(got) || len(slices.Compact(slices.Clone(got))) != len(got) {
			t.Fatalf("rows are out of order or doubled: %v", got)
		}
		for _, id := range stayed {
			if _, found := slices.BinarySearch(got, id); !found {
				t.Fatalf("row %d is lost", id)
			}
		}
		if churn == 0 && size >= 2*minPart && wholes > 0 {
			t.Fatal("a list that stood still was read again")
		}
	}
}

func TestRounded(t *testing.T) {
	for value, want := range map[float64]string{1.005: "1.01", 2.675: "2.68", -0.004: "0.00", -1.125: "-1.13", 99.995: "100.00", 1234.5: "1234.50"} {
		if got := rounded(value, 2); got != want {
			t.Errorf("rounded(%v, 2) = %s, want %s", value, got, want)
		}
	}
}

func TestNumbersAsMoodleWritesThem(t *testing.T) {
	site := moodletest.Open(t)
	random := rand.New(rand.NewPCG(3, 4))
	var cases [][3]float64
	for range 20000 {
		high := []float64{8, 20, 30, 80, 100, 160, 333}[random.IntN(7)]
		steps := []float64{2, 10, 1000, 100000}[random.IntN(4)]
		cases = append(cases, [3]float64{float64(random.IntN(int(high*steps))) / steps, high, float64(random.IntN(6))})
	}
	var want []string
	site.Run(t, `<?php global $CFG; require_once("$CFG->libdir/gradelib.php");
		return array_map(function ($case) {
			$item = new grade_item(['courseid' => SITEID, 'itemtype' => 'manual', 'grademax' => $case[1], 'decimals' => $case[2]], false);
			return grade_format_gradevalue($case[0], $item, true, 12) . grade_format_gradevalue($case[0], $item, true, 3);
		}, $input['cases']);`, map[string]any{"cases": cases}, &want)
	s := &sheet{book: &gradebook{letters: defaultLetters}, separator: "."}
	for i, n := range cases {
		c := cell{column{item: &item{format: format{gradeValue, 0, int(n[2])}}}, &grade{value: sql.NullFloat64{Float64: n[0], Valid: true}}, 0, n[1]}
		if got := fmt.Sprint(s.write(c, 12), s.write(c, asLetter)); got != want[i] {
			t.Errorf("%v of %v: got %q, Moodle writes %q", n[0], n[1], got, want[i])
		}
	}
}
