package reports

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// User 1 is in group 10, which grouping 5 holds. User 2 is in no group.
var members = &membership{groups: map[int64][]int64{1: {10}}, groupings: map[int64][]int64{5: {10}}}

func TestRestrictions(t *testing.T) {
	const group, date = `{"type":"group","id":10}`, `{"type":"date","d":">=","t":1}`
	for _, c := range []struct {
		op, tests string
		want      [2]verdict
		undecided []string
	}{
		{"&", "", [2]verdict{yes, yes}, nil},
		{"&", group, [2]verdict{yes, no}, nil},
		{"!&", group, [2]verdict{no, yes}, nil},
		{"&", `{"type":"group","id":"10"}`, [2]verdict{yes, no}, nil},
		{"&", `{"type":"group"}`, [2]verdict{yes, no}, nil},
		{"&", `{"type":"grouping","id":5}`, [2]verdict{yes, no}, nil},
		{"&", `{"type":"grouping","activity":true}`, [2]verdict{maybe, maybe}, []string{"grouping"}},
		{"&", group + "," + date, [2]verdict{maybe, no}, []string{"date"}},
		{"|", group + "," + date, [2]verdict{yes, maybe}, []string{"date"}},
		{"!|", group + "," + date, [2]verdict{no, maybe}, []string{"date"}},
		{"&", `{"type":"other","id":"x","c":7,"op":3},` + group, [2]verdict{maybe, maybe}, []string{"an unreadable rule"}},
	} {
		text := fmt.Sprintf(`{"op":%q,"c":[%s]}`, c.op, c.tests)
		r := allOf(text, "")
		if got := [2]verdict{r.holds(1, members), r.holds(2, members)}; got != c.want {
			t.Errorf("%s: got %v, want %v", text, got, c.want)
		}
		if diff := cmp.Diff(c.undecided, r.undecided()); diff != "" {
			t.Errorf("%s: undecided (-want +got):\n%s", text, diff)
		}
	}
}

// A definite verdict must be right however the tests that it cannot judge turn out.
func TestVerdictsAreSound(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var tree func(depth int) (string, bool)
	tree = func(depth int) (text string, truth bool) {
		if depth == 0 {
			if random.IntN(3) == 0 {
				return `{"type":"grade"}`, random.IntN(2) == 0
			}
			group := 10 + random.IntN(2)
			return fmt.Sprintf(`{"type":"group","id":%d}`, group), group == 10
		}
		var children []string
		all, some := true, false
		for range 1 + random.IntN(3) {
			child, holds := tree(random.IntN(depth))
			children, all, some = append(children, child), all && holds, some || holds
		}
		i := random.IntN(4)
		return fmt.Sprintf(`{"op":%q,"c":[%s]}`, []string{"&", "|", "!&", "!|"}[i], strings.Join(children, ",")), []bool{all, some, !all, !some}[i]
	}
	for range 2000 {
		text, truth := tree(3)
		r := allOf(text)
		if v := r.holds(1, members); v == maybe && r.undecided() == nil || v != maybe && (v == yes) != truth {
			t.Fatalf("%s: verdict %d, truth %t", text, v, truth)
		}
	}
}

func FuzzRestriction(f *testing.F) {
	f.Add(`{"op":"!|","c":[{"type":"group","id":10},{"op":"&","c":[{"type":"date"}]}]}`)
	f.Add(`null`)
	f.Fuzz(func(t *testing.T, text string) {
		if r := allOf(text); r.holds(1, members) == maybe && r.undecided() == nil {
			t.Errorf("%s is undecided, and does not say why", text)
		}
	})
}
