package panel

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/gateway"
	"github.com/bedel-mcp/bedel/server/keys"
	"github.com/bedel-mcp/bedel/server/panel/ui"
	"github.com/bedel-mcp/bedel/server/policy"
	"github.com/gin-gonic/gin"
)

// search returns the kept entries that text describes, as an assistant would
// find them, then the others whose name holds it. Part of a name, which has an
// underscore, finds only names.
func search(inventory *policy.Inventory, text string, keep func(catalog.Entry) bool) (found []catalog.Entry) {
	text = strings.ToLower(text)
	kept := map[string]bool{}
	for _, e := range inventory.Entries {
		kept[e.Name] = keep(e)
	}
	if text != "" && !strings.Contains(text, "_") {
		found = inventory.Index().Find(text, pageSize, func(name string) bool { return kept[name] })
	}
	for _, e := range found {
		delete(kept, e.Name)
	}
	for _, e := range inventory.Entries {
		if kept[e.Name] && strings.Contains(e.Name, text) {
			found = append(found, e)
		}
	}
	return found
}

func (p *panel) catalogue(c *gin.Context) error {
	ctx, form := c.Request.Context(), ui.Queried(c)
	inventory, err := p.config.Gateway.Policy.Inventory(ctx)
	if err != nil {
		return err
	}
	reaches, err := p.filterReaches(ctx, form)
	if err != nil {
		return err
	}
	found := search(inventory, form.Text("q"), func(e catalog.Entry) bool {
		return form.Valid() && (form.Get("effect") == "" || form.Get("effect") == e.Effect.String()) &&
			!slices.ContainsFunc(reaches, func(r *policy.Reach) bool { return !r.Has(e.Name) })
	})
	start := 1 + slices.IndexFunc(found, func(e catalog.Entry) bool { return e.Name == form.Get("after") })
	list, next := paged(c, found[start:], func(e catalog.Entry) string { return e.Name })
	ui.Render(c, form.Status(), cataloguePage(form, list, len(found), next))
	return nil
}

// filterReaches returns the reaches of the role and the key that the form names.
func (p *panel) filterReaches(ctx context.Context, form *ui.Form) (reaches []*policy.Reach, _ error) {
	var role catalog.Role
	if role.UnmarshalText([]byte(form.Get("role"))) == nil {
		reach, err := p.config.Gateway.Policy.RoleReach(ctx, policy.Limits{Role: role, Write: true})
		if err != nil {
			return nil, err
		}
		reaches = append(reaches, reach)
	}
	if ui.VisitorOf(ctx).Level < ui.Administrator {
		form.Del("key")
	}
	k, err := p.namedKey(ctx, form)
	if k.ID == "" {
		return reaches, err
	}
	reach, err := p.config.Keys.Reach(ctx, k)
	if err != nil {
		form.Reject("key", err.Error())
	}
	return append(reaches, reach), nil
}

// namedKey returns the key in the form's field "key". If there is none it
// returns the zero Key, and rejects the field unless that is empty.
func (p *panel) namedKey(ctx context.Context, form *ui.Form) (keys.Key, error) {
	if form.Text("key") == "" {
		return keys.Key{}, nil
	}
	k, err := p.config.Keys.Find(ctx, form.Text("key"))
	if errors.Is(err, keys.ErrNotFound) {
		form.Reject("key", tr(ctx, "choose_key"))
		return keys.Key{}, nil
	}
	form.Set("key", k.ID)
	if refusal, ok := errors.AsType[keys.Refusal](err); ok {
		form.Reject("key", refusal.Error())
		err = nil
	}
	return k, err
}

// toolView is what a tool's page shows.
type toolView struct {
	catalog.Entry
	form   *ui.Form
	result string
	took   time.Duration
}

func (p *panel) entry(c *gin.Context) (catalog.Entry, error) {
	inventory, err := p.config.Gateway.Policy.Inventory(c.Request.Context())
	if err != nil {
		return catalog.Entry{}, err
	}
	e, ok := inventory.Entry(c.Param("name"))
	if !ok {
		return e, errNotFound
	}
	return e, nil
}

