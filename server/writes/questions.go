package writes

import (
	"context"

	"github.com/bedel-mcp/bedel/server/gateway"
	"github.com/bedel-mcp/bedel/server/questions"
)

const (
	questionsField = "questions"
	attemptedField = "attempts"

	errQuestionBank = gateway.Unverifiable("Bedel does not read question banks back")
)

// quizzes hold the number of their questions. ID is the cmid.
var quizzes = &gateway.Kind{Name: "quiz questions", Noun: "cmid", Uses: []string{getModule}, Read: readEach(readQuiz)}

var questionChecks = each([]string{"local_mcpconnector_import_questions", "local_mcpconnector_add_random_questions"}, func(function string) gateway.Check {
	return gateway.Check{
		Function: function, Kinds: []*gateway.Kind{quizzes}, Plan: plan(planQuestions),
		Pitfalls: []string{"Adding questions to a quiz that has attempts makes the gradebook and the reviews disagree, so Bedel refuses it."},
	}
})

type questionArguments struct {
	CMID, Count int64
	AddToQuiz   *int64
}

func readQuiz(ctx context.Context, c *gateway.Call, ref gateway.Ref) (*gateway.Thing, error) {
	a, err := activityOf(ctx, c, ref.ID)
	if a == nil || err != nil || a.modname != "quiz" {
		return nil, err
	}
	counts, err := queryOne[struct{ Questions, Attempts int64 }](ctx, c, `SELECT (SELECT COUNT(*) FROM {quiz_slots} WHERE quizid = q.id),
		(SELECT COUNT(*) FROM {quiz_attempts} WHERE quiz = q.id AND preview = 0) FROM {quiz} q WHERE q.id = ?`, a.int("id"))
	return a.thing(permanent(questionsField, integer(counts.Questions)), fact(attemptedField, integer(counts.Attempts))), err
}

func planQuestions(ctx context.Context, c *gateway.Call, p *gateway.Plan, args questionArguments) error {
	if args.CMID == 0 || args.AddToQuiz != nil && *args.AddToQuiz == 0 {
		return errQuestionBank
	}
	ref := quizzes.Ref(0, args.CMID)
	things, err := p.Read(ctx, ref)
	if err != nil {
		return err
	}
	now, ok := things[ref]
	if !ok {
		return errQuestionBank
	}
	if attempts := asInteger(now.Value(attemptedField)); attempts > 0 {
		p.Refuse(ref, "the quiz has been attempted (%d attempts), and with more questions the gradebook and the students' reviews would disagree. Use a new quiz, or import into the question bank alone with addtoquiz 0", attempts)
	}
	if expected, ok := c.State.(questions.Expected); ok {
		args.Count = int64(expected)
	}
	if args.Count > 0 {
		p.Want(ref, questionsField, integer(asInteger(now.Value(questionsField))+args.Count))
	} else {
		p.Expect(ref, questionsField)
	}
	return nil
}
