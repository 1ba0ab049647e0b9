// Package rest calls Moodle's REST web services. The generated wrappers and
// Bedel's server share it.
//
// It needs only the standard library of Go 1.24, because the generator copies
// it into other modules.
package rest

import (
	"context"
	"fmt"
)

// A Caller runs one web service function. [*Client] is the usual one.
type Caller interface {
	Call(ctx context.Context, req Request) (Reply, error)
}

// CallerFunc makes a [Caller] of a function, for tests and middleware.
type CallerFunc func(ctx context.Context, req Request) (Reply, error)

// Call calls f.
func (f CallerFunc) Call(ctx context.Context, req Request) (Reply, error) { return f(ctx, req) }

// Request is one call of a function.
type Request struct {
	Function string
	// Args is nil, a struct of parameters, or a map[string]any of dynamic data:
	// nil, bool, int64, float64, string, []any and map[string]any.
	Args any
	// Write must be set if the call can change the site. A write is sent at most
	// once. A read is sent again if an idle connection turns out to be closed.
	Write    bool
	Settings Settings
}

// Settings choose how Moodle formats the text in a result.
type Settings struct {
	// Raw returns text as it is stored, for editing.
	Raw bool
	// Filter runs the site's text filters, which resolve multi-language markup.
	Filter bool
	// KeepFilePlaceholders leaves @@PLUGINFILE@@ in text, for editing.
	KeepFilePlaceholders bool
	// Lang is a language code. Moodle ignores one that is not installed.
	Lang string
}

// WithSettings returns a Caller that makes every call through c with s.
func WithSettings(c Caller, s Settings) Caller {
	return CallerFunc(func(ctx context.Context, req Request) (Reply, error) {
		req.Settings = s
		return c.Call(ctx, req)
	})
}

// Reply is a function's result.
type Reply struct {
	// JSON is one JSON value. To spare large results a second parse, the reply
	// to a read is only checked for balance: its decoder finds any other fault.
	JSON []byte
	// Stray reports that PHP printed something before the JSON.
	Stray bool
}

// Warning is Moodle's report of work that it skipped or refused.
type Warning struct {
	Item    string `json:"item,omitzero"`
	ItemID  int64  `json:"itemid,omitzero"`
	Code    string `json:"warningcode"`
	Message string `json:"message"`
}

// String returns the message, followed by the code and the item.
func (w Warning) String() string {
	about := w.Code
	if w.Item != "" {
		about += ", " + w.Item
	}
	if w.ItemID != 0 {
		about += fmt.Sprintf(", id %d", w.ItemID)
	}
	return w.Message + " (" + about + ")"
}

// Invoke makes a call and stores its result in the value that result points
// to, as [Unmarshal] does. A nil result discards it.
func Invoke(ctx context.Context, c Caller, req Request, result any) error {
	reply, err := c.Call(ctx, req)
	if err != nil || result == nil {
		return err
	}
	if err := Unmarshal(reply.JSON, result); err != nil {
		return req.failed(fmt.Errorf("the result does not fit its wrapper, which may be for another version of Moodle: %w", err), true)
	}
	return nil
}

// failed names the function in err and, for a write that may have run, says so.
func (r Request) failed(err error, mayHaveRun bool) error {
	if r.Write && mayHaveRun {
		return fmt.Errorf("%s: %w; %w", r.Function, err, ErrOutcomeUnknown)
	}
	return fmt.Errorf("%s: %w", r.Function, err)
}
