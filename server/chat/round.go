package chat

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/chat/model"
	"github.com/bedel-mcp/bedel/server/toolset"
)

// work takes a turn on from wherever it stands. nil means that it is answered.
func (r *run) work(ctx context.Context) error {
	earlier, err := r.turns(ctx, r.Store, historyTurns, `conversation_id = ? AND number < ?`, r.turn.Conversation, r.turn.Number)
	if err != nil {
		return err
	}
	slices.Reverse(earlier)
	for {
		for c := r.turn.open(); c != nil; c = r.turn.open() {
			if err := r.call(ctx, c); err != nil {
				return err
			}
		}
		if r.turn.Usage.Output >= MaxOutput {
			return &Notice{Kind: OverOutput}
		}
		switch reply, err := r.ask(ctx, earlier); {
		case err != nil:
			return err
		case reply.Truncated && r.turn.Usage.Output >= MaxOutput:
			return &Notice{Kind: OverOutput}
		case reply.Truncated:
			return &Notice{Kind: NoRoom}
		case len(reply.Calls) == 0 && strings.TrimSpace(reply.Text) == "":
			return &Notice{Kind: Silent}
		case len(reply.Calls) == 0:
			return nil
		case len(r.turn.Steps) > MaxRounds:
			return &Notice{Kind: OverRounds}
		}
	}
}

// ask reserves the most that the next request can cost, sends it, and stores and
// pays for whatever comes back.
func (r *run) ask(ctx context.Context, earlier []*Turn) (reply model.Reply, err error) {
	s, err := r.session(ctx, r.person)
	if err != nil {
		return reply, err
	}
	provider, err := r.provider(ctx)
	if err != nil {
		return reply, err
	}
	plan, err := r.Ledger.Plan(ctx)
	if err != nil {
		return reply, err
	}
	req, trimmed := request(s, earlier, r.turn)
	err = r.Store.Transact(ctx, func(tx *sql.Tx) error {
		// The beat proves that the run is still this server's to reserve for.
		if err := r.beat(ctx, tx, r.draft.Load()); err != nil {
			return err
		}
		return r.Ledger.Reserve(ctx, tx, plan, r.account, plan.Rates.Most(req))
	})
	if err != nil {
		return reply, err
	}
	begun := draft{Account: r.account, Rates: plan.Rates, Step: len(r.turn.Steps)}
	reply, failure := r.stream(ctx, provider, req, begun)
	if f := NoticeOf(failure); f != nil && ctx.Err() == nil {
		r.Logger.WarnContext(ctx, "the chat's model gave no whole reply", "cause", f.Kind, "detail", f.Detail)
	}
	begun.Usage, r.turn.Trimmed = reply.Usage, r.turn.Trimmed || trimmed
	return reply, cmp.Or(r.commit(ctx, func(ctx context.Context, tx *sql.Tx) error {
		return r.pay(ctx, tx, plan, &begun, r.turn, stepOf(reply, req))
	}), failure)
}

// stallTime allows a small server of one's own to read a long conversation.
const stallTime = 5 * time.Minute

// overrun is how far an estimate may pass the output limit before the stream is
// cut, for a server that ignores the limit.
const overrun = 2

func (r *run) stream(ctx context.Context, provider model.Provider, req model.Request, begun draft) (model.Reply, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(stallTime, func() { cancel(&Notice{Kind: Stalled}) })
	defer stall.Stop()
	reply, err := provider.Stream(ctx, req, func(reply model.Reply) {
		stall.Reset(stallTime)
		d := begun
		d.Text, d.Usage = reply.Text, reply.Usage
		if was := r.draft.Swap(&d); was.Usage == (model.Usage{}) && d.Usage != was.Usage {
			select {
			case r.nudge <- struct{}{}: // From now on a crash has something to pay for.
			default:
			}
		}
		if reply.Usage.Estimated && reply.Usage.Output > overrun*req.MaxTokens {
			cancel(&Notice{Kind: OverOutput})
		}
	})
	if err != nil {
		err = cmp.Or(context.Cause(ctx), err)
	}
	return reply, err
}

// These are what every provider accepts back.
var (
	validID   = regexp.MustCompile(`^[\w-]{1,40}$`)
	validName = regexp.MustCompile(`^[\w-]{1,64}$`)
)

// stepOf makes a reply fit to be stored and sent back, whatever the model wrote.
func stepOf(reply model.Reply, req model.Request) Step {
	step := Step{Text: reply.Text, Memo: reply.Memo}
	taken := map[string]bool{}
	for _, m := range req.Messages {
		for _, c := range m.Calls {
			taken[c.ID] = true
		}
	}
	for i, made := range reply.Calls[:min(len(reply.Calls), MaxCalls)] {
		c := Call{Call: model.Call{ID: made.ID, Name: made.Name, Arguments: "{}"}, Status: Queued}
		if !validID.MatchString(c.ID) || taken[c.ID] {
			c.ID = newID()[:9] // Mistral's models take no other length.
		}
		taken[c.ID] = true
		if !validName.MatchString(c.Name) {
			c.Name = "invalid_name"
		}
		c.Function = c.Name
		if err := c.setArguments(made.Arguments); err != nil && !reply.Truncated {
			c.end(Failed, fmt.Sprintf("%v. Nothing was run: make the call again with one JSON object.", err))
		}
		if i == MaxCalls-1 && len(reply.Calls) > MaxCalls {
			c.end(Skipped, fmt.Sprintf("This call and the %d after it were not run: make at most %d at once, or use each.", len(reply.Calls)-MaxCalls, MaxCalls))
		}
		step.Calls = append(step.Calls, c)
	}
	return step
}

// setArguments discards any confirm, in any spelling: only a member confirms.
func (c *Call) setArguments(written string) error {
	args, err := catalog.ParseArguments([]byte(written))
	if err != nil {
		return err
	}
	maps.DeleteFunc(args, func(name string, _ any) bool {
		return notLetter.ReplaceAllString(strings.ToLower(name), "") == "confirm"
	})
	if name, _ := args["name"].(string); c.Name == toolset.Run && name != "" {
		c.Function = titleOf(name)
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(args); err != nil {
		return err
	}
	c.Arguments = strings.TrimSpace(text.String())
	return nil
}

var notLetter = regexp.MustCompile(`[^a-z]`)
