package main

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/bedel-mcp/bedel/internal/moodletest"
	"github.com/bedel-mcp/bedel/internal/process"
)

const scaleFactor = 10

// usage is what a job takes of a fresh server.
type usage struct {
	ms, peakMB float64
	entries    int
}

// compareSizes runs Bedel's side of the jobs that grow with the class, on the
// large course and on one ten times its size.
func (b *bench) compareSizes(ctx context.Context) error {
	bigger, err := b.site.SeedSchool(ctx, scaleFactor*moodletest.LargeClass)
	if err != nil {
		return err
	}
	jobs, biggerJobs := slices.Concat(calls(b.school), tasks(b.school)), slices.Concat(calls(bigger), tasks(bigger))
	printf("| %d → %d students | Entries in the answer | ms | Growth | Peak MB | Growth | At most %d× |\n|---|--:|--:|--:|--:|--:|---|\n",
		len(b.school.Large.Students), len(bigger.Large.Students), scaleFactor)
	for i, j := range jobs {
		if !j.grows || !b.only.MatchString(j.name) {
			continue
		}
		fmt.Fprintln(os.Stderr, j.name)
		var uses [2]usage
		for n, j := range []job{j, biggerJobs[i]} {
			if uses[n], err = b.usageOf(ctx, j); err != nil {
				return fmt.Errorf("%s: %w", j.name, err)
			}
		}
		from, to := uses[0], uses[1]
		inTime, inMemory := to.ms/from.ms, to.peakMB/from.peakMB
		printf("| %s | %d → %d | %.0f → %.0f | %.1f× | %.0f → %.0f | %.1f× | %s |\n", j.name, from.entries, to.entries,
			from.ms, to.ms, inTime, from.peakMB, to.peakMB, inMemory, verdict(max(inTime, inMemory) <= scaleFactor))
	}
	printf("\n")
	return nil
}

func (b *bench) usageOf(ctx context.Context, j job) (u usage, err error) {
	s, err := b.serve(ctx)
	if err != nil {
		return u, err
	}
	defer s.stop()
	var result any
	u.ms, err = timed(b.slowRepeats, func(t *trial) (_ any, err error) {
		result, err = j.bedel(ctx, s.mcpClient, t)
		return result, err
	})
	if err != nil {
		return u, err
	}
	entries, err := answer(j.bedelAnswer, result)
	if err != nil {
		return u, err
	}
	u.entries = len(entries)
	u.peakMB, err = s.Megabytes(process.Peak)
	return u, err
}
