package rest_test

import (
	"errors"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/bedel-mcp/bedel/gen/moodle/assign"
	"github.com/bedel-mcp/bedel/gen/moodle/group"
	"github.com/bedel-mcp/bedel/gen/moodle/user"
	"github.com/bedel-mcp/bedel/gen/moodle/webservice"
	"github.com/bedel-mcp/bedel/gen/rest"
	"github.com/bedel-mcp/bedel/internal/moodletest"
)

func TestOnRealMoodle(t *testing.T) {
	site := moodletest.Open(t)
	course, token := site.Course(t, moodletest.Allowed, moodletest.AllowedMark), site.Token(t, "admin")
	client := func(cfg rest.Config) *rest.Client {
		c, err := rest.New(cfg, token)
		if err != nil {
			t.Fatal(err)
		}
		return c
	}
	admin := client(rest.Config{URL: site.URL})

	t.Run("order, text and booleans", func(t *testing.T) {
		var params group.CreateGroupsParams
		for i := range 12 {
			params.Groups = append(params.Groups, group.NewGroup{CourseID: course.ID("course"), Name: fmt.Sprint("é+%=;[] ", i), Participation: new(i%2 == 0)})
		}
		created, err := group.CreateGroups(t.Context(), admin, params)
		if err != nil || len(created) != 12 {
			t.Fatalf("created %d groups: %v", len(created), err)
		}
		var ids []int64
		for i, g := range created {
			if ids = append(ids, g.ID); g.Name != params.Groups[i].Name || g.Participation != (i%2 == 0) {
				t.Errorf("group %d is %+v", i, g)
			}
		}
		if err := group.DeleteGroups(t.Context(), admin, group.DeleteGroupsParams{GroupIDs: ids}); err != nil {
			t.Error(err)
		}
	})

	t.Run("bare warnings", func(t *testing.T) {
		err := assign.SubmitForGrading(t.Context(), admin, assign.SubmitForGradingParams{AssignmentID: course.ID("instance:assign")})
		if err == nil { // The first submission can succeed.
			err = assign.SubmitForGrading(t.Context(), admin, assign.SubmitForGradingParams{AssignmentID: course.ID("instance:assign")})
		}
		if refusal, ok := errors.AsType[*rest.Error](err); !ok || len(refusal.Warnings) == 0 {
			t.Errorf("error = %v, want warnings", err)
		}
	})

	t.Run("a limit that the client was not told", func(t *testing.T) {
		params := user.GetUsersByFieldParams{Field: "id", Values: make([]string, 200_000)}
		_, err := user.GetUsersByField(t.Context(), client(rest.Config{URL: site.URL, MaxInputVars: -1}), params)
		if _, ok := errors.AsType[*rest.LimitError](err); !ok {
			t.Errorf("error = %v, want a limit", err)
		}
	})

	t.Run("wrong wwwroot", func(t *testing.T) {
		u, _ := url.Parse(site.URL)
		wrong := client(rest.Config{URL: site.URL, Dial: u.Host, Host: "wrong.test"})
		_, err := webservice.GetSiteInfo(t.Context(), wrong, webservice.GetSiteInfoParams{})
		if err == nil || !strings.Contains(err.Error(), "wwwroot") {
			t.Errorf("error = %v, want the mismatch named", err)
		}
	})
}
