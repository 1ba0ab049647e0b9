package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/bedel-mcp/bedel/internal/process"
)

// results is all that one comparison with pass-through finds.
type results struct {
	calls, tasks           []measured
	listTokens             int
	idleAtStart, idleAtEnd memory
}

// pause is how long a server is left alone before it counts as idle.
const pause = 15 * time.Second

func (b *bench) compare(ctx context.Context) error {
	var r results
	s, err := b.serve(ctx)
	if err != nil {
		return err
	}
	err = b.measureAll(ctx, s, &r)
	s.stop()
	if err == nil {
		err = b.ownTimes(ctx, r.calls)
	}
	if err == nil {
		r.print()
	}
	return err
}

func (b *bench) measureAll(ctx context.Context, s *server, r *results) error {
	list, err := s.toolList(ctx)
	if err != nil {
		return err
	}
	if r.listTokens, err = tokens(list); err != nil {
		return err
	}
	if r.idleAtStart, err = s.idle(); err != nil {
		return err
	}
	if r.calls, err = b.measureEach(ctx, calls(b.school), s); err != nil {
		return err
	}
	if r.tasks, err = b.measureEach(ctx, tasks(b.school), s); err != nil {
		return err
	}
	r.idleAtEnd, err = s.idle()
	return err
}

// memory is in resident megabytes. What is not private is the binary's pages,
// which the kernel can drop and other processes share.
type memory struct{ total, private float64 }

func (s *server) idle() (m memory, err error) {
	time.Sleep(pause)
	if m.total, err = s.Megabytes(process.Resident); err == nil {
		m.private, err = s.Megabytes(process.Private)
	}
	return m, err
}

func (m memory) print(when string) {
	printf("| Idle memory, %s | under 50 MB | %.0f MB, %.0f of them private | %s |\n", when, m.total, m.private, verdict(m.total < 50))
}

func (b *bench) measureEach(ctx context.Context, jobs []job, s *server) (rows []measured, err error) {
	for _, j := range jobs {
		if b.only.MatchString(j.name) {
			row, err := b.measure(ctx, j, s.mcpClient)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", j.name, err)
			}
			rows = append(rows, row)
		}
	}
	return rows, nil
}

// printf groups the digits of its numbers.
func printf(format string, values ...any) {
	fmt.Print(message.NewPrinter(language.English).Sprintf(format, values...))
}

func verdict(met bool) string {
	if met {
		return "met"
	}
	return "**missed**"
}

func (r results) print() {
	printf("| Measure | Target | Result | |\n|---|---|---|---|\n")
	printf("| Tool list with instructions | at most 2,500 tokens | %d | %s |\n", r.listTokens, verdict(r.listTokens <= 2500))
	mean := func(what, than string, target float64, rows []measured, ratio func(measured) float64) {
		if got := geometricMean(rows, ratio); len(rows) > 0 {
			printf("| %s, geometric mean | %.0f× %s | %.1f× | %s |\n", what, target, than, got, verdict(got >= target))
		}
	}
	mean("Calls but the empty one", "fewer tokens", 10, slices.DeleteFunc(slices.Clone(r.calls), func(m measured) bool { return m.empty }), measured.fewer)
	mean("Tasks", "faster", 4, r.tasks, measured.faster)
	mean("Tasks", "fewer tokens", 20, r.tasks, measured.fewer)
	if len(r.calls) > 0 {
		var slower []string
		var own []float64
		for _, m := range r.calls {
			if own = append(own, m.ownMS); m.tooSlow() {
				slower = append(slower, m.name)
			}
		}
		printf("| Calls slower by more than 5%% + 2 ms | none | %s | %s |\n", cmp.Or(strings.Join(slower, "; "), "none"), verdict(slower == nil))
		printf("| Bedel's own time, median of the calls | under 1.5 ms | %.2f ms | %s |\n", median(own), verdict(median(own) < 1.5))
	}
	r.idleAtStart.print("after the tool list")
	r.idleAtEnd.print("after the last task")

	const columns = "Pass-through ms | Bedel ms | Faster | Pass-through tokens | Bedel tokens | Fewer |"
	row := func(m measured) {
		printf("| %s | %.1f | %.1f | %.2f× | %d | %d | %.1f× |", m.name, m.direct.ms, m.bedel.ms, m.faster(), m.direct.tokens, m.bedel.tokens, m.fewer())
	}
	printf("\n| Call | %s Own ms |\n|---|%s\n", columns, strings.Repeat("--:|", 7))
	for _, m := range r.calls {
		row(m)
		printf(" %.2f |\n", m.ownMS)
	}
	printf("\n| Task | %s\n|---|%s\n", columns, strings.Repeat("--:|", 6))
	for _, m := range r.tasks {
		row(m)
		printf("\n")
	}
	printf("\n")
}
