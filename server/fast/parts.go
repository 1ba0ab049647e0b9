package fast

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
)

const (
	// minPart rows take Moodle several times as long as starting a request does.
	minPart = 200
	// maxParts is half of the requests that Bedel has in flight by default.
	maxParts = 4
	// overlap is how many rows a part shares with the next.
	overlap = 4
)

// inParts reads a list of about size objects with ids, in a stable order, as
// parallel parts. part returns limit rows from an offset, or with limit 0 all
// the rest. If the list moved too far meanwhile, it is read again whole.
func inParts(ctx context.Context, size int, whole func(context.Context) (any, error),
	part func(ctx context.Context, from, limit int) (any, error),
) (any, error) {
	n := min(size/minPart, maxParts)
	if n < 2 {
		return whole(ctx)
	}
	step := size / n
	parts, err := parallel(ctx, n, func(ctx context.Context, i int) (any, error) {
		if i == n-1 {
			return part(ctx, i*step, 0)
		}
		return part(ctx, i*step, step+overlap)
	})
	if err != nil {
		return nil, err
	}
	if rows, ok := join(parts, step+overlap); ok {
		return rows, nil
	}
	return whole(ctx)
}

// join puts parts of at most limit rows together. Each must start at a row of
// the one before: only that shows that no row slipped between two requests.
func join(parts []any, limit int) (rows []any, ok bool) {
	rows = list(parts[0])
	for i := 1; i < len(parts); i++ {
		next := list(parts[i])
		if len(next) == 0 {
			if len(list(parts[i-1])) == limit {
				return nil, false
			}
			continue
		}
		at := slices.IndexFunc(rows, func(row any) bool { return id(row) == id(next[0]) })
		if at < 0 {
			return nil, false
		}
		rows = append(rows[:at], next...)
	}
	seen := make(map[int64]bool, len(rows))
	for _, row := range rows {
		seen[id(row)] = true
	}
	return rows, len(seen) == len(rows)
}

func id(row any) int64 { return integer(object(row)["id"]) }

// parallel returns the results of work for 0..n-1, or the first error.
func parallel(ctx context.Context, n int, work func(ctx context.Context, i int) (any, error)) ([]any, error) {
	results := make([]any, n)
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxParts)
	for i := range n {
		group.Go(func() (err error) {
			results[i], err = work(ctx, i)
			return err
		})
	}
	return results, group.Wait()
}
