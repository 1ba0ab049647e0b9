package demosite_test

import (
	_ "embed"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/itchyny/gojq"

	"github.com/bedel-mcp/bedel/gen/rest"
	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/internal/moodletest"
	"github.com/bedel-mcp/bedel/server/demosite"
)

//go:embed testdata/stage.php
var stageScript string

// cast are the users of the scenarios. student11 is not in the course.
var cast = []string{"admin", "teacher", "student1", "student2", "student11"}

// A stage is a site on which scenarios run. Arguments and expectations are jq,
// with $course, $assign, $forum, each user's id and whatever a scenario keeps.
type stage struct {
	*testing.T
	url       string
	catalog   *catalog.Catalog
	tokens    map[string]string
	vars      map[string]any
	succeeded map[string]bool
	// exec runs SQL on the site.
	exec func(statement string)
	// observe, if set, sees each call that succeeds.
	observe func(f *catalog.Function, user string, args map[string]any, result any)
}

func start(t testing.TB) *demosite.Demo {
	t.Helper()
	d, err := demosite.Start(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := d.Close(); err != nil {
			t.Error(err)
		}
	})
	return d
}

func token(t testing.TB, d *demosite.Demo, username string) string {
	t.Helper()
	token, err := d.Token(t.Context(), username)
	if err != nil {
		t.Fatal(err)
	}
	return token
}

func newStage(t *testing.T, url string, cat *catalog.Catalog, ids map[string]int, token func(string) string) *stage {
	s := &stage{T: t, url: url, catalog: cat, tokens: map[string]string{}, vars: map[string]any{}, succeeded: map[string]bool{}}
	for name, id := range ids {
		s.vars["$"+name] = id
	}
	for _, user := range cast {
		s.tokens[user] = token(user)
		s.keep(user, user, "core_webservice_get_site_info", `{}`, `.userid`)
	}
	return s
}

func simulatedStage(t *testing.T, d *demosite.Demo) *stage {
	s := newStage(t, d.Site.URL, d.Site.Catalog(), map[string]int{"course": 2, "assign": 3, "forum": 1},
		func(user string) string { return token(t, d, user) })
	s.exec = func(statement string) {
		if err := d.Exec(t.Context(), statement); err != nil {
			t.Error(err)
		}
	}
	return s
}

func realStage(t *testing.T) *stage {
	site := moodletest.Open(t)
	site.School(t)
	var ids map[string]int
	site.Run(t, stageScript, map[string]bool{"add": true}, &ids)
	t.Cleanup(func() { site.Run(t, stageScript, map[string]bool{"add": false}, new(any)) })
	s := newStage(t, site.URL, site.Catalog(t), ids, func(user string) string { return site.Token(t, user) })
	s.exec = func(statement string) {
		site.Run(t, `<?php global $DB; return $DB->execute($input['sql']);`, map[string]string{"sql": statement}, new(any))
	}
	return s
}

func (s *stage) eval(program string, input any) any {
	s.Helper()
	query, err := gojq.Parse(program)
	if err != nil {
		s.Fatalf("%s: %v", program, err)
	}
	names := slices.Sorted(maps.Keys(s.vars))
	code, err := gojq.Compile(query, gojq.WithVariables(names))
	if err != nil {
		s.Fatalf("%s: %v", program, err)
	}
	var values []any
	for _, name := range names {
		values = append(values, s.vars[name])
	}
	v, _ := code.Run(input, values...).Next()
	if err, ok := v.(error); ok {
		s.Fatalf("%s: %v", program, err)
	}
	return v
}

func (s *stage) json(v any) []byte {
	s.Helper()
	text, err := json.Marshal(v)
	if err != nil {
		s.Fatal(err)
	}
	return text
}

func (s *stage) call(user, function, arguments string) (any, error) {
	s.Helper()
	args, err := catalog.ParseArguments(s.json(s.eval(arguments, nil)))
	if err != nil {
		s.Fatal(err)
	}
	client, err := rest.New(rest.Config{URL: s.url}, s.tokens[user])
	if err != nil {
		s.Fatal(err)
	}
	defer client.CloseIdleConnections()
	reply, err := client.Call(s.Context(), rest.Request{Function: function, Args: args})
	if err != nil {
		return nil, err
	}
	f := s.catalog.Function(function)
	if decoded, err := f.Returns.Decode(reply.JSON); err != nil {
		s.Errorf("%s: the reply does not fit its definition: %v", function, err)
	} else if s.observe != nil {
		s.observe(f, user, args, decoded)
	}
	s.succeeded[function] = true
	var result any
	return result, json.Unmarshal(reply.JSON, &result)
}

// do makes a call that must succeed.
func (s *stage) do(user, function, arguments string) any {
	s.Helper()
	result, err := s.call(user, function, arguments)
	if err != nil {
		s.Fatalf("%s as %s: %v", function, user, err)
	}
	return result
}

func (s *stage) keep(name, user, function, arguments, pick string) {
	s.Helper()
	s.vars["$"+name] = s.eval(pick, s.do(user, function, arguments))
}

func (s *stage) want(user, function, arguments, pick, want string) {
	s.Helper()
	got := s.eval(pick, s.do(user, function, arguments))
	if diff := cmp.Diff(string(s.json(s.eval(want, nil))), string(s.json(got))); diff != "" {
		s.Errorf("%s as %s, %s (-want +got):\n%s", function, user, pick, diff)
	}
}

// refused makes a call that must fail with one of the codes.
func (s *stage) refused(user, function, arguments string, codes ...string) {
	s.Helper()
	_, err := s.call(user, function, arguments)
	if e, ok := errors.AsType[*rest.Error](err); !ok || !slices.Contains(codes, e.Code) {
		s.Errorf("%s %s as %s: got %v, want %v", function, arguments, user, err, codes)
	}
}
