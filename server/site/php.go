package site

import (
	"context"
	"embed"
	"encoding/json"
	"errors"
	"strings"

	"github.com/bedel-mcp/bedel/generator/introspect"
)

//go:embed php
var scripts embed.FS

// phpAdmin is the [Admin] of a real site.
type phpAdmin struct{ *introspect.PHP }

func (p *phpAdmin) facts(ctx context.Context) (facts, error) {
	var f facts
	err := p.RunDuringUpgrade(ctx, script("facts"), map[string][]string{"settings": statusSettings}, &f)
	return f, err
}

// keyRequest is the input of keys.php.
type keyRequest struct {
	Action    string `json:"action"`
	UserID    int64  `json:"userid"`
	ServiceID int64  `json:"serviceid"`
	Name      string `json:"name"`
	TokenID   int64  `json:"tokenid"`
	Secret    string `json:"secret"`
}

func (p *phpAdmin) keys(ctx context.Context, req keyRequest, output any) error {
	return runScript(ctx, p.Run, req, output, "keys")
}

func (p *phpAdmin) MintToken(ctx context.Context, userID, serviceID int64, name string) (Token, error) {
	var t Token
	err := p.keys(ctx, keyRequest{Action: "mint", UserID: userID, ServiceID: serviceID, Name: name}, &t)
	return t, err
}

func (p *phpAdmin) GrantREST(ctx context.Context, userID int64) error {
	return p.keys(ctx, keyRequest{Action: "grant", UserID: userID}, nil)
}

func (p *phpAdmin) DeleteToken(ctx context.Context, t Token) error {
	return p.keys(ctx, keyRequest{Action: "delete", TokenID: t.ID, Secret: t.Secret}, nil)
}

// runScript runs scripts that end in bedel::run, and turns a refusal into an error.
func runScript(ctx context.Context, run func(context.Context, string, any, any) error, input, output any, names ...string) error {
	return runText(ctx, run, script(append([]string{"common"}, names...)...), input, output)
}

// RunScript runs another package's script as set-up's own are run: after
// common.php and services.php, and answering as bedel::run does. One that only
// plans, with apply unset, also runs while an upgrade is due.
func (s *Site) RunScript(ctx context.Context, text string, apply bool, input, output any) error {
	if s.php == nil {
		return ErrNoPHP
	}
	run := s.php.RunDuringUpgrade
	if apply {
		run = s.php.Run
	}
	return runText(ctx, run, script("common", "services")+strings.TrimPrefix(text, "<?php"), input, output)
}

func runText(ctx context.Context, run func(context.Context, string, any, any) error, text string, input, output any) error {
	var answer struct {
		Refusal string          `json:"refusal"`
		Result  json.RawMessage `json:"result"`
	}
	switch err := run(ctx, text, input, &answer); {
	case err != nil:
		return err
	case answer.Refusal != "":
		return errors.New(answer.Refusal)
	case output == nil:
		return nil
	}
	return json.Unmarshal(answer.Result, output)
}

// script joins embedded files into one script.
func script(names ...string) string {
	const tag = "<?php"
	text := tag
	for _, name := range names {
		part, err := scripts.ReadFile("php/" + name + ".php")
		if err != nil {
			panic(err) // The names are constants of this package.
		}
		text += strings.TrimPrefix(string(part), tag)
	}
	return text
}