func (p *panel) tool(c *gin.Context) error {
	e, err := p.entry(c)
	if err == nil {
		ui.Render(c, http.StatusOK, toolPage(toolView{Entry: e, form: &ui.Form{Values: url.Values{"key": {c.Query("key")}}}}))
	}
	return err
}

// try runs a read as an assistant with that key would.
func (p *panel) try(c *gin.Context) error {
	ctx, form := c.Request.Context(), ui.Posted(c)
	e, err := p.entry(c)
	if err != nil {
		return err
	}
	if form.Text("key") == "" {
		form.Reject("key", tr(ctx, "choose_key"))
	}
	k, err := p.namedKey(ctx, form)
	if err != nil {
		return err
	}
	v := toolView{Entry: e, form: form}
	if args := readArguments(ctx, form, e.Params); form.Valid() {
		start := time.Now()
		result, err := p.read(c, k, gateway.Request{Tool: e.Name, Arguments: args})
		rejectKey(form, err)
		v.result, v.took = rowPerLine(result.JSON), time.Since(start)
	}
	ui.Render(c, form.Status(), toolPage(v))
	return nil
}

func (p *panel) read(c *gin.Context, k keys.Key, req gateway.Request) (gateway.Result, error) {
	ctx := c.Request.Context()
	session, err := p.config.Gateway.OpenKey(ctx, k.ID, ui.Caller(c))
	if err != nil {
		return gateway.Result{}, err
	}
	// The gateway then refuses a write, also one that only its arguments make so.
	session.ReadOnly, session.Actor = true, ui.VisitorOf(ctx).Actor
	return session.Run(ctx, req)
}

func argumentField(n *catalog.Node) string { return "arg_" + n.Name }

// readArguments reads one field per parameter, and leaves out the blank ones.
// The gateway converts text to each parameter's type.
func readArguments(ctx context.Context, form *ui.Form, params *catalog.Node) map[string]any {
	args := map[string]any{}
	for _, n := range params.Fields {
		switch text := form.Text(argumentField(n)); {
		case text == "":
		case n.Kind == catalog.Value:
			args[n.Name] = text
		case n.Kind == catalog.List && n.Item.Kind == catalog.Value && text[0] != '[':
			items := strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r == ';' })
			args[n.Name] = each(items, func(item string) any { return strings.TrimSpace(item) })
		case json.Valid([]byte(text)):
			wrapped, err := catalog.ParseArguments([]byte(`{"value":` + text + `}`))
			if err != nil {
				form.Reject(argumentField(n), err.Error())
			}
			args[n.Name] = wrapped["value"]
		default:
			form.Reject(argumentField(n), tr(ctx, "bad_json"))
		}
	}
	return args
}

func indented(data []byte) string {
	var text bytes.Buffer
	if json.Indent(&text, data, "", "  ") != nil {
		return string(data)
	}
	return text.String()
}

// rowPerLine lays out a result with a line for each member and each row. Full
// indentation would give every cell its own.
func rowPerLine(data []byte) string {
	var members []string
	decoder := json.NewDecoder(bytes.NewReader(data))
	_, _ = decoder.Token() // The opening brace.
	for decoder.More() {
		var value json.RawMessage
		name, err := decoder.Token()
		if err != nil || decoder.Decode(&value) != nil {
			return string(data)
		}
		var rows []json.RawMessage
		if json.Unmarshal(value, &rows) == nil && len(rows) > 0 && bytes.IndexAny(rows[0], "[{") == 0 {
			value = []byte("[\n    " + strings.Join(each(rows, func(r json.RawMessage) string { return string(r) }), ",\n    ") + "\n  ]")
		}
		members = append(members, fmt.Sprintf("  %q: %s", name, value))
	}
	if members == nil {
		return string(data)
	}
	return "{\n" + strings.Join(members, ",\n") + "\n}"
}
