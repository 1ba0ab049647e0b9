package main

import (
	"bytes"
	"context"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"github.com/bedel-mcp/bedel/server/shape/shapetest"
)

var client = &http.Client{}

type args = map[string]any

// trial is one run of a call or task, on one side.
type trial struct {
	// took is the time to each reply's last byte, added up.
	took time.Duration
	// texts are what a model would be given.
	texts [][]byte
}

func (t *trial) send(ctx context.Context, method, address string, header http.Header, body string) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, method, address, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header = header
	start := time.Now()
	resp, err := client.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	t.took += time.Since(start)
	if err == nil && resp.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %.300s", resp.Status, data)
	}
	return data, err
}

// passThrough calls Moodle's REST server directly.
type passThrough struct{ url, token string }

func (p passThrough) call(ctx context.Context, t *trial, function string, arguments args) (result any, err error) {
	form := url.Values{"wstoken": {p.token}, "wsfunction": {function}, "moodlewsrestformat": {"json"}}
	for name, value := range arguments {
		addField(form, name, value)
	}
	data, err := t.send(ctx, http.MethodPost, p.url+"/webservice/rest/server.php",
		http.Header{"Content-Type": {"application/x-www-form-urlencoded"}}, form.Encode())
	if err != nil {
		return nil, err
	}
	if bytes.HasPrefix(data, []byte(`{"exception"`)) {
		return nil, fmt.Errorf("%s: %s", function, data)
	}
	t.texts = append(t.texts, data)
	return result, json.Unmarshal(data, &result)
}

// addField is the bench's own, so that the two sides share no code.
func addField(form url.Values, name string, value any) {
	switch value := value.(type) {
	case args:
		for key, inner := range value {
			addField(form, name+"["+key+"]", inner)
		}
	case []any:
		for i, inner := range value {
			addField(form, fmt.Sprintf("%s[%d]", name, i), inner)
		}
	default:
		form.Set(name, fmt.Sprint(value))
	}
}

// mcpClient calls Bedel's /mcp.
type mcpClient struct{ url, key string }

const protocolVersion = "2025-11-25"

func (m mcpClient) rpc(ctx context.Context, t *trial, method string, params args, result any) error {
	body, err := json.Marshal(args{"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
	if err != nil {
		return err
	}
	data, err := t.send(ctx, http.MethodPost, m.url, http.Header{
		"Authorization": {"Bearer " + m.key}, "Content-Type": {"application/json"},
		"Accept": {"application/json, text/event-stream"}, "Mcp-Protocol-Version": {protocolVersion},
	}, string(body))
	if err != nil {
		return err
	}
	reply := struct{ Result, Error any }{Result: result}
	if err := json.Unmarshal(data, &reply); err != nil || reply.Error == nil {
		return err
	}
	return fmt.Errorf("%s: %v", method, reply.Error)
}

// toolList returns what a model is given before its first call.
func (m mcpClient) toolList(ctx context.Context) ([]byte, error) {
	var seen struct {
		Instructions string          `json:"instructions"`
		Tools        json.RawMessage `json:"tools"`
	}
	hello := args{"protocolVersion": protocolVersion, "capabilities": args{}, "clientInfo": args{"name": "bench", "version": "1"}}
	if err := m.rpc(ctx, &trial{}, "initialize", hello, &seen); err != nil {
		return nil, err
	}
	if err := m.rpc(ctx, &trial{}, "tools/list", args{}, &seen); err != nil {
		return nil, err
	}
	return json.Marshal(seen)
}

// call returns all the pages of a tool's result as one document, with its tables
// as lists of objects.
func (m mcpClient) call(ctx context.Context, t *trial, tool string, arguments args) (any, error) {
	var pages [][]byte
	for {
		var result struct {
			Content [1]struct{ Text string }
			IsError bool
		}
		if err := m.rpc(ctx, t, "tools/call", args{"name": tool, "arguments": arguments}, &result); err != nil {
			return nil, err
		}
		text := []byte(result.Content[0].Text)
		var page struct{ Cursor string }
		if result.IsError || json.Unmarshal(text, &page) != nil {
			return nil, fmt.Errorf("%s: %.500s", tool, text)
		}
		if pages = append(pages, text); page.Cursor == "" {
			break
		}
		arguments = maps.Clone(arguments)
		arguments["cursor"] = page.Cursor
	}
	t.texts = append(t.texts, pages...)
	doc, err := shapetest.Join(pages)
	return expand(doc), err
}

func expand(v any) any {
	switch v := v.(type) {
	case map[string]any:
		if v["rows"] != nil {
			return expand(shapetest.Records(v))
		}
		for name, inner := range v {
			v[name] = expand(inner)
		}
	case []map[string]any:
		list := make([]any, len(v))
		for i, inner := range v {
			list[i] = expand(inner)
		}
		return list
	case []any:
		for i, inner := range v {
			v[i] = expand(inner)
		}
	}
	return v
}

var downloadLink = regexp.MustCompile(`http://[^"\s]+/files/[^"\s]+`)

// download returns the rows of the spreadsheet that the trial's last result
// links to. The person fetches it, so it takes time and no tokens.
func (t *trial) download(ctx context.Context) (any, error) {
	link := downloadLink.Find(t.texts[len(t.texts)-1])
	data, err := t.send(ctx, http.MethodGet, string(link), http.Header{}, "")
	if err != nil {
		return nil, err
	}
	records, err := csv.NewReader(bytes.NewReader(bytes.TrimPrefix(data, []byte("\uFEFF")))).ReadAll()
	var rows []any
	for _, record := range records[min(1, len(records)):] {
		row := args{}
		for i, cell := range record {
			row[records[0][i]] = cell
		}
		rows = append(rows, row)
	}
	return rows, err
}
