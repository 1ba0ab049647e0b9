package edits

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/bedel-mcp/bedel/server/sheet"
	"golang.org/x/text/unicode/norm"
)

// fold returns the words of a text, without case, accents or punctuation.
func fold(text string) []string {
	return strings.Fields(strings.Map(func(r rune) rune {
		switch {
		case r >= 0x300 && r <= 0x36F, r == '\'', r == '’': // Latin accents: other scripts' marks are letters.
			return -1
		case unicode.IsLetter(r), unicode.IsDigit(r), unicode.IsMark(r):
			return unicode.ToLower(r)
		}
		return ' '
	}, norm.NFKD.String(text)))
}

// squash makes "E-mail address" and "email_address" the same.
func squash(text string) string { return strings.Join(fold(text), "") }

// A role is what a column holds.
type role int

const (
	unknown role = iota
	byUserID
	byEmail
	byUsername
	byIDNumber
	// byParticipant is "Participant 7", from an offline grading worksheet.
	byParticipant
	// byAnyID is an id whose heading does not say which.
	byAnyID
	// byAnything may be any of the above, or a name.
	byAnything
	byName
	byFirstName
	byLastName
	ofGrade
	ofFeedback
)

func (r role) namesStudent() bool { return r != unknown && r < ofGrade }

// headings are in English, Spanish and Portuguese, as [squash] leaves them.
var headings = map[role]string{
	byUserID: `userid moodleid moodleuserid iddeusuario iddousuario iddoutilizador`,
	byEmail: `email emailaddress mail studentemail useremail correo correoelectronico direcciondecorreo direcciondecorreoelectronico
		direccionemail enderecodeemail enderecodemail correioeletronico correioelectronico`,
	byUsername: `username login nombredeusuario nomedeusuario nomedeutilizador identificacaodeusuario`,
	byIDNumber: `idnumber studentnumber studentno numerodeid numeroid numerodeidentificacion numerodeidentificacao matricula
		numerodematricula numerodealuno numerodealumno`,
	byParticipant: `identifier identificador participant participante`,
	byAnyID:       `id studentid`,
	byAnything:    `student students user learner pupil alumno alumna alumnos estudiante estudiantes usuario aluno aluna alunos estudante utilizador`,
	byName: `name fullname studentname firstnamelastname lastnamefirstname firstnamesurname lastfirst nombre nome nombrecompleto nomecompleto
		nombreyapellidos apellidosynombre apellidosnombre nombreapellidos nombredelalumno nombredelestudiante nomedoaluno nomedoestudante nomesobrenome`,
	byFirstName: `firstname first givenname forename primeironome nomeproprio`,
	byLastName:  `lastname last surname familyname apellido apellidos sobrenome apelido ultimonome`,
	ofGrade: `grade grades mark marks score points result finalgrade finalmark nota notas notafinal calificacion calificaciones
		puntuacion puntos puntaje pontuacao pontos avaliacao classificacao`,
	ofFeedback: `feedback feedbackcomments comment comments comentario comentarios retroalimentacion comentariosderetroalimentacion
		comentariosdefeedback comentariosdeavaliacao`,
}

func roleOf(heading string) role {
	word := squash(heading)
	for r, words := range headings {
		for known := range strings.FieldsSeq(words) {
			if known == word {
				return r
			}
		}
	}
	return unknown
}

var (
	// A heading may end in the grades' unit: "Grade /20", "Mark (out of 20)", "Score %".
	outOfHeading   = regexp.MustCompile(`(?i)^(.*[^\d\s])\s*(?:/|[(\[]\s*0\s*-|\bout of|\bsobre|\bm[aá]x\.?:?)\s*(\d+(?:[.,]\d{1,2})?)\s*[)\]]?$`)
	percentHeading = regexp.MustCompile(`(?i)^(.*?)(?:%|\b(?:percent|percentage|porcentaje|porcentagem|percentagem))\s*[)\]]?$`)
	// weightHeading ends in a share of the course, which is no unit: "Essay (25%)".
	weightHeading = regexp.MustCompile(`(?:\b\d{1,2}(?:[.,]\d+)?%|[(\[]\s*\d{1,2}(?:[.,]\d+)?\s+%)\s*[)\]]?$`)
	// exported is how Moodle heads a column: "Assignment: Essay (Real)".
	exported = regexp.MustCompile(`^(?:[^:]*:)?(.*)\(([^()]*)\)$`)
)

// unitOf splits a heading into its name and what its bare numbers are out of,
// which is 0 if it does not say.
func unitOf(heading string) (name string, outOf float64) {
	if m := outOfHeading.FindStringSubmatch(heading); m != nil {
		outOf, _ = parseNumber(m[2], 0) // The pattern has matched a number.
		return m[1], outOf
	}
	if m := percentHeading.FindStringSubmatch(heading); m != nil && !weightHeading.MatchString(heading) {
		return m[1], 100
	}
	return heading, 0
}

