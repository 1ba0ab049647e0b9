package model_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/bedel-mcp/bedel/server/chat/model"
	"github.com/bedel-mcp/bedel/server/chat/model/anthropic"
	"github.com/bedel-mcp/bedel/server/chat/model/modeltest"
	"github.com/bedel-mcp/bedel/server/chat/model/openai"
	"github.com/google/go-cmp/cmp"
)

var providers = map[string]func(url, key string) model.Provider{
	"anthropic": func(url, key string) model.Provider {
		return anthropic.New(model.Endpoint{URL: url, Model: "m", Key: key})
	},
	"openai": func(url, key string) model.Provider {
		return openai.New(model.Endpoint{URL: url + "/v1", Model: "m", Key: key})
	},
	"compatible": func(url, key string) model.Provider {
		return openai.NewCompatible(model.Endpoint{URL: url + "/v1", Model: "m", Key: key})
	},
	"azure": func(url, key string) model.Provider {
		return openai.NewAzure(model.Endpoint{URL: url, Model: "gpt-4.1", Key: key})
	},
}

func question() model.Request {
	return model.Request{System: "Be brief.", MaxTokens: 50, Messages: []model.Message{{Text: "Hello"}},
		Tools: []model.Tool{{Name: "look", Description: "Looks.", Schema: []byte(`{"type":"object","properties":{}}`)}}}
}

func ignore(model.Reply) {}

func TestARoundTrip(t *testing.T) {
	marks := map[string][]string{
		"anthropic":  {`/v1/messages`, `"cache_control":{"type":"ephemeral"}`, `"media_type":"image/png"`},
		"openai":     {`"max_completion_tokens":50`, `data:image/png;base64,`},
		"compatible": {`"max_tokens":50`},
		"azure":      {`/openai/deployments/gpt-4.1/chat/completions?api-version=2024-10-21`, `"max_completion_tokens":50`},
	}
	for name, connect := range providers {
		t.Run(name, func(t *testing.T) {
			s := modeltest.Start(t)
			elsewhere := modeltest.Start(t)
			t.Setenv("ANTHROPIC_BASE_URL", elsewhere.URL)
			t.Setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Extra: 1")
			calls := []model.Call{{ID: "a", Name: "look", Arguments: `{"at":"ñandú"}`}, {ID: "b", Name: "look", Arguments: `{"at":`}}
			s.Script(modeltest.Reply{Text: "Let me look.", Calls: calls}, modeltest.Reply{Text: "Seen", Truncated: true})
			p, req := connect(s.URL, modeltest.Key), question()
			texts := map[string]bool{}
			got, err := p.Stream(t.Context(), req, func(r model.Reply) { texts[r.Text] = true })
			if diff := cmp.Diff(model.Reply{Text: "Let me look.", Calls: calls, Usage: modeltest.Usage}, got); diff != "" || err != nil || len(texts) < 3 {
				t.Fatal(diff, err, texts)
			}
			answered := calls[0]
			answered.Result, answered.Images = "{}", []model.Image{{MIMEType: "image/png", Data: []byte("png")}}
			req.Messages = append(req.Messages, model.Message{FromModel: true, Text: " ", Calls: []model.Call{answered}})
			if got, err = p.Stream(t.Context(), req, ignore); err != nil || !got.Truncated {
				t.Fatal(got, err)
			}
			last := s.Last()
			for _, mark := range marks[name] {
				if !strings.Contains(last.URL+last.Body, mark) {
					t.Errorf("%s is not in %s %s", mark, last.URL, last.Body)
				}
			}
			if name == "anthropic" && strings.Count(last.Body, "cache_control") != 2 || last.Header.Get("X-Extra") != "" {
				t.Errorf("sent %v %s", last.Header, last.Body)
			}
		})
	}
}

