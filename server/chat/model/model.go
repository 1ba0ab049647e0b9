// Package model is what the chat needs of a language model, whoever serves it.
package model

import (
	"context"
	"encoding/json"
)

// Provider is one model behind one address.
type Provider interface {
	// Stream sends the request once, and gives progress the reply so far whenever
	// it grows. With an error, which is a [*Failure], the reply has the text and
	// the usage up to then, and no calls.
	Stream(ctx context.Context, req Request, progress func(Reply)) (Reply, error)
}

// Endpoint says where a [Provider] sends its requests.
type Endpoint struct {
	URL, Model string
	// Key is empty for a server that needs none.
	Key string
}

// Request is one round of a conversation.
// Its last message is the person's, or has calls.
type Request struct {
	System    string
	Tools     []Tool
	Messages  []Message
	MaxTokens int64
}

// Tool is a tool that the model may call.
type Tool struct {
	Name, Description string
	Schema            json.RawMessage
}

// Message is the person's text, or the model's text and calls. A call holds its
// own result, so no history can part them.
type Message struct {
	FromModel bool
	Text      string
	Calls     []Call
	// Memo is [Reply.Memo].
	Memo string
}

// Call is one use of a tool.
type Call struct {
	ID, Name string
	// Arguments are what the model wrote. In a [Request] they are a JSON object.
	Arguments string
	Result    string
	Failed    bool    `json:",omitzero"`
	Images    []Image `json:",omitzero"`
}

// Image is a picture in a result.
type Image struct {
	MIMEType string
	Data     []byte
}

// Reply is the model's answer to a [Request].
type Reply struct {
	Text  string
	Calls []Call
	// Memo is what the provider wants back with this message, such as signed
	// reasoning. Other providers ignore it.
	Memo string
	// Truncated is set if the reply ran out of tokens: at [Request.MaxTokens] or,
	// on some servers, at a lower limit of their own or the end of the context.
	Truncated bool
	Usage     Usage
}

// Usage counts tokens. Input leaves out what was read from or written to a cache.
type Usage struct {
	Input, Output, CacheRead, CacheWrite int64
	// Estimated is set if the provider did not report all of the counts.
	Estimated bool `json:",omitzero"`
}

// Add returns the sum of two usages.
func (u Usage) Add(v Usage) Usage {
	return Usage{u.Input + v.Input, u.Output + v.Output, u.CacheRead + v.CacheRead, u.CacheWrite + v.CacheWrite, u.Estimated || v.Estimated}
}

// Plausible bounds the counts of one request, so that a faulty provider can
// neither earn credits nor overflow a sum.
func (u Usage) Plausible() Usage {
	const maxTokens = 100_000_000
	for _, n := range []*int64{&u.Input, &u.Output, &u.CacheRead, &u.CacheWrite} {
		*n = min(max(*n, 0), maxTokens)
	}
	return u
}

const (
	bytesPerToken = 4
	// These cover what providers wrap around a request and each of its parts.
	requestOverhead = 1000
	partOverhead    = 16
	// imageBytes is the text that an image counts as. Providers scale images down
	// to a few thousand tokens.
	imageBytes = 6400
)

// Estimate guesses the tokens in so many bytes of text.
func Estimate(bytes int) int64 { return int64(bytes+bytesPerToken-1) / bytesPerToken }

// Size is the request's length in bytes, for [Estimate].
func (r Request) Size() int {
	size := len(r.System)
	for _, t := range r.Tools {
		size += partOverhead + len(t.Name) + len(t.Description) + len(t.Schema)
	}
	for _, m := range r.Messages {
		size += partOverhead + len(m.Text) + len(m.Memo)
		for _, c := range m.Calls {
			size += partOverhead + len(c.ID) + len(c.Name) + len(c.Arguments) + len(c.Result) + imageBytes*len(c.Images)
		}
	}
	return size
}

// MaxInput bounds the request's tokens: none is shorter than a byte.
func (r Request) MaxInput() int64 { return int64(r.Size()) + requestOverhead }
