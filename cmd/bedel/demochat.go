package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/bedel-mcp/bedel/server"
	"github.com/bedel-mcp/bedel/server/chat"
	"github.com/spf13/pflag"
)

// modelFlags give the demo's chat a model. No model is simulated.
type modelFlags struct {
	ai  chat.AI
	key string
}

func (f *modelFlags) add(flags *pflag.FlagSet) {
	flags.StringVar(&f.ai.Provider, "ai-provider", "", "`name` of the chat's provider: "+strings.Join(chat.Providers, ", "))
	flags.StringVar(&f.ai.Model, "ai-model", "", "`name` of the chat's model")
	flags.StringVar(&f.ai.URL, "ai-url", "", "`address` of the provider, for azure and compatible")
	flags.StringVar(&f.key, "ai-key", "", "the provider's `key`; BEDEL_AI_KEY keeps it out of the process list")
}

// apply makes the key with that id the chat's identity, and says how the chat stands.
func (f *modelFlags) apply(ctx context.Context, s *server.Server, keyID string) (string, error) {
	if err := s.Chat.SetIdentity(ctx, chat.Identity{KeyID: keyID}); err != nil {
		return "", err
	}
	if f.ai == (chat.AI{}) {
		return "The panel's chat needs a real model. Set one under Organisation > AI, or start with, for example:\n" +
			"  bedel demo --ai-provider compatible --ai-url http://127.0.0.1:11434/v1 --ai-model MODEL\n" +
			"  BEDEL_AI_KEY=KEY bedel demo --ai-provider anthropic --ai-model MODEL", nil
	}
	f.ai.Enabled = true
	if err := s.Chat.SetAI(ctx, f.ai, f.key); err != nil {
		return "", fmt.Errorf("the --ai flags: %w", err)
	}
	ai, err := s.Chat.AI(ctx)
	return fmt.Sprintf("The panel's chat uses %s at %s.", ai.Model, ai.URL), err
}
