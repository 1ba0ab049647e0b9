package shape

import (
	"encoding/json"
	"strings"

	"github.com/bedel-mcp/bedel/generator/catalog"
)

// sampleStrings holds a value for each PARAM type that "text" does not suit.
var sampleStrings = map[string]string{
	"area": "content", "auth": "manual", "base64": "dGV4dA==", "capability": "moodle/course:view",
	"component": "mod_forum", "email": "name@example.com", "file": "notes.pdf", "host": "example.com",
	"lang": "en", "localurl": "/course/view.php", "path": "/", "permission": "allow", "plugin": "forum",
	"sequence": "1,2", "theme": "boost", "timezone": "Europe/Lisbon", "url": "https://example.com/",
	"username": "jsmith",
}

// Example returns arguments that f accepts once [Dates] has read them. Its ids
// are placeholders.
func Example(f *catalog.Function) any {
	if text := guides[f.Name].example; text != "" {
		return json.RawMessage(text)
	}
	return sample(f, "", f.Params)
}

func sample(f *catalog.Function, name string, n *catalog.Node) any {
	switch {
	case n.Kind == catalog.List:
		return []any{sample(f, name, n.Item)}
	case n.Kind == catalog.Object:
		object := Object{}
		for _, c := range n.Fields {
			if required(f, n, c) {
				object = append(object, Member{c.Name, sample(f, c.Name, c)})
			}
		}
		// A form cannot express an empty object.
		if len(object) == 0 && len(n.Fields) > 0 && n != f.Params {
			c := n.Fields[0]
			object = append(object, Member{c.Name, sample(f, c.Name, c)})
		}
		return object
	case isTimestamp(f.Name, name, n):
		return "2027-01-31T17:00"
	case n.Type == "int" && strings.HasSuffix(name, "id"):
		return int64(2)
	case n.Type == "int":
		return int64(1)
	case n.Type == "float":
		return 7.5
	case n.Type == "bool":
		return true
	}
	if s, ok := sampleStrings[n.Type]; ok {
		return s
	}
	if s, ok := sampleStrings[name]; ok && (name == "email" || name == "username") {
		return s
	}
	return "text"
}
