package moodle_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/bedel-mcp/bedel/gen/moodle/course"
	"github.com/bedel-mcp/bedel/gen/moodle/gradereportuser"
	"github.com/bedel-mcp/bedel/gen/moodle/group"
	"github.com/bedel-mcp/bedel/gen/rest"
)

// siteAnswering stands in for Moodle. Real code passes its own URL and token to rest.New.
func siteAnswering(reply string) (*rest.Client, func()) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, reply) }))
	client, err := rest.New(rest.Config{URL: server.URL}, "your-token")
	if err != nil {
		log.Fatal(err)
	}
	return client, server.Close
}

func Example() {
	client, stop := siteAnswering(`[{"name":"Week 1","modules":[{"name":"Cell quiz","modname":"quiz"}]}]`)
	defer stop()

	sections, err := course.GetContents(context.Background(), client, course.GetContentsParams{CourseID: 4})
	if err != nil {
		log.Fatal(err)
	}
	for _, section := range sections {
		for _, module := range section.Modules {
			fmt.Printf("%s: %s (%s)\n", section.Name, module.Name, module.ModName)
		}
	}
	// Output: Week 1: Cell quiz (quiz)
}

// An optional argument is a pointer, so leaving it alone differs from sending zero.
func Example_optionalArguments() {
	printer := rest.CallerFunc(func(_ context.Context, req rest.Request) (rest.Reply, error) {
		args, err := rest.Arguments(req.Args)
		fmt.Println(req.Function, args)
		return rest.Reply{JSON: []byte(`{"warnings":[]}`)}, err
	})

	hide := course.UpdateCoursesParamsCourse{ID: 4, Visible: new(int64(0))}
	if _, err := course.UpdateCourses(context.Background(), printer, course.UpdateCoursesParams{Courses: []course.UpdateCoursesParamsCourse{hide}}); err != nil {
		log.Fatal(err)
	}
	// Output: core_course_update_courses map[courses:[map[id:4 visible:0]]]
}

// A decimal that may be missing is a pointer. Other fields are plain, and Unset
// tells which of them had no value.
func Example_nullResults() {
	client, stop := siteAnswering(`{"usergrades":[{"gradeitems":[
		{"itemname":"Essay","graderaw":0,"gradedategraded":1700000000},
		{"itemname":"Exam","graderaw":null,"gradedategraded":null}]}]}`)
	defer stop()

	report, err := gradereportuser.GetGradeItems(context.Background(), client, gradereportuser.GetGradeItemsParams{CourseID: 4})
	if err != nil {
		log.Fatal(err)
	}
	for _, item := range report.UserGrades[0].GradeItems {
		if item.GradeRaw == nil {
			fmt.Println(item.ItemName, "has no grade; date unset:", item.Unset.Has("gradedategraded"))
		} else {
			fmt.Println(item.ItemName, "scored", *item.GradeRaw)
		}
	}
	// Output:
	// Essay scored 0
	// Exam has no grade; date unset: true
}

func Example_errors() {
	client, stop := siteAnswering(`{"exception":"invalid_response_exception","errorcode":"invalidresponse","message":"Bad result"}`)
	defer stop()

	_, err := group.CreateGroups(context.Background(), client, group.CreateGroupsParams{
		Groups: []group.NewGroup{{CourseID: 4, Name: "Lab A"}},
	})
	if refusal, ok := errors.AsType[*rest.Error](err); ok {
		fmt.Println("Moodle said", refusal.Code)
	}
	if errors.Is(err, rest.ErrOutcomeUnknown) {
		fmt.Println("Look for the group before creating it again")
	}
	// Output:
	// Moodle said invalidresponse
	// Look for the group before creating it again
}
