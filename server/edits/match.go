package edits

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/bedel-mcp/bedel/server/sheet"
)

// A student is someone whom the user may grade.
type student struct {
	id int64
	// name is as Moodle shows it to the user.
	name      string
	anonymous bool
	team      int64
	// keys are what a sheet may know the student by. They are never shown.
	keys map[role]string
}

func (s *student) String() string {
	if s.anonymous {
		return s.name
	}
	return fmt.Sprintf("%s (user %d)", s.name, s.id)
}

// roster finds students by what a row says of them.
type roster struct {
	index map[clue][]*student
	// blind rosters know students only by their participant numbers.
	blind bool
	// noUsernames is set if they are hidden from the user, and so match nobody.
	noUsernames bool
}

// A clue is one thing that a row says of its student.
type clue struct {
	role role
	text string
}

var (
	participant = regexp.MustCompile(`^\pL[\pL ]*?(\d+)$`)
	// A spreadsheet makes 123 of 00123, and may show it as 123.0.
	numericID = regexp.MustCompile(`^'?0*(\d+?)(?:[.,]0{1,2})?$`)
	mailbox   = regexp.MustCompile(`^(?:mailto:|[^<]*<)([^<>]+)>?$`)
)

// key returns the clue in the form that is compared.
func (c clue) key() clue {
	text := strings.ToLower(tidy(c.text))
	switch c.role {
	case byName:
		text = strings.Join(slices.Sorted(slices.Values(fold(text))), " ")
	case byEmail:
		text = mailbox.ReplaceAllString(text, "$1")
	case byParticipant:
		text = participant.ReplaceAllString(text, "$1")
	default:
		text = numericID.ReplaceAllString(text, "$1")
	}
	return clue{c.role, text}
}

func newRoster(students []*student, blind bool) *roster {
	r := &roster{index: map[clue][]*student{}, blind: blind}
	for _, s := range students {
		var clues []clue
		for role, text := range s.keys {
			clues = append(clues, clue{role, text})
		}
		if !blind {
			clues = append(clues, clue{byUserID, strconv.FormatInt(s.id, 10)}, clue{byName, s.name})
		}
		for _, c := range clues {
			if key := c.key(); key.text != "" && !slices.Contains(r.index[key], s) {
				r.index[key] = append(r.index[key], s)
			}
		}
	}
	return r
}

// find returns all whom a clue could mean.
func (r *roster) find(c clue) (found []*student) {
	roles := []role{c.role}
	switch {
	case (c.role == byAnything || c.role == byName) && participant.MatchString(tidy(c.text)) && r.blind:
		roles = []role{byParticipant}
	case c.role == byAnything:
		roles = []role{byUserID, byIDNumber, byUsername, byEmail, byName}
	case c.role == byAnyID, c.role == byParticipant && !r.blind && !participant.MatchString(tidy(c.text)):
		roles = []role{byUserID, byIDNumber, byUsername, byEmail}
	}
	for _, role := range roles {
		for _, s := range r.index[clue{role, c.text}.key()] {
			if !slices.Contains(found, s) {
				found = append(found, s)
			}
		}
	}
	return found
}

// cluesOf returns what a row says of its student. Columns with parts of a name
// make one clue.
func cluesOf(row sheet.Row, cols columns) (clues []clue) {
	names := map[role]string{}
	for _, i := range slices.Sorted(maps.Keys(cols.students)) {
		switch role, text := cols.students[i], row.Cell(i); {
		case isBlank(text):
		case role < byName:
			clues = append(clues, clue{role, text})
		case !sameHeading(names[role], text):
			names[role] = strings.TrimSpace(names[role] + " " + text)
		}
	}
	name, first, last := names[byName], names[byFirstName], names[byLastName]
	switch {
	case first != "" && (last != "" || name == ""):
		name = first + " " + last
	case last != "" && !strings.Contains(" "+strings.Join(fold(name), " ")+" ", " "+strings.Join(fold(last), " ")+" "):
		name += " " + last // Beside a surname, "Name", "Nombre" and "Nome" are first names.
	}
	if name != "" {
		clues = append(clues, clue{byName, strings.TrimSpace(name)})
	}
	return clues
}

// bareNumber returns the number that is all that a row says of its student, if
// its heading leaves open what kind of number it is.
func bareNumber(clues []clue) (string, bool) {
	c := clues[0]
	open := c.role == byAnything || c.role == byAnyID || c.role == byParticipant
	return clue{byUserID, c.text}.key().text, len(clues) == 1 && open && numericID.MatchString(tidy(c.text))
}

// match returns the one student whom all the clues fit.
func (r *roster) match(clues []clue) (*student, error) {
	if len(clues) == 0 {
		return nil, errors.New("it names no student")
	}
	var candidates []*student
	var first clue
	var strays []clue
	for _, c := range clues {
		found := r.find(c)
		switch {
		case found == nil:
			strays = append(strays, c)
		case candidates == nil:
			candidates, first = found, c
		default:
			if candidates = slices.DeleteFunc(candidates, func(s *student) bool { return !slices.Contains(found, s) }); len(candidates) == 0 {
				return nil, fmt.Errorf("%s and %s are different students: correct one, or name the column to trust as studentcolumn", sheet.Quote(first.text), sheet.Quote(c.text))
			}
		}
	}
	switch {
	case candidates == nil && r.blind:
		return nil, fmt.Errorf(`%s is no participant of this assignment. It is marked blind, so students are known only as in its grading worksheet, such as "Participant 7"`, sheet.Quote(clues[0].text))
	case candidates == nil && r.noUsernames:
		return nil, fmt.Errorf("%s is not a current student whom you can grade here, or is a username, which this site hides from you: give an email, id number or name", sheet.Quote(clues[0].text))
	case candidates == nil:
		return nil, fmt.Errorf("%s is not a current student whom you can grade here", sheet.Quote(clues[0].text))
	case len(candidates) > 1:
		return nil, fmt.Errorf("%s could be %s or %s: add a column with the email address or the user id", sheet.Quote(first.text), candidates[0], candidates[1])
	}
	for _, c := range strays {
		if !r.blind && c.contradicts(candidates[0]) {
			return nil, fmt.Errorf("%s is %s, but %s is not theirs: correct it, or name the column to trust as studentcolumn", sheet.Quote(first.text), candidates[0], sheet.Quote(c.text))
		}
	}
	return candidates[0], nil
}

// contradicts reports whether a clue that fits nobody speaks against a student:
// the row may be that of a namesake who has left. A name may be spelt more or
// less fully, and a school may have id numbers that Moodle lacks.
func (c clue) contradicts(s *student) bool {
	switch c.role {
	case byName, byAnything:
		known := fold(s.name + " " + s.keys[byName])
		shared := slices.DeleteFunc(fold(c.text), func(word string) bool { return !slices.Contains(known, word) })
		return len(strings.Join(shared, "")) < 3 // Less is an initial, or a particle such as "de".
	case byUsername:
		return s.keys[byUsername] != ""
	case byIDNumber, byAnyID:
		return s.keys[byIDNumber] != ""
	}
	return true
}
