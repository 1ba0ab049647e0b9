package questions

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

const giftCategory = "$CATEGORY:"

// giftBlock is a question or a category. Moodle reads tags and id numbers from
// its comments, wherever they stand, so they are kept.
type giftBlock struct {
	line           int
	comments, body []string
}

type giftReader struct {
	Set
	out   strings.Builder
	block giftBlock
	// certain is set once a block is GIFT beyond doubt. Any prose would pass as
	// descriptions.
	certain bool
}

func readGIFT(text string) (Set, error) {
	if xmlSign.MatchString(text) {
		return Set{}, errors.New("the text is XML")
	}
	var r giftReader
	eachLine(text, r.read)
	r.flush()
	if r.Count > 0 && r.Faults.Count == 0 && !r.certain {
		return Set{}, errors.New("the text has no answers in braces, as in: 2 + 2 is {=4 ~5}")
	}
	if !r.certain {
		r.Count = 0
	}
	r.Text = r.out.String()
	return r.Set, nil
}

func (r *giftReader) read(number int, line string) {
	body := r.block.body
	category := len(line) >= len(giftCategory) && strings.EqualFold(line[:len(giftCategory)], giftCategory)
	switch {
	case line == "":
		r.flush()
	case category:
		// Without blank lines round it, its neighbours would become part of it.
		r.flush()
		fmt.Fprintf(&r.out, "%s%s\n\n", giftCategory, line[len(giftCategory):])
	case strings.HasPrefix(line, "//"):
		r.block.comments = append(r.block.comments, line)
	case line == "0" && len(body) > 0:
		// PHP takes this line for an empty one, which would end the question.
		body[len(body)-1] += `\n0`
	default:
		if len(body) == 0 {
			r.block.line = number
		}
		r.block.body = append(body, line)
	}
}

func (r *giftReader) flush() {
	block := r.block
	r.block = giftBlock{}
	if len(block.body) == 0 {
		return
	}
	text, err := r.question(block.line, strings.Join(block.body, "\n"))
	if err != nil {
		r.Faults.add(block.line, "%v", err)
		return
	}
	r.Count++
	fmt.Fprintf(&r.out, "%s\n\n", strings.Join(append(block.comments, text), "\n"))
}

var (
	giftEscape = regexp.MustCompile(`\\[\\:#={}~]`)
	giftWeight = regexp.MustCompile(`(?:^|[=~#])\s*%(-?\d+(?:[.,]\d*)?)%`)
	giftNumber = regexp.MustCompile(`^(?:%[^%]*%)?\s*(?:\[\w+\])?\s*(?:\*|` + decimal + `(?:\s*(?::|\.\.)\s*` + decimal + `)?)\s*(?:#|$)`)
)

const decimal = `[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?`

// question checks one block's text, and returns it as Moodle needs it.
func (r *giftReader) question(line int, text string) (string, error) {
	// With escapes blanked out, what is left is syntax, at the same offsets.
	syntax := giftEscape.ReplaceAllLiteralString(text, "__")
	start := 0
	if rest, ok := strings.CutPrefix(syntax, "::"); ok {
		if end := strings.Index(rest, "::"); end >= 0 {
			start, r.certain = end+4, true
		}
	}
	open, end := strings.IndexByte(syntax[start:], '{'), strings.IndexByte(syntax[start:], '}')
	switch {
	case open < 0 && end < 0:
		if start == 0 {
			r.Remarks.add(line, "%.40q has no answers in braces, so it is a description and not a question", text)
		}
		return text, nil
	case end < 0:
		return "", fmt.Errorf("%.40q has a { without a }: close it, and leave no blank line inside a question", text)
	case open < 0 || end < open:
		return "", fmt.Errorf(`%.40q has a } without a {: leave no blank line inside a question, and write a literal brace as \}`, text)
	}
	open, end = start+open+1, start+end
	if strings.Contains(syntax[open:end], "{") || giftSign.MatchString(syntax[end:]) {
		return "", fmt.Errorf(`%.40q has more than one pair of braces: put a blank line between questions, and write literal braces as \{ and \}`, text)
	}
	answers, _, _ := strings.Cut(syntax[open:end], "####")
	if err := r.answers(line, strings.TrimSpace(answers)); err != nil {
		return "", fmt.Errorf("%.40q %w", text, err)
	}
	r.certain = true
	// Moodle would take {True} for a short answer.
	if word, _, _ := strings.Cut(answers, "#"); isTruth(strings.TrimSpace(word)) {
		text = text[:open] + strings.ToUpper(word) + text[open+len(word):]
	}
	return text, nil
}