func TestFailuresAreNamedAndNeverRetried(t *testing.T) {
	for name, connect := range providers {
		for _, test := range []struct {
			reply modeltest.Reply
			want  model.Cause
		}{
			{modeltest.Reply{Status: 429, Type: "rate_limit_error"}, model.RateLimited},
			{modeltest.Reply{Status: 429, Type: "insufficient_quota"}, model.NoQuota},
			{modeltest.Reply{Status: 529, Type: "overloaded_error"}, model.Overloaded},
			{modeltest.Reply{Status: 400, Type: "invalid_request_error", Message: "prompt is too long: 9 > 8"}, model.TooLong},
			{modeltest.Reply{Status: 400, Type: "invalid_request_error", Message: "This model's maximum context length is 8"}, model.TooLong},
			{modeltest.Reply{Status: 404, Type: "not_found_error", Message: "no such model for " + modeltest.Key}, model.Rejected},
			{modeltest.Reply{Status: 307}, model.Unreachable},
			{modeltest.Reply{Text: "Half of an", Type: "overloaded_error", Message: "Overloaded"}, model.Overloaded},
			{modeltest.Reply{Text: "Half of an", Cut: true}, model.Cut},
		} {
			s := modeltest.Start(t)
			s.Script(test.reply)
			got, err := connect(s.URL, modeltest.Key).Stream(t.Context(), question(), ignore)
			failure, _ := errors.AsType[*model.Failure](err)
			if failure == nil || failure.Cause != test.want || strings.Contains(err.Error(), modeltest.Key) || len(s.Requests()) != 1 {
				t.Errorf("%s %+v: got %v after %d requests", name, test.reply, err, len(s.Requests()))
			}
			begun := test.reply.Text != ""
			if u := got.Usage; got.Text != test.reply.Text || u.Estimated != begun || (u.Input > 0) != begun || u.Output != model.Estimate(len(got.Text)) {
				t.Errorf("%s %+v: got %+v", name, test.reply, got)
			}
		}
		if _, err := connect(modeltest.Start(t).URL, "wrong").Stream(t.Context(), question(), ignore); fmt.Sprint(err) != string(model.Unauthorised) {
			t.Errorf("%s with a wrong key: %v", name, err)
		}
		page := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>Sign in") }))
		if _, err := connect(page.URL, "k").Stream(t.Context(), question(), ignore); !strings.HasPrefix(fmt.Sprint(err), string(model.Unreachable)) {
			t.Errorf("%s at a web page: %v", name, err)
		}
		page.Close()
	}
}

func TestReasoningGoesBackOnlyAfterTheSameHistory(t *testing.T) {
	s := modeltest.Start(t)
	s.Script(modeltest.Reply{Thinking: "I should look.", Calls: []model.Call{{Name: "look", Arguments: "{}"}}}, modeltest.Reply{Text: "1"}, modeltest.Reply{Text: "2"})
	p, req := providers["anthropic"](s.URL, modeltest.Key), question()
	first, err := p.Stream(t.Context(), req, ignore)
	if err != nil || first.Text != "" {
		t.Fatal(first, err)
	}
	first.Calls[0].Result = "{}"
	req.Messages = append(req.Messages, model.Message{FromModel: true, Calls: first.Calls, Memo: first.Memo})
	for _, want := range []bool{true, false} {
		if _, err := p.Stream(t.Context(), req, ignore); err != nil || strings.Contains(s.Last().Body, "I should look.") != want {
			t.Errorf("want reasoning = %v: %v %s", want, err, s.Last().Body)
		}
		req.Messages[0].Text = "Changed"
	}
}

func TestAServerThatNumbersNoCallsAndReportsNoUsage(t *testing.T) {
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		for _, id := range []string{"a", "b"} {
			fmt.Fprintf(w, `data: {"choices":[{"delta":{"tool_calls":[{"id":%q,"function":{"name":"look","arguments":"{}"}}]}}]}`+"\n\n", id)
		}
		fmt.Fprint(w, `data: {"choices":[{"delta":{},"finish_reason":"stop"}]}`+"\n\ndata: [DONE]\n\n")
	}))
	defer s.Close()
	got, err := providers["compatible"](s.URL, "").Stream(t.Context(), question(), ignore)
	want := model.Reply{Calls: []model.Call{{ID: "a", Name: "look", Arguments: "{}"}, {ID: "b", Name: "look", Arguments: "{}"}},
		Usage: model.Usage{Input: model.Estimate(question().Size()), Output: 3, Estimated: true}}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Error(diff, err)
	}
}
