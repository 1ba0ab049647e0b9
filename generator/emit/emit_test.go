package emit

import (
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/bedel-mcp/bedel/gen"
	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/google/go-cmp/cmp"
)

func reference(t testing.TB) *catalog.Catalog {
	c, err := catalog.Parse(gen.Catalog)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func scalar(name, paramType string) *catalog.Node {
	return &catalog.Node{Name: name, Kind: catalog.Value, Type: paramType, Nullable: true}
}

func record(fields ...*catalog.Node) *catalog.Node {
	return &catalog.Node{Kind: catalog.Object, Fields: fields}
}

func function(name string, params, returns *catalog.Node) *catalog.Function {
	return &catalog.Function{Name: name, Component: "local_x", Params: params, Returns: returns}
}

func catalogOf(t testing.TB, functions ...*catalog.Function) *catalog.Catalog {
	c, err := catalog.New("5.1", functions, nil)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

const outside = "example.com/app"

func generate(t testing.TB, c *catalog.Catalog, opts Options) *Output {
	t.Helper()
	opts.Package = outside
	out, err := Generate(c, opts)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

// writeModule puts the output and a program in a module of their own, with the
// oldest Go that the runtime supports.
func writeModule(t *testing.T, out *Output, program string) string {
	t.Helper()
	dir := t.TempDir()
	if _, err := out.Write(dir); err != nil {
		t.Fatal(err)
	}
	put(t, dir, "go.mod", "module "+outside+"\n\ngo 1.24\n")
	put(t, dir, "main.go", program)
	return dir
}

func put(t *testing.T, dir, name, content string) {
	t.Helper()
	if err := writeFile(filepath.Join(dir, name), []byte(content)); err != nil {
		t.Fatal(err)
	}
}

// goCommand runs go with no way to fetch a module.
func goCommand(t *testing.T, dir, stdin string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "go", args...)
	var stderr strings.Builder
	cmd.Dir, cmd.Env, cmd.Stdin, cmd.Stderr = dir, append(os.Environ(), "GOPROXY=off", "GOWORK=off"), strings.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("go %s: %v\n%s", args, err, &stderr)
	}
	return string(out)
}

func TestCommittedOutputIsCurrent(t *testing.T) {
	out, err := Generate(reference(t), Options{Package: OwnPackage})
	if err != nil {
		t.Fatal(err)
	}
	if changes, err := out.Compare("../../gen"); err != nil || len(changes) > 0 {
		t.Errorf("run `go generate ./...`: %v %v", changes, err)
	}
}

func TestRuntimeIsEmbeddedWhole(t *testing.T) {
	want, _ := fs.Glob(os.DirFS("../../gen"), "rest/*.go")
	want = slices.DeleteFunc(want, func(name string) bool { return strings.HasSuffix(name, "_test.go") })
	got, _ := fs.Glob(gen.Runtime, "rest/*")
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("list the files in gen/generate.go:\n%s", diff)
	}
}

const hostile = "*/ ` \" \\ \r\nfunc init() { panic(1) }\n//go:build ignore\n\nDeprecated: no \x00\ufeff\u202e\xff " +
	"wwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwwww +build ignore"

func awkward(t *testing.T) *catalog.Catalog {
	fields := func() *catalog.Node {
		n := record()
		for _, name := range []string{"type", "func", "unset", "marshal_json", "a,b", "-", "", "1", "userid", "user_id", "UserID", "名前", strings.ToValidUTF8(hostile, "")} {
			f := scalar(name, "int")
			f.Description = hostile
			n.Fields = append(n.Fields, f)
		}
		return n
	}
	deep := scalar("leaf", "float")
	for range 30 {
		deep = &catalog.Node{Name: "items", Kind: catalog.List, Item: &catalog.Node{Kind: catalog.List, Item: record(deep)}}
	}
	note := scalar("note", hostile)
	note.Presence, note.Default = catalog.Defaulted, json.RawMessage(`"*/\n`+"`"+`"`)
	position := scalar("position", "int")
	position.Presence = catalog.Optional
	escape := function("../../"+hostile[:40], record(note), scalar("", "raw"))
	escape.Component, escape.Description, escape.Capabilities = "../"+hostile, hostile, []string{hostile}
	old := function("local_x_old", record(position), nil)
	old.Deprecated = true
	return catalogOf(t, escape, old,
		function("local_x_echo", fields(), fields()),
		function("local_x_Echo", record(), record()),
		function("local_x_echo_params", record(), record()),
		function("local_x_deep", record(deep), record(deep)),
	)
}

