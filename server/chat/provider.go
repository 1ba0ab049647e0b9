package chat

import (
	"cmp"
	"context"
	"fmt"
	"net/netip"
	"net/url"
	"strings"
	"unicode"

	"github.com/bedel-mcp/bedel/server/chat/model"
	"github.com/bedel-mcp/bedel/server/chat/model/anthropic"
	"github.com/bedel-mcp/bedel/server/chat/model/openai"
	"github.com/bedel-mcp/bedel/server/history"
)

// The providers.
const (
	Anthropic  = "anthropic"
	OpenAI     = "openai"
	Azure      = "azure"
	Compatible = "compatible"
)

// Providers lists the providers.
var Providers = []string{Anthropic, OpenAI, Azure, Compatible}

var providers = map[string]struct {
	connect func(model.Endpoint) model.Provider
	// home is the address of a provider that has only one.
	home string
}{
	Anthropic:  {anthropic.New, "https://api.anthropic.com"},
	OpenAI:     {openai.New, "https://api.openai.com/v1"},
	Azure:      {openai.NewAzure, ""},
	Compatible: {openai.NewCompatible, ""},
}

// AI is the model that the chat uses. The zero AI sends nothing anywhere.
type AI struct {
	Enabled  bool
	Provider string
	URL      string
	Model    string
	// HasKey is set by [Engine.AI]. The key itself is never given out.
	HasKey bool `json:"-"`
}

type storedAI struct {
	AI
	Key string
}

const aiName = "chat model"

func (e *Engine) storedAI(ctx context.Context) (s storedAI, err error) {
	_, err = e.Store.Get(ctx, aiName, &s)
	s.HasKey = s.Key != ""
	return s, err
}

// AI returns the setting.
func (e *Engine) AI(ctx context.Context) (AI, error) {
	s, err := e.storedAI(ctx)
	return s.AI, err
}

func (e *Engine) provider(ctx context.Context) (model.Provider, error) {
	s, err := e.storedAI(ctx)
	if err != nil {
		return nil, err
	}
	if !s.Enabled {
		return nil, &Notice{Kind: Disabled}
	}
	return providers[s.Provider].connect(model.Endpoint{URL: s.URL, Model: s.Model, Key: s.Key}), nil
}

// SettingError is a fault in one field of a setting.
type SettingError struct {
	Field string
	// Code names the fault for translation.
	Code string
	text string
}

func (e *SettingError) Error() string { return e.text }

var (
	errProvider = &SettingError{"provider", "provider", "choose a provider: " + strings.Join(Providers, ", ")}
	errURL      = &SettingError{"url", "url", "give the provider's address, such as http://127.0.0.1:11434/v1, without a password or a query"}
	errPlainURL = &SettingError{"url", "plain_url", "this provider's address must start with https://"}
	errModel    = &SettingError{"model", "model", "name the model"}
	errKey      = &SettingError{"key", "key", "give the provider's key; a stored one is never sent to another address"}
	errKeyText  = &SettingError{"key", "key_text", "the key holds spaces or other characters that no key has"}
)

// SetAI replaces the setting, or returns a [*SettingError]. An empty key keeps the
// stored one only while the provider and its address stay the same. No provider,
// with Enabled off, forgets all of it.
func (e *Engine) SetAI(ctx context.Context, ai AI, key string) error {
	was, err := e.storedAI(ctx)
	if err != nil {
		return err
	}
	var s storedAI
	if ai.Enabled || ai.Provider != "" {
		if s, err = was.changed(ai, strings.TrimSpace(key)); err != nil {
			return err
		}
	}
	if err := e.Store.Put(ctx, aiName, s); err != nil {
		return err
	}
	return history.Record(ctx, e.Store, "chat_model_set", "", fmt.Sprintf("enabled=%t %s %s %s", s.Enabled, s.Provider, s.URL, s.Model))
}

func (was storedAI) changed(ai AI, key string) (s storedAI, err error) {
	ai.Provider, ai.Model = strings.ToLower(strings.TrimSpace(ai.Provider)), strings.TrimSpace(ai.Model)
	p, ok := providers[ai.Provider]
	if !ok {
		return s, errProvider
	}
	if ai.URL, err = baseURL(ai.Provider, cmp.Or(strings.TrimSpace(ai.URL), p.home)); err != nil {
		return s, err
	}
	if key == "" && ai.Provider == was.Provider && ai.URL == was.URL {
		key = was.Key
	}
	switch {
	case ai.Model == "":
		return s, errModel
	case key == "" && ai.Provider != Compatible:
		return s, errKey
	case strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r >= unicode.MaxASCII }):
		return s, errKeyText
	}
	return storedAI{ai, key}, nil
}

// baseURL takes an address as providers' guides give it, with or without the
// method's own path.
func baseURL(provider, typed string) (string, error) {
	u, err := url.Parse(typed)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil || u.RawQuery != "" && provider != Azure {
		return "", errURL
	}
	// A school's own server often has no certificate. The others always do.
	addr, _ := netip.ParseAddr(u.Hostname())
	if u.Scheme == "http" && provider != Compatible && !addr.IsLoopback() && u.Hostname() != "localhost" {
		return "", errPlainURL
	}
	base := url.URL{Scheme: u.Scheme, Host: strings.ToLower(u.Host)}
	switch path := strings.TrimRight(u.Path, "/"); provider {
	case Anthropic:
		base.Path = strings.TrimSuffix(strings.TrimSuffix(path, "/messages"), "/v1")
	case Azure:
		base.Path, _, _ = strings.Cut(path+"/", "/openai/")
		if version := u.Query().Get("api-version"); version != "" {
			base.RawQuery = url.Values{"api-version": {version}}.Encode()
		}
	default:
		base.Path = cmp.Or(strings.TrimSuffix(path, "/chat/completions"), "/v1")
	}
	base.Path = strings.TrimRight(base.Path, "/")
	return base.String(), nil
}