// columns says where a table has what. A column that it lacks is -1.
type columns struct {
	// students holds the role of each column that names the student.
	students        map[int]role
	grade, feedback int
}

// chosenColumns are the caller's choices, by heading.
type chosenColumns struct {
	Student  string `json:"studentcolumn,omitempty" doc:"Heading of the one column to match students by. By default all that name a student are used, and must agree."`
	Grade    string `json:"gradecolumn,omitempty" doc:"Heading of the grades, if it is not obvious, or none"`
	Feedback string `json:"feedbackcolumn,omitempty" doc:"Heading of the feedback, if it is not obvious, or none"`
}

func (chosen chosenColumns) isKey(heading string) bool {
	if chosen.Student != "" {
		return sameHeading(heading, chosen.Student)
	}
	return roleOf(heading).namesStudent()
}

func sameHeading(a, b string) bool { return a == b || squash(a) != "" && squash(a) == squash(b) }

func indexes(all []string, is func(string) bool) (found []int) {
	for i, heading := range all {
		if is(heading) {
			found = append(found, i)
		}
	}
	return found
}

// findColumns reads a table's headings for the activity with that name.
func findColumns(all []string, chosen chosenColumns, activity string) (cols columns, err error) {
	cols.students = map[int]role{}
	for _, i := range indexes(all, chosen.isKey) {
		if cols.students[i] = roleOf(all[i]); !cols.students[i].namesStudent() {
			cols.students[i] = byAnything
		}
	}
	// own returns what follows the activity's name in a heading, as in Moodle's export.
	own := func(heading string) (kind string, ok bool) {
		if m := exported.FindStringSubmatch(heading); m != nil && (sameHeading(m[1], activity) || sameHeading(strings.TrimSuffix(heading, "("+m[2]+")"), activity)) {
			return m[2], true
		}
		return "", false
	}
	isOwn := func(is func(kind string) bool) func(string) bool {
		return func(heading string) bool {
			kind, ok := own(heading)
			return ok && is(kind)
		}
	}
	grades := indexes(all, func(heading string) bool {
		name, _ := unitOf(heading)
		return roleOf(name) == ofGrade || sameHeading(name, activity) || sameHeading(heading, activity)
	})
	if real := indexes(all, isOwn(func(kind string) bool { return squash(kind) == "real" })); real != nil {
		grades = append(grades, real...)
	} else {
		grades = append(grades, indexes(all, isOwn(percentHeading.MatchString))...)
	}
	feedback := indexes(all, func(heading string) bool {
		kind, _ := own(heading)
		return roleOf(heading) == ofFeedback || roleOf(kind) == ofFeedback
	})
	if cols.grade, err = oneColumn(all, slices.Compact(slices.Sorted(slices.Values(grades))), chosen.Grade, "gradecolumn"); err != nil {
		return cols, err
	}
	if cols.feedback, err = oneColumn(all, feedback, chosen.Feedback, "feedbackcolumn"); err != nil {
		return cols, err
	}
	if cols.grade < 0 && (cols.feedback < 0 || chosen.Grade == "" && cols.unused(all) != nil) {
		return cols, fmt.Errorf("none of the headings %s is clearly that of the grades for %s: name it as gradecolumn, or give none to import only feedback", sheet.Quote(all...), activity)
	}
	delete(cols.students, cols.grade)
	delete(cols.students, cols.feedback)
	return cols, nil
}

// oneColumn returns the column that the caller chose, or else the only likely one.
func oneColumn(all []string, likely []int, chosen, argument string) (int, error) {
	if chosen != "" {
		if likely = indexes(all, func(heading string) bool { return heading == chosen }); likely == nil {
			likely = indexes(all, func(heading string) bool { return sameHeading(heading, chosen) })
		}
		if likely == nil && squash(chosen) != "none" {
			return 0, fmt.Errorf("%s is %s, but the headings are %s", argument, sheet.Quote(chosen), sheet.Quote(all...))
		}
	}
	switch len(likely) {
	case 0:
		return -1, nil
	case 1:
		return likely[0], nil
	}
	return 0, fmt.Errorf("the columns %s could both be meant: name one as %s, or give them different headings", sheet.Quote(all[likely[0]], all[likely[1]]), argument)
}

// unused returns the headings of the columns that are not read.
func (cols columns) unused(all []string) (unused []string) {
	for i, heading := range all {
		if _, student := cols.students[i]; !student && i != cols.grade && i != cols.feedback && heading != "" {
			unused = append(unused, heading)
		}
	}
	return unused
}
