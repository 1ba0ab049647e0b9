package ui

import (
	"maps"
	"net/http"
	"net/url"
	"strings"

	"github.com/a-h/templ"
	"github.com/gin-gonic/gin"
)

// Form is what a person entered, and what is wrong with it. The zero Form is
// an empty one.
type Form struct {
	url.Values
	// Errors are by field name. Those of the whole form have the empty name.
	Errors map[string]string
}

// Posted returns the form in the request's body.
func Posted(c *gin.Context) *Form { return &Form{Values: c.Request.PostForm} }

// Queried returns the form in the request's URL.
func Queried(c *gin.Context) *Form { return &Form{Values: c.Request.URL.Query()} }

// Text returns a field's value without the space around it.
func (f *Form) Text(name string) string { return strings.TrimSpace(f.Get(name)) }

// Reject adds an error to a field or, with an empty name, to the whole form.
func (f *Form) Reject(name, message string) {
	if f.Errors == nil {
		f.Errors = map[string]string{}
	}
	f.Errors[name] = strings.TrimSpace(f.Errors[name] + "\n" + message)
}

// Valid reports whether nothing was rejected.
func (f *Form) Valid() bool { return len(f.Errors) == 0 }

// Status is that of a page that shows the form.
func (f *Form) Status() int {
	if f.Valid() {
		return http.StatusOK
	}
	return http.StatusUnprocessableEntity
}

// Field describes one control. Its id is "field-" and its name.
type Field struct {
	Name, Label, Hint string
	// Type is an input's type. A password is never sent back to the browser.
	Type     string
	Required bool
	// Attrs are further attributes, such as autocomplete.
	Attrs templ.Attributes
}

// Option is one choice in a [Select] or in [Choices].
type Option struct{ Value, Label, Hint string }

func (f Field) id() string { return "field-" + f.Name }

func (f Field) attributes(form *Form) templ.Attributes {
	attrs := templ.Attributes{"id": f.id(), "name": f.Name, "required": f.Required, "aria-describedby": f.id() + "-notes"}
	if form.Errors[f.Name] != "" {
		attrs["aria-invalid"] = "true"
	}
	maps.Copy(attrs, f.Attrs)
	return attrs
}
