package questions

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var (
	aikenOption = regexp.MustCompile(`^(?:([A-Za-z])[.)]|\(([A-Za-z])\))[\s\pZ]*(.*)$`)
	aikenAnswer = regexp.MustCompile(`^(?i:answer)[\s\pZ]*:[\s\pZ]*(.*)$`)
	// One letter, which its option's text may follow.
	aikenLetter = regexp.MustCompile(`^\(?([A-Za-z])[.)]?(?:[\s\pZ]+(.*))?$`)
)

// aikenQuestion is the question being read. Its line is 0 between questions.
type aikenQuestion struct {
	line    int
	text    string
	options []string
	faulty  bool
}

type aikenReader struct {
	Set
	out      strings.Builder
	question aikenQuestion
}

func readAiken(text string) (Set, error) {
	var r aikenReader
	eachLine(text, r.read)
	r.abandon()
	r.Text = r.out.String()
	return r.Set, nil
}

func (r *aikenReader) read(number int, line string) {
	if line == "" {
		return
	}
	if match := aikenAnswer.FindStringSubmatch(line); match != nil {
		r.finish(number, match[1])
		return
	}
	q := &r.question
	if match := aikenOption.FindStringSubmatch(line); match != nil {
		letter, next := match[1]+match[2], string(rune('A'+len(q.options)))
		switch {
		case q.line != 0 && strings.EqualFold(letter, next):
			q.options = append(q.options, match[3])
			return
		case q.line != 0 && (q.faulty || letter == strings.ToUpper(letter)):
			r.fault(number, "option %s stands where option %s should", letter, next)
			return
		case match[1] != "" && letter == strings.ToUpper(letter):
			*q = aikenQuestion{line: number}
			r.fault(number, "%.40q reads as an option, but no question comes before it", line)
			return
		}
	}
	r.abandon()
	*q = aikenQuestion{line: number, text: line}
	if len(line) < 2 {
		r.fault(number, "Moodle skips a question of one character")
	}
}

// fault reports only a question's first fault: the rest follow from it.
func (r *aikenReader) fault(line int, format string, args ...any) {
	if !r.question.faulty {
		r.question.faulty = true
		r.Faults.add(line, format, args...)
	}
}

// abandon gives up on a question that has come to no ANSWER line.
func (r *aikenReader) abandon() {
	switch q := r.question; {
	case q.line == 0:
	case len(q.options) == 0:
		r.fault(q.line, "%.40q has no options: a question's text is one line, and Aiken has no titles", q.text)
	default:
		r.fault(q.line, `the question %.40q has no line such as "ANSWER: A" straight after its options`, q.text)
	}
}

func (r *aikenReader) finish(number int, answer string) {
	q := &r.question
	defer func() { *q = aikenQuestion{} }()
	match := aikenLetter.FindStringSubmatch(answer)
	index := -1
	if match != nil {
		index = int(strings.ToUpper(match[1])[0] - 'A')
	}
	switch {
	case q.line == 0:
		r.fault(number, "ANSWER has no question before it")
	case len(q.options) < 2:
		r.fault(q.line, `the question %.40q needs at least two options, each on a line that starts like "A. "`, q.text)
	case slices.Contains(q.options, ""):
		r.fault(q.line, "the question %.40q has an empty option, which Moodle would drop: put each option's text on the line of its letter", q.text)
	case index >= len(q.options):
		r.fault(number, "the answer is %s, but the options end at %c", match[1], 'A'+len(q.options)-1)
	case match == nil || match[2] != "" && !strings.EqualFold(match[2], q.options[index]):
		r.fault(number, "the answer must be the letter of one option, not %.40q", answer)
	}
	if q.faulty {
		return
	}
	r.Count++
	fmt.Fprintln(&r.out, q.text)
	for i, option := range q.options {
		fmt.Fprintf(&r.out, "%c. %s\n", 'A'+i, option)
	}
	fmt.Fprintf(&r.out, "ANSWER: %c\n\n", 'A'+index)
}
