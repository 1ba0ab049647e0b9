package emit

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/internal/moodletest"
	"github.com/bedel-mcp/bedel/internal/moodletest/testplugin"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

// driver calls wrappers in the generated module. For each call on its input it
// fills the wrapper's parameters, calls the site, and prints Moodle's reply
// beside the typed result.
const driver = `package main

import (
	"context"
	"encoding/json"
	"os"
	"reflect"

	"example.com/app/rest"
%s)

var wrappers = map[string]any{
%s}

func must(err error) {
	if err != nil {
		panic(err)
	}
}

func main() {
	var job struct {
		URL, Token string
		Calls      map[string]json.RawMessage
	}
	must(json.NewDecoder(os.Stdin).Decode(&job))
	client, err := rest.New(rest.Config{URL: job.URL}, job.Token)
	must(err)
	outcomes := map[string]map[string]any{}
	for name, args := range job.Calls {
		outcome := map[string]any{}
		outcomes[name] = outcome
		wrapper := reflect.ValueOf(wrappers[name])
		params := reflect.New(wrapper.Type().In(2))
		must(rest.Unmarshal(args, params.Interface()))
		recorder := rest.CallerFunc(func(ctx context.Context, req rest.Request) (rest.Reply, error) {
			outcome["Sent"], _ = rest.Arguments(req.Args)
			reply, err := client.Call(ctx, req)
			outcome["Reply"] = string(reply.JSON)
			return reply, err
		})
		results := wrapper.Call([]reflect.Value{reflect.ValueOf(context.Background()), reflect.ValueOf(recorder), params.Elem()})
		if err, ok := results[len(results)-1].Interface().(error); ok {
			outcome["Error"] = err.Error()
		} else if len(results) == 2 {
			outcome["Typed"] = results[0].Interface()
		}
	}
	must(json.NewEncoder(os.Stdout).Encode(outcomes))
}
`

type outcome struct {
	Reply, Error string
	Sent, Typed  json.RawMessage
}

// callWrappers generates every wrapper of c in a module outside the checkout,
// builds them all, and makes the calls through them.
func callWrappers(t *testing.T, site *moodletest.Site, c *catalog.Catalog, calls map[string]map[string]any) map[string]outcome {
	var imports, entries strings.Builder
	for _, w := range newModel(c, everything).wrappers {
		if line := fmt.Sprintf("\tp%s %q\n", w.pkg, outside+"/"+packageDir(w.pkg)); !strings.Contains(imports.String(), line) {
			imports.WriteString(line)
		}
		fmt.Fprintf(&entries, "\t%q: p%s.%s,\n", w.Name, w.pkg, w.name)
	}
	dir := writeModule(t, generate(t, c, Options{Docs: true}), fmt.Sprintf(driver, &imports, &entries))
	job, err := json.Marshal(map[string]any{"URL": site.URL, "Token": site.Token(t, "admin"), "Calls": calls})
	if err != nil {
		t.Fatal(err)
	}
	var outcomes map[string]outcome
	if err := json.Unmarshal([]byte(goCommand(t, dir, string(job), "run", "-trimpath", ".")), &outcomes); err != nil {
		t.Fatal(err)
	}
	return outcomes
}

func TestSweepOfReadFunctions(t *testing.T) {
	site := moodletest.Open(t)
	course, c := site.Course(t, moodletest.Allowed, moodletest.AllowedMark), site.Catalog(t)
	calls := make(map[string]map[string]any)
	for _, e := range c.Entries() {
		if args, ok := course.Arguments(e.Function); ok && e.Effect == catalog.Read && !moodletest.AsksConferenceServer(e.Name) {
			calls[e.Name] = args
		}
	}
	answered := 0
	for name, got := range callWrappers(t, site, c, calls) {
		if got.Reply == "" {
			t.Log(got.Error)
			continue
		}
		answered++
		checkOutcome(t, c.Function(name), calls[name], got)
	}
	t.Logf("Moodle %s: %d wrappers built, %d read functions called, %d answered", c.Release, len(c.Functions), len(calls), answered)
	if answered < 250 {
		t.Error("fewer than 250 answered")
	}
}