func TestAwkwardDefinitionsWorkInAnotherModule(t *testing.T) {
	dir := writeModule(t, generate(t, awkward(t), Options{Docs: true}), `package main

import (
	"context"
	"encoding/json"
	"os"

	"example.com/app/moodle/x"
	"example.com/app/rest"
)

var _ int64 = x.OldParams{}.Position // Optional at the top, and so required.

func main() {
	echo := rest.CallerFunc(func(_ context.Context, req rest.Request) (rest.Reply, error) {
		reply, err := json.Marshal(req.Args)
		return rest.Reply{JSON: reply}, err
	})
	result, err := x.Echo(context.Background(), echo, x.EchoParams{Type: 1, AB: 2, X: 3, UserID: 4})
	if err != nil {
		panic(err)
	}
	json.NewEncoder(os.Stdout).Encode(result)
}
`)
	goCommand(t, dir, "", "vet", "./...")
	var got map[string]int
	if err := json.Unmarshal([]byte(goCommand(t, dir, "", "run", ".")), &got); err != nil {
		t.Fatal(err)
	}
	if len(got) != 13 || got["type"] != 1 || got["a,b"] != 2 || got["-"] != 3 || got["userid"] != 4 || got["user_id"] != 0 {
		t.Errorf("the echo gave %v", got)
	}
}

func TestTextStaysText(t *testing.T) {
	deprecated := 0
	for name, content := range generate(t, awkward(t), Options{Docs: true}).Files {
		if !fs.ValidPath(name) || strings.HasSuffix(name, ".json") && (!json.Valid(content) || strings.Count(name, "/") != 1) {
			t.Errorf("%q is not a valid file", name)
		}
		if !strings.HasPrefix(name, "moodle/") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, content, parser.ParseComments)
		if err != nil || !ast.IsGenerated(file) {
			t.Fatalf("%s is not generated Go: %v", name, err)
		}
		for _, decl := range file.Decls {
			if f, ok := decl.(*ast.FuncDecl); ok && f.Name.Name == "init" {
				t.Errorf("%s has a plugin's code", name)
			}
		}
		for _, directive := range []string{"\n//go:", "// +build", "\u202e"} {
			if strings.Contains(string(content), directive) {
				t.Errorf("%s has %q", name, directive)
			}
		}
		deprecated += strings.Count(string(content), "//\n// Deprecated: ")
	}
	if deprecated != 1 {
		t.Errorf("%d functions are marked as deprecated, want 1", deprecated)
	}
}

func TestDescriptionsNeedDocs(t *testing.T) {
	id := scalar("id", "int")
	id.Description = "GPL words"
	f := function("local_x_get", record(id), nil)
	f.Description = "GPL words"
	for docs, want := range map[bool]int{false: 0, true: 3} {
		all := slices.Concat(slices.Collect(maps.Values(generate(t, catalogOf(t, f), Options{Docs: docs}).Files))...)
		if got := strings.Count(string(all), "GPL words"); got != want {
			t.Errorf("docs=%t: the description appears %d times, want %d", docs, got, want)
		}
	}
}

func TestOnly(t *testing.T) {
	c := reference(t)
	out := generate(t, c, Options{Only: []string{"MOD_PAGE_GET_*, core_course_get_contents"}})
	got := slices.DeleteFunc(slices.Sorted(maps.Keys(out.Files)), func(name string) bool { return strings.HasPrefix(name, "rest/") })
	want := []string{
		"moodle/course/course.gen.go", "moodle/moodle.gen.go", "moodle/page/page.gen.go",
		"schemas/core_course_get_contents.input.json", "schemas/core_course_get_contents.output.json",
		"schemas/mod_page_get_pages_by_courses.input.json", "schemas/mod_page_get_pages_by_courses.output.json",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	goCommand(t, writeModule(t, out, "package main\n\nfunc main() {}\n"), "", "build", "./...")

	_, err := Generate(c, Options{Package: outside, Only: []string{"core_nothing", "core_course_*", "[bad"}})
	if err == nil || !strings.Contains(err.Error(), `"core_nothing"`) || !strings.Contains(err.Error(), `"[bad"`) {
		t.Errorf("error = %v, want both globs named", err)
	}
}

func BenchmarkGenerate(b *testing.B) {
	c := reference(b)
	for b.Loop() {
		generate(b, c, Options{})
	}
}
