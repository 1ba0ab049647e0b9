package fast

import (
	"context"
	"maps"
	"slices"
)

// doubt is a reason why the database's numbers may not be what Moodle would show.
type doubt string

func (d doubt) Error() string { return string(d) }

const (
	// minClass enrolments take Moodle's report longer than the calls made here.
	minClass = 12
	// maxSamples bounds the reports on single students that one request asks for.
	maxSamples = 8
)

// counted lets Moodle decide and the database count. Moodle lists the students,
// and reports on a few of them. It reports on someone else only to a user who
// may see all grades, so that is the authorisation. Those samples also supply
// the items and the report's columns, and must equal what the database gives
// for the same students: that catches whatever the database cannot show, such
// as a setting forced in config.php or a missing permission.
func (k class) counted(ctx context.Context) (any, error) {
	if enrolments(ctx, k.call, "?", k.course) < minClass {
		return nil, doubt("a small class")
	}
	book, err := readGradebook(ctx, k.db(), k.course)
	if err != nil {
		return nil, err
	}
	if k.icons {
		if err := book.checkNoIcons(ctx, k.db(), k.course); err != nil {
			return nil, err
		}
	}
	students, err := k.students(ctx)
	if err != nil {
		return nil, err
	}
	if len(students) < 2 {
		return nil, doubt("one student is shown with feedback")
	}
	if err := book.readGrades(ctx, k.db(), k.course); err != nil {
		return nil, err
	}
	samples, err := k.samples(ctx, book, students)
	if err != nil {
		return nil, err
	}
	sheet, err := newSheet(book, samples)
	if err != nil {
		return nil, err
	}
	reports := make([]any, len(students))
	for i, student := range students {
		reports[i] = map[string]any{
			"courseid": k.course, "userid": id(student), "userfullname": object(student)["fullname"],
			"gradeitems": sheet.grades(id(student), k.fields),
		}
	}
	return map[string]any{"usergrades": reports, "warnings": []any{}}, sheet.err
}

// samples returns Moodle's reports on students who between them have every
// kind of grade that the class has.
func (k class) samples(ctx context.Context, book *gradebook, students []any) ([]any, error) {
	kinds := make(map[int64][]kind, len(students))
	unseen := map[kind]bool{}
	var candidates []int64
	for _, student := range students {
		user := id(student)
		kinds[user] = book.kinds(user)
		for _, kind := range kinds[user] {
			unseen[kind] = true
		}
		if user != k.call.Session.Key.UserID {
			candidates = append(candidates, user)
		}
	}
	var chosen []int64
	for len(chosen) == 0 || len(unseen) > 0 {
		best, most := int64(0), 0
		for _, user := range candidates {
			n := 0
			for _, kind := range kinds[user] {
				if unseen[kind] {
					n++
				}
			}
			if n > most {
				best, most = user, n
			}
		}
		if most == 0 || len(chosen) == maxSamples {
			return nil, doubt("grades of a kind that no sample shows")
		}
		chosen = append(chosen, best)
		maps.DeleteFunc(unseen, func(kind kind, _ bool) bool { return slices.Contains(kinds[best], kind) })
	}
	return parallel(ctx, len(chosen), func(ctx context.Context, i int) (any, error) {
		report, err := k.report(ctx, "userid", chosen[i])
		if err != nil {
			return nil, err
		}
		if len(usergrades(report)) != 1 || len(list(object(report)["warnings"])) > 0 {
			return nil, doubt("an unusual report")
		}
		return usergrades(report)[0], nil
	})
}