func TestWrappersOfAnAwkwardPlugin(t *testing.T) {
	site := moodletest.Open(t)
	testplugin.Install(t, site.Dir)
	c := site.Catalog(t)
	var tree any = int64(7)
	for range 8 {
		tree = map[string]any{"items": []any{tree}}
	}
	odd := make(map[string]any)
	for i, f := range c.Function(testplugin.Prefix + "odd").Returns.Fields {
		odd[f.Name] = fmt.Sprint("value ", i)
	}
	calls := map[string]map[string]any{
		testplugin.Prefix + "keywords": {"type": 1, "func": 0, "userid": 2, "user_id": 3, "UserID": 4},
		testplugin.Prefix + "odd":      {"data": odd},
		testplugin.Prefix + "deep":     {"tree": tree},
		testplugin.Prefix + "move":     {"from": 1, "note": "", "to": 2},
		testplugin.Prefix + "noisy":    {},
		testplugin.Prefix + "html":     {},
	}
	wants := map[string]string{
		"keywords": `"userid":2,"user_id":3,"UserID":4`, "odd": `"a,b":"value 4"`, "deep": `{"items":[7]}`,
		"move": "1 to 2: ", "noisy": `"done"`, "html": "site's stored data",
	}
	outcomes := callWrappers(t, site, c, calls)
	for short, want := range wants {
		name := testplugin.Prefix + short
		if got := outcomes[name]; !strings.Contains(string(got.Typed)+got.Error, want) {
			t.Errorf("%s gave %s %s, want %s", name, got.Typed, got.Error, want)
		} else if short != "html" {
			checkOutcome(t, c.Function(name), calls[name], got)
		}
	}
}

func checkOutcome(t *testing.T, f *catalog.Function, args map[string]any, got outcome) {
	if got.Error != "" {
		t.Error(got.Error)
		return
	}
	given, _ := json.Marshal(args)
	for _, loss := range losses("params", parse(t, given), parse(t, got.Sent)) {
		t.Errorf("%s: %s", f.Name, loss)
	}
	if got.Typed != nil {
		for _, loss := range losses("result", parse(t, []byte(got.Reply)), parse(t, got.Typed)) {
			t.Errorf("%s: %s", f.Name, loss)
		}
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("output.json", parse(t, f.OutputSchema())); err != nil {
		t.Fatal(err)
	}
	schema := compiler.MustCompile("output.json")
	decoded, err := f.Returns.Decode([]byte(got.Reply))
	if err != nil {
		t.Errorf("%s: %v", f.Name, err)
		return
	}
	results := map[string]any{"the decoded reply": decoded}
	if got.Typed != nil {
		results["the typed result"] = got.Typed
	}
	for what, result := range results {
		text, _ := json.Marshal(f.Wrap(result))
		if err := schema.Validate(parse(t, text)); err != nil {
			t.Errorf("%s: %s: %v", f.Name, what, err)
		}
	}
}

func parse(t *testing.T, data []byte) any {
	v, err := jsonschema.UnmarshalJSON(bytes.NewReader(data))
	if err != nil {
		t.Fatal(err)
	}
	return v
}

// losses lists where have differs from want by more than the spelling of a value.
func losses(path string, want, have any) (found []string) {
	wantList, isList := want.([]any)
	if object, isObject := have.(map[string]any); isObject && isList && len(wantList) == 0 && len(object) == 0 {
		return nil
	}
	switch want := want.(type) {
	case map[string]any:
		have, _ := have.(map[string]any)
		for key, value := range want {
			kept, ok := have[key]
			// rest.Warning leaves out an item or an id that says nothing.
			if _, isWarning := want["warningcode"]; !ok && (!isWarning || value != nil && spelling(value) != "0") {
				found = append(found, path+"."+key+" is lost")
			} else if ok {
				found = append(found, losses(path+"."+key, value, kept)...)
			}
		}
		if len(have) > len(want) {
			found = append(found, path+" has gained fields")
		}
	case []any:
		have, _ := have.([]any)
		if len(have) != len(want) {
			return []string{fmt.Sprintf("%s has %d items, want %d", path, len(have), len(want))}
		}
		for i := range want {
			found = append(found, losses(fmt.Sprintf("%s[%d]", path, i), want[i], have[i])...)
		}
	default:
		if (want == nil) != (have == nil) || spelling(want) != spelling(have) {
			found = append(found, fmt.Sprintf("%s is %#v, want %#v", path, have, want))
		}
	}
	return found
}

// spelling is the same for scalars that PHP takes for the same.
func spelling(v any) string {
	switch v {
	case true:
		return "1"
	case false, "":
		return "0"
	}
	text := fmt.Sprint(v)
	// Some versions of Moodle write more digits than a float64 needs.
	if number, err := strconv.ParseFloat(text, 64); err == nil && strings.ContainsAny(text, ".e") {
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
	return text
}
