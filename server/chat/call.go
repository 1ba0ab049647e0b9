package chat

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/bedel-mcp/bedel/gen/rest"
	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/chat/model"
	"github.com/bedel-mcp/bedel/server/gateway"
	"github.com/bedel-mcp/bedel/server/secret"
	"github.com/bedel-mcp/bedel/server/toolset"
)

// call gives an open call its result, or returns errWaiting with the call pending.
//
// A preview's token never leaves this function. An approved call is previewed
// again, and runs with the new token only if the preview is the one that was shown.
// So an approval outlasts any token, and never covers anything else.
func (r *run) call(ctx context.Context, c *Call) error {
	s, err := r.session(ctx, r.person)
	if err != nil {
		return err
	}
	if !slices.Contains(toolset.Names(s), c.Name) {
		return r.conclude(ctx, c, gateway.Result{}, toolset.Unlisted(s, c.Name))
	}
	call := toolset.Call{Name: c.Name, Arguments: json.RawMessage(c.Arguments)}
	preview, err := call.Preview(ctx, s)
	if err != nil {
		return r.conclude(ctx, c, gateway.Result{}, err)
	}
	if preview.Effect != catalog.Read || preview.Destructive {
		defer s.Withdraw(context.WithoutCancel(ctx), preview.Token)
		if err := r.authorise(ctx, c, approvalOf(s, preview)); err != nil {
			return err
		}
		call.Confirm = preview.Token
	}
	result, err := call.Do(ctx, s)
	if result.Preview != nil {
		s.Withdraw(ctx, result.Preview.Token)
		err = errors.New("nothing was run, because the call has just come to need approval: make it again")
	}
	return r.conclude(ctx, c, result, err)
}

// authorise returns nil once the call is stored as being sent.
func (r *run) authorise(ctx context.Context, c *Call, a *Approval) (err error) {
	if c.Status == Approved {
		a.Renewed = a.Digest != c.Approval.Digest
	} else if a.Standing, err = r.permitted(ctx, r.person.ID, a); err != nil {
		return err
	}
	granted := a.Standing || c.Status == Approved && !a.Renewed
	if c.Approval = a; !granted {
		c.Status = Pending
		return errWaiting
	}
	c.Status = Sending
	if err := r.commit(ctx, nil); err != nil {
		return err
	}
	if ctx.Err() != nil {
		c.Status = Approved
	}
	return ctx.Err()
}

// maxImages bounds the bytes of the pictures that one turn stores and sends.
const maxImages = 8 << 20

func (r *run) conclude(ctx context.Context, c *Call, result gateway.Result, err error) error {
	switch {
	case err != nil && ctx.Err() != nil && c.Status != Sending:
		return ctx.Err()
	case errors.Is(err, rest.ErrOutcomeUnknown):
		c.end(Unknown, err.Error())
	case err != nil:
		c.end(Failed, cmp.Or(err.Error(), "The call failed."))
	case result.Failed:
		c.end(Failed, string(result.JSON))
	default:
		c.end(Ran, string(result.JSON))
		for _, image := range result.Images {
			if r.turn.imageBytes()+len(image.Data) > maxImages {
				c.Result += "\nAn image was left out, because this message already has too many."
				break
			}
			c.Images = append(c.Images, model.Image(image))
		}
	}
	return r.commit(ctx, nil)
}

func (t *Turn) imageBytes() (n int) {
	for _, step := range t.Steps {
		for _, c := range step.Calls {
			for _, image := range c.Images {
				n += len(image.Data)
			}
		}
	}
	return n
}

func approvalOf(s *gateway.Session, p *gateway.Preview) *Approval {
	var arguments strings.Builder
	encoder := json.NewEncoder(&arguments)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	for _, item := range p.Arguments {
		_ = encoder.Encode(item) // Dynamic data always encodes.
	}
	// Checks may note things in any order.
	lines := slices.Sorted(slices.Values(p.Lines))
	return &Approval{
		ID: newID(), Tool: p.Tool, Action: p.Action, Effect: p.Effect, Risky: p.Risky, Lines: p.Lines, Rows: p.Rows,
		Arguments: strings.TrimSpace(arguments.String()), Username: s.Token.Username,
		Digest: secret.Digest(strings.Join(append(lines, s.Key.ID, p.Effect.String(), p.Digest), "\n")),
	}
}
