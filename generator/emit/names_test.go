package emit

import (
	"fmt"
	"go/token"
	"slices"
	"strings"
	"testing"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"pgregory.net/rapid"
)

func TestGoName(t *testing.T) {
	for name, want := range map[string]string{
		"courseid": "CourseID", "userids": "UserIDs", "cmid": "CMID", "idnumber": "IDNumber", "username": "Username",
		"timestart": "TimeStart", "authorid": "AuthorID", "profileimageurlsmall": "ProfileImageURLSmall",
		"get_users_by_field": "GetUsersByField", "h5pactivityid": "H5PActivityID", "allowHTML": "AllowHTML",
		"targetUrl": "TargetURL", "phone1": "Phone1", "valid": "Valid", "liquid": "Liquid",
		"type": "Type", "1": "X1", "": "X", "名前": "X", "a-b c": "ABC",
	} {
		if got := goName(name); got != want {
			t.Errorf("goName(%q) = %s, want %s", name, got, want)
		}
	}
	for word := range words() {
		if len(word) > maxWord {
			t.Errorf("%q is too long to be found", word)
		}
	}
}

func FuzzGoName(f *testing.F) {
	f.Add("course_id\xff9h5p")
	f.Fuzz(func(t *testing.T, name string) {
		if got := goName(name); !token.IsIdentifier(got) || !token.IsExported(got) {
			t.Errorf("goName(%q) = %q", name, got)
		}
		if pkg, _ := place(&catalog.Function{Name: name, Component: name}); !token.IsIdentifier(pkg) {
			t.Errorf("component %q has the package %q", name, pkg)
		}
	})
}

func TestPlace(t *testing.T) {
	for _, tt := range [][3]string{
		{"moodle", "core_course_get_contents", "course get_contents"},
		{"moodle", "core_get_string", "core get_string"},
		{"mod_quiz", "mod_quiz_view_quiz", "quiz view_quiz"},
		{"enrol_manual", "enrol_manual_enrol_users", "enrolmanual enrol_users"},
		{"local_my_tool", "local_my_tool_run", "mytool run"},
		{"local_sync", "push_all", "sync push_all"},
		{"local_type", "local_type_get", "localtype get"},
		{"local_internal", "local_internal_get", "localinternal get"},
	} {
		if pkg, rest := place(&catalog.Function{Component: tt[0], Name: tt[1]}); pkg+" "+rest != tt[2] {
			t.Errorf("%s is placed at %s %s, want %s", tt[1], pkg, rest, tt[2])
		}
	}
}

func everything(string) bool { return true }

// goNames maps each function, place and field to its Go name.
func goNames(m *model) map[string]string {
	names := make(map[string]string)
	for _, w := range m.wrappers {
		names[w.Name] = w.pkg + "." + w.name
	}
	for _, o := range m.objects {
		names["type "+o.path] = o.pkg + "." + o.name
		for _, f := range o.fields {
			names["field "+o.path+" "+f.Name] = f.goName
		}
	}
	return names
}

func TestReferenceCatalogueIsWellNamed(t *testing.T) {
	c := reference(t)
	m := newModel(c, everything)
	if len(m.renamed) > 0 {
		t.Errorf("collisions: %q", m.renamed)
	}
	names := goNames(m)
	for path := range wellKnown() {
		if function, _, _ := strings.Cut(path, " "); c.Function(function) != nil && names["type "+path] == "" {
			t.Errorf("shapes.txt: there is no object at %s", path)
		}
	}
	declared := make(map[string]string)
	for _, o := range m.needed() {
		key := fmt.Sprint(o.pkg, o.shape)
		if o.declaration == o && declared[key] != "" {
			t.Errorf("%s.%s repeats the shape of %s", o.pkg, o.name, declared[key])
		} else if o.declaration == o {
			declared[key] = o.name
		}
	}
}

func objectsIn(n *catalog.Node) []*catalog.Node {
	if n == nil {
		return nil
	}
	found := objectsIn(n.Item)
	if n.Kind == catalog.Object {
		found = append(found, n)
	}
	for _, f := range n.Fields {
		found = append(found, objectsIn(f)...)
	}
	return found
}

func TestAdditionsRenameNothing(t *testing.T) {
	var pool []*catalog.Function
	for _, f := range reference(t).Functions {
		if strings.HasPrefix(f.Name, "core_course_get_co") || strings.HasPrefix(f.Name, "core_group_") || strings.HasPrefix(f.Name, "mod_quiz_get_a") {
			pool = append(pool, f)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		// The functions left out are the ones that the upgrade adds.
		after := (&catalog.Catalog{Functions: pool}).Signatures()
		before := (&catalog.Catalog{Functions: slices.DeleteFunc(slices.Clone(pool), func(*catalog.Function) bool { return rapid.Bool().Draw(t, "new") })})
		for i := range rapid.IntRange(0, 5).Draw(t, "fields") {
			f := after.Functions[rapid.IntRange(0, len(pool)-1).Draw(t, "function")]
			objects := append(objectsIn(f.Params), objectsIn(f.Returns)...)
			o := objects[rapid.IntRange(0, len(objects)-1).Draw(t, "object")]
			field := *pool[rapid.IntRange(0, len(pool)-1).Draw(t, "shape")].Params
			field.Fields = (&catalog.Catalog{Functions: []*catalog.Function{{Params: &field}}}).Signatures().Functions[0].Params.Fields
			field.Name = fmt.Sprint(rapid.StringMatching(`[a-z_]{1,12}`).Draw(t, "name"), 100+i)
			o.Fields = slices.Insert(o.Fields, rapid.IntRange(0, len(o.Fields)).Draw(t, "position"), &field)
		}
		m := newModel(after, everything)
		names, emitted := goNames(m), make(map[string]bool)
		for _, o := range m.needed() {
			emitted[o.pkg+"."+o.name] = true
		}
		for what, name := range goNames(newModel(before, everything)) {
			if names[what] != name || strings.HasPrefix(what, "type ") && !emitted[name] {
				t.Fatalf("%s was %s and is now %q", what, name, names[what])
			}
		}
	})
}

func TestCollisionsLeaveTheEarlierNameAlone(t *testing.T) {
	c := catalogOf(t,
		function("local_x_get_id", record(scalar("userid", "int"), scalar("user_id", "int")), nil),
		function("local_x_getid", record(), nil),
		function("local_x_get_id_params", record(), nil),
	)
	m := newModel(c, everything)
	names := goNames(m)
	for what, want := range map[string]string{
		"local_x_getid":                       "x.GetID",
		"type local_x_getid params":           "x.GetIDParams",
		"field local_x_get_id params userid":  "UserID",
		"field local_x_get_id params user_id": distinct("UserID", "user_id", func(string) bool { return false }),
	} {
		if names[what] != want {
			t.Errorf("%s is %s, want %s", what, names[what], want)
		}
	}
	if len(m.renamed) != 3 {
		t.Errorf("reported %q, want three collisions", m.renamed)
	}
}
