package gateway

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/bedel-mcp/bedel/server/redact"
	"github.com/bedel-mcp/bedel/server/shape"
)

// Status is what became of one cell.
type Status string

// The statuses.
const (
	// Changed cells now hold what was asked for.
	Changed Status = "changed"
	// Unchanged cells held it already.
	Unchanged Status = "already so"
	// Ignored cells kept their value although another was asked for.
	Ignored Status = "not applied"
	// Altered cells hold neither their old value nor the one asked for.
	Altered Status = "stored differently"
	// Unasked cells changed although the call did not ask for it.
	Unasked Status = "changed unasked"
	// Unverified cells were sent, and could not be read back.
	Unverified Status = "not verified"

	// followed cells are [Derived] ones that changed, and guards. They are not reported.
	followed Status = "followed"
)

// reportOrder puts what needs attention first.
var reportOrder = []Status{Ignored, Altered, Unasked, Unverified, Changed, Unchanged}

// entry is one cell of a write, as it is stored.
type entry struct {
	Ref                   Ref
	Name, Within, Field   string
	Mode                  Mode
	Guard                 bool `json:",omitzero"`
	Before, Wanted, After Value
	Status                Status
}

// Row is one cell of a change, for people. It holds no secrets.
type Row struct {
	Ref     Ref    `json:"-"`
	Subject string `json:"subject"`
	Field   string `json:"field"`
	Before  string `json:"before"`
	After   string `json:"after"`
	// Asked is set if it differs from After.
	Asked string `json:"asked,omitempty"`
	// Status is empty in a preview.
	Status Status `json:"status,omitempty"`
}

func (r Row) String() string {
	line := fmt.Sprintf("%s: %s: %s → %s", r.Subject, r.Field, r.Before, r.After)
	switch r.Status {
	case "", Changed:
		return line
	case Ignored:
		return fmt.Sprintf("%s: %s: still %s (not applied: asked for %s)", r.Subject, r.Field, r.Before, r.Asked)
	case Altered:
		return fmt.Sprintf("%s (asked for %s)", line, r.Asked)
	}
	return fmt.Sprintf("%s (%s)", line, r.Status)
}

func subject(name, within string) string {
	if within == "" {
		return name
	}
	return name + " in " + within
}

func (e entry) row() Row {
	r := Row{
		Ref: e.Ref, Subject: subject(e.Name, e.Within), Field: e.Field,
		Before: redact.Text(e.Before.Shown), After: redact.Text(e.After.Shown), Status: e.Status,
	}
	if e.Before.Long && e.After.Long && e.Before.Stored != e.After.Stored {
		r.Before, r.After = whereTheyDiffer(redact.Text(e.Before.Stored), redact.Text(e.After.Stored))
	}
	if e.Status == Ignored || e.Status == Altered {
		r.Asked = redact.Text(e.Wanted.Shown)
	}
	return r
}

// whereTheyDiffer quotes two long texts from just before their first difference.
func whereTheyDiffer(before, after string) (string, string) {
	const lead, length = 20, 80
	a, b := []rune(before), []rune(after)
	start := 0
	for start < min(len(a), len(b)) && a[start] == b[start] {
		start++
	}
	start = max(start-lead, 0)
	quote := func(text []rune) string {
		passage := strings.Join(strings.Fields(string(text[start:min(start+length, len(text))])), " ")
		if start > 0 {
			passage = "…" + passage
		}
		if start+length < len(text) {
			passage += "…"
		}
		return fmt.Sprintf(`"%s" (%d characters)`, passage, len(text))
	}
	return quote(a), quote(b)
}

func rowsOf(entries []entry) []Row {
	rows := make([]Row, 0, len(entries))
	for _, e := range entries {
		if e.Status != followed {
			rows = append(rows, e.row())
		}
	}
	return rows
}

// Rows returns what became of the checked writes that a built-in tool has made
// so far, in their order. Call it when none is in flight.
func (c *Call) Rows() []Row { return rowsOf(c.job.entries(c)) }

func byUrgency(entries []entry) []entry {
	return slices.SortedStableFunc(slices.Values(entries), func(a, b entry) int {
		return slices.Index(reportOrder, a.Status) - slices.Index(reportOrder, b.Status)
	})
}

// listedRows is how many rows a report spells out. Beyond that it names every
// row by id only.
const listedRows = 40

// report is the part of a result that says what its checked writes did.
func (g *Gateway) report(id string, entries []entry, irreversible string) shape.Object {
	entries = byUrgency(entries)
	doc := shape.Object{{Name: "id", Value: id}}
	if irreversible != "" {
		doc = shape.Object{{Name: "no_undo", Value: irreversible}}
	}
	var counts []string
	for _, group := range groupBy(entries, func(e entry) Status { return e.Status }) {
		counts = append(counts, fmt.Sprintf("%d %s", len(group), group[0].Status))
	}
	doc = append(doc, shape.Member{Name: "read_back", Value: strings.Join(counts, ", ")})
	if len(entries) > listedRows {
		doc = append(doc, shape.Member{Name: "all", Value: g.tally(entries)})
	}
	var lines []string
	for _, row := range rowsOf(entries[:min(len(entries), listedRows)]) {
		lines = append(lines, row.String())
	}
	return append(doc, shape.Member{Name: "rows", Value: lines})
}

// account is a report for an error message.
func (g *Gateway) account(entries []entry) string {
	entries = byUrgency(entries)
	var lines []string
	if len(entries) > maxProblems {
		lines = g.tally(entries)
	} else {
		for _, row := range rowsOf(entries) {
			lines = append(lines, row.String())
		}
	}
	return "\n- " + strings.Join(lines, "\n- ")
}

// tally names every entry briefly: "Essay 1: grade changed for 3: user 4-6".
func (g *Gateway) tally(entries []entry) []string {
	type class struct {
		kind, within, field string
		status              Status
	}
	var lines []string
	for _, group := range groupBy(entries, func(e entry) class { return class{e.Ref.Kind, e.Within, e.Field, e.Status} }) {
		var ids []int64
		var names []string
		for _, e := range group {
			if e.Ref.Key != "" {
				names = append(names, strconv.Quote(e.Ref.Key))
			} else {
				ids = append(ids, e.Ref.ID)
			}
		}
		first := group[0]
		lines = append(lines, fmt.Sprintf("%s: %s %s for %d: %s %s", cmp.Or(first.Within, "Moodle"), first.Field, first.Status,
			len(group), g.kinds[first.Ref.Kind].Noun, strings.Join(append(Ranges(ids), names...), ", ")))
	}
	return lines
}

// Ranges writes 1, 2, 3, 7 as "1-3" and "7".
func Ranges[N int | int64](ids []N) []string {
	ids = slices.Compact(slices.Sorted(slices.Values(ids)))
	var spans []string
	for start, i := 0, 1; i <= len(ids); i++ {
		if i < len(ids) && ids[i] == ids[i-1]+1 {
			continue
		}
		span := fmt.Sprint(ids[start])
		if i-1 > start {
			span += "-" + fmt.Sprint(ids[i-1])
		}
		spans, start = append(spans, span), i
	}
	return spans
}
