package main

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/itchyny/gojq"
	"github.com/tiktoken-go/tokenizer/codec"
)

// side is the measure of a job done one way.
type side struct {
	ms     float64
	tokens int
}

// measured is a job whose two answers agreed.
type measured struct {
	job
	direct, bedel side
	// ownMS is Bedel's time when Moodle takes none. Only calls have it.
	ownMS float64
}

const slow = 2 * time.Second

// measure runs a job once to warm up and check the answers, then times it with
// the two sides taking turns to go first.
func (b *bench) measure(ctx context.Context, j job, m mcpClient) (measured, error) {
	fmt.Fprintln(os.Stderr, j.name)
	ways := [2]func(*trial) (any, error){
		func(t *trial) (any, error) { return j.direct(ctx, b.direct, t) },
		func(t *trial) (any, error) { return j.bedel(ctx, m, t) },
	}
	var sides [2]side
	var answers [2][]string
	repeats := b.repeats
	for i, program := range []string{j.directAnswer, j.bedelAnswer} {
		var t trial
		result, err := ways[i](&t)
		if err != nil {
			return measured{}, err
		}
		if answers[i], err = answer(program, result); err != nil {
			return measured{}, err
		}
		if sides[i].tokens, err = tokens(t.texts...); err != nil {
			return measured{}, err
		}
		if t.took > slow {
			repeats = min(repeats, b.slowRepeats)
		}
	}
	if err := agree(answers[0], answers[1], j.empty); err != nil {
		return measured{}, err
	}
	runtime.GC() // Not during a timed call.
	var times [2][]float64
	for n := range 2 * repeats {
		i := (n + n/2) % 2
		var t trial
		if _, err := ways[i](&t); err != nil {
			return measured{}, err
		}
		times[i] = append(times[i], milliseconds(t.took))
	}
	sides[0].ms, sides[1].ms = median(times[0]), median(times[1])
	return measured{job: j, direct: sides[0], bedel: sides[1]}, nil
}

// timed returns the median time of work in milliseconds, after a run to warm up.
func timed(repeats int, work func(*trial) (any, error)) (float64, error) {
	var times []float64
	for range repeats + 1 {
		var t trial
		if _, err := work(&t); err != nil {
			return 0, err
		}
		times = append(times, milliseconds(t.took))
	}
	return median(times[1:]), nil
}

// answer returns the outputs of a jq program as sorted JSON texts.
func answer(program string, result any) ([]string, error) {
	query, err := gojq.Parse(program)
	if err != nil {
		return nil, err
	}
	var lines []string
	for outputs := query.Run(result); ; {
		output, more := outputs.Next()
		if !more {
			slices.Sort(lines)
			return lines, nil
		}
		if err, failed := output.(error); failed {
			return nil, fmt.Errorf("drawing the answer with %s: %w", program, err)
		}
		line, err := json.Marshal(output)
		if err != nil {
			return nil, err
		}
		lines = append(lines, string(line))
	}
}

// agree compares sorted answers. Two that are empty by mistake do not agree.
func agree(direct, bedel []string, empty bool) error {
	for i := range min(len(direct), len(bedel)) {
		if direct[i] != bedel[i] {
			return fmt.Errorf("the answers differ: pass-through has %.300s where Bedel has %.300s", direct[i], bedel[i])
		}
	}
	if len(direct) != len(bedel) || empty != (len(direct) == 0) {
		return fmt.Errorf("pass-through's answer has %d entries and Bedel's %d", len(direct), len(bedel))
	}
	return nil
}

var o200k = codec.NewO200kBase()

func tokens(texts ...[]byte) (total int, err error) {
	for _, text := range texts {
		n, err := o200k.Count(string(text))
		if err != nil {
			return 0, err
		}
		total += n
	}
	return total, nil
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func geometricMean(rows []measured, ratio func(measured) float64) float64 {
	var sum float64
	for _, row := range rows {
		sum += math.Log(ratio(row))
	}
	return math.Exp(sum / float64(len(rows)))
}

func (m measured) faster() float64 { return m.direct.ms / m.bedel.ms }
func (m measured) fewer() float64  { return float64(m.direct.tokens) / float64(m.bedel.tokens) }

// tooSlow applies the target for a single call: at most 5% and 2 ms slower.
func (m measured) tooSlow() bool { return m.bedel.ms > m.direct.ms*1.05+2 }
