package emit

import (
	"bytes"
	"fmt"
	"regexp"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/dave/jennifer/jen"
)

// goPackage is the one file of a generated package.
type goPackage struct {
	name string
	// root is the import path of the output directory.
	root     string
	wrappers []*wrapper
	objects  []*object
}

func packageDir(name string) string {
	if name == sharedPackage {
		return name
	}
	return sharedPackage + "/" + name
}

// path has no underscore, so the go command cannot take it for a test or a platform's file.
func (p *goPackage) path() string { return packageDir(p.name) + "/" + p.name + ".gen.go" }

func (p *goPackage) render() ([]byte, error) {
	f := jen.NewFilePathName(p.root+"/"+packageDir(p.name), p.name)
	f.HeaderComment(marker(p.path()))
	if p.name == sharedPackage {
		f.PackageComment("Package moodle holds the types that the areas of Moodle's web services share.")
		f.PackageComment("The packages below it have a wrapper for each function.")
	} else {
		f.PackageComment(fmt.Sprintf("Package %s calls the %s area of Moodle's web services.", p.name, p.name))
	}
	f.ImportName(p.root+"/rest", "rest")
	f.ImportName(p.root+"/"+sharedPackage, sharedPackage)
	for _, w := range p.wrappers {
		p.function(f.Group, w)
		p.structType(f.Group, w.params.object)
	}
	var aliases []jen.Code
	for _, o := range p.objects {
		if o.declaration != o {
			aliases = append(aliases, jen.Id(o.name).Op("=").Add(p.named(o.declaration)))
		} else if !o.isParams() {
			p.structType(f.Group, o)
		}
	}
	if len(aliases) > 0 {
		comment(f.Group, "These places repeat a shape. Their names last even if the shapes come to differ.")
		f.Type().Defs(aliases...)
	}
	var buf bytes.Buffer
	if err := f.Render(&buf); err != nil {
		return nil, fmt.Errorf("rendering %s: %w", p.path(), err)
	}
	return buf.Bytes(), nil
}

func (p *goPackage) rest(name string) *jen.Statement { return jen.Qual(p.root+"/rest", name) }

func (p *goPackage) named(o *object) *jen.Statement {
	return jen.Qual(p.root+"/"+packageDir(o.pkg), o.name)
}

func (p *goPackage) goType(v *value, input bool) *jen.Statement {
	s := jen.Null()
	if v.isPointer(input) {
		s = jen.Op("*")
	}
	switch {
	case v.item != nil:
		return s.Index().Add(p.goType(v.item, input))
	case v.object != nil:
		return s.Add(p.named(v.object.reference()))
	case v.Kind == catalog.Object:
		return s.Add(p.rest("Warning"))
	}
	return s.Id(v.scalarType())
}

func (p *goPackage) function(g *jen.Group, w *wrapper) {
	request := []jen.Code{jen.Id("Function").Op(":").Lit(w.Name), jen.Id("Args").Op(":").Id("params")}
	if w.Effect != catalog.Read {
		request = append(request, jen.Id("Write").Op(":").True())
	}
	invoke := func(result jen.Code) jen.Code {
		return p.rest("Invoke").Call(jen.Id("ctx"), jen.Id("c"), p.rest("Request").Values(request...), result)
	}
	comment(g, w.doc()...)
	s := g.Func().Id(w.name).Params(
		jen.Id("ctx").Qual("context", "Context"),
		jen.Id("c").Add(p.rest("Caller")),
		jen.Id("params").Add(p.named(w.params.object)),
	)
	if w.result == nil {
		s.Error().Block(jen.Return(invoke(jen.Nil())))
	} else {
		s.Params(p.goType(w.result, false), jen.Error()).Block(
			jen.Var().Id("result").Add(p.goType(w.result, false)),
			jen.Err().Op(":=").Add(invoke(jen.Op("&").Id("result"))),
			jen.Return(jen.Id("result"), jen.Err()),
		)
	}
	g.Line()
}

// plainName matches the names that a json tag can spell.
var plainName = regexp.MustCompile(`^\w+$`)

func (p *goPackage) structType(g *jen.Group, o *object) {
	oddNames := false
	comment(g, o.doc())
	g.Type().Id(o.name).StructFunc(func(g *jen.Group) {
		for _, f := range o.fields {
			tags := map[string]string{"json": f.Name}
			if !plainName.MatchString(f.Name) {
				tags, oddNames = map[string]string{"json": "", "moodle": f.Name}, true
			}
			if o.input && f.optional {
				tags["json"] += ",omitzero"
			}
			comment(g, f.doc(o.input))
			g.Id(f.goName).Add(p.goType(f, o.input)).Tag(tags)
		}
		if !o.input {
			g.Line().Id("Unset").Add(p.rest("Unset")).Tag(map[string]string{"json": "-"})
		}
	})
	g.Line()
	if !o.input || oddNames {
		g.Func().Params(jen.Id("v").Id(o.name)).Id("MarshalJSON").Params().Params(jen.Index().Byte(), jen.Error()).
			Values(jen.Return(p.rest("Marshal").Call(jen.Op("&").Id("v"))))
		g.Func().Params(jen.Id("v").Op("*").Id(o.name)).Id("UnmarshalJSON").Params(jen.Id("b").Index().Byte()).Error().
			Values(jen.Return(p.rest("Unmarshal").Call(jen.Id("b"), jen.Id("v"))))
		g.Line()
	}
}