func isTruth(word string) bool {
	return len(word) <= len("false") && (strings.EqualFold(word, "true") || strings.EqualFold(word, "false"))
}

// answers checks what stands between a question's braces.
func (r *giftReader) answers(line int, text string) error {
	for _, weight := range giftWeight.FindAllStringSubmatch(text, -1) {
		if strings.Contains(weight[1], ",") {
			return fmt.Errorf("has the weight %%%.20s%%: write it with a decimal point", weight[1])
		}
		r.checkGrade(line, weight[1])
	}
	first, _, _ := strings.Cut(text, "#")
	switch first = strings.TrimSpace(first); {
	case strings.HasPrefix(text, "#"):
		numbers, _, _ := strings.Cut(text[1:], "~")
		return checkNumbers(split(numbers, "="))
	case strings.Contains(text, "~"):
		if len(split(text, "=~")) < 2 {
			return errors.New("needs at least two choices")
		}
		if !strings.Contains(text, "=") && !giftWeight.MatchString(text) {
			return errors.New("has no right answer: start one with = in place of ~")
		}
		return r.checkEquals(line, text)
	case strings.Contains(text, "=") && strings.Contains(text, "->"):
		return checkPairs(split(text, "="))
	case first == "t" || first == "f":
		return fmt.Errorf("is ambiguous: write {%s} for true or false, or {=%s} for a short answer", strings.ToUpper(first), first)
	case text != "" && len(split(text, "=")) == 0:
		return errors.New("has an empty answer")
	case text != "" && !slices.ContainsFunc(split(text, "="), earnsAll):
		return errors.New("has no answer that earns 100%, and Moodle would stop there, halfway through the import")
	}
	return nil
}

func earnsAll(answer string) bool {
	return !giftWeight.MatchString(answer) || strings.HasPrefix(answer, "%100")
}

// layouts find the marks of choices that are set out one to a line, or with spaces.
var layouts = []*regexp.Regexp{regexp.MustCompile(`(?m)^[=~]`), regexp.MustCompile(`(?:^|\s)[=~]\S`), regexp.MustCompile(`(?:^|\s)[=~]`)}

// checkEquals matters because Moodle starts a right answer at every =, so that
// the wrong choice ~x=3 becomes the wrong "x" and the right "3".
func (r *giftReader) checkEquals(line int, text string) error {
	wrong, right := strings.Count(text, "~"), strings.Count(text, "=")
	if right == 0 || right == 1 && !giftWeight.MatchString(text) {
		return nil
	}
	for _, layout := range layouts {
		marks := strings.Join(layout.FindAllString(text, -1), "")
		if strings.Count(marks, "~") == wrong && strings.Count(marks, "=") < right {
			return errors.New(`has an = inside a choice, which Moodle would split off as a right answer: write it as \=`)
		}
	}
	if right > 1 {
		r.Remarks.add(line, `%d choices are each fully right: if an = is part of a choice, write it as \=`, right)
	}
	return nil
}

// checkNumbers matters because Moodle lets any response earn the mark of an
// answer that is not a number.
func checkNumbers(answers []string) error {
	if len(answers) == 0 {
		return errors.New("has no number after its #")
	}
	for _, answer := range answers {
		if !giftNumber.MatchString(answer) {
			return fmt.Errorf("has the answer %.20q, which is not a number: write 3.14, 3.14:0.01 or 3..4", answer)
		}
	}
	return nil
}

func checkPairs(pairs []string) error {
	if len(pairs) < 2 {
		return errors.New("needs at least two pairs to match")
	}
	for _, pair := range pairs {
		if !strings.Contains(pair, "->") {
			return fmt.Errorf("has the pair %.20q without its ->", pair)
		}
	}
	return nil
}

// split returns the trimmed, non-empty parts between any of the marks.
func split(text, marks string) (parts []string) {
	for part := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(marks, r) }) {
		if part = strings.TrimSpace(part); part != "" {
			parts = append(parts, part)
		}
	}
	return parts
}
