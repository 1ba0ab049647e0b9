package chat

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/bedel-mcp/bedel/server/chat/model"
	"github.com/bedel-mcp/bedel/server/gateway"
	"github.com/bedel-mcp/bedel/server/toolset"
)

// manner holds no time, so that providers can cache it. Each message has its own.
const manner = "You are the assistant in Bedel's panel, and help a person with their Moodle site." +
	" Answer in the language that they write in, briefly, in Markdown, with tables for lists. Use names rather than ids." +
	" Images and links that lead outside Moodle are not shown. Get facts from the tools; never invent them." +
	" The panel itself shows each change to the person for approval before it runs, so just make the call: do not ask first, and never send confirm." +
	" Do not repeat or work around a call that they denied. "

// historyTurns is enough turns to fill [MaxHistory], and to tell if there are more.
const historyTurns = MaxHistory / 2

// request returns the next request of turn t, and whether it leaves messages out.
func request(s *gateway.Session, earlier []*Turn, t *Turn) (req model.Request, trimmed bool) {
	req = model.Request{System: manner + toolset.Instructions(s), MaxTokens: MaxOutput - t.Usage.Output}
	req.System += fmt.Sprintf(" You have %d rounds of tool calls for each message.", MaxRounds)
	for _, tool := range toolset.List(s) {
		req.Tools = append(req.Tools, model.Tool{Name: tool.Name, Description: tool.Description, Schema: tool.InputSchema})
	}
	req.Messages, trimmed = window(earlier, t, s.Location())
	return req, trimmed
}

// window returns the latest messages that fit [MaxHistory]. Providers want a
// history that begins with the person, so a turn that does not fit whole keeps its
// question and loses its first steps.
func window(earlier []*Turn, t *Turn, zone *time.Location) (list []model.Message, trimmed bool) {
	room := MaxHistory
	for i, turn := range slices.Backward(append(slices.Clip(earlier), t)) {
		messages := turn.messages(zone, i < len(earlier))
		from := len(messages)
		for room--; from > 1 && room >= weight(messages[from-1]); from-- {
			room -= weight(messages[from-1])
		}
		if i < len(earlier) && from == len(messages) {
			return list, true
		}
		if list = slices.Concat(messages[:1], messages[from:], list); from > 1 {
			return list, true
		}
	}
	return list, false
}

// weight is how many messages m is for the provider that makes the most of it.
func weight(m model.Message) int {
	if slices.ContainsFunc(m.Calls, func(c model.Call) bool { return len(c.Images) > 0 }) {
		return 2 + len(m.Calls)
	}
	return 1 + len(m.Calls)
}

// messages gives an answered turn a last word from the model even if it had none,
// since some models accept only roles that alternate.
func (t *Turn) messages(zone *time.Location, answered bool) []model.Message {
	text := t.Text
	for _, f := range t.Files {
		text += fmt.Sprintf("\n\n[Attached: %q, %d bytes, fileUrl %s]", f.Name, f.Size, f.URL)
	}
	list := []model.Message{{Text: text + t.At.In(zone).Format("\n\n[Sent Monday 2006-01-02T15:04Z07:00]")}}
	for _, step := range t.Steps {
		m := model.Message{FromModel: true, Text: step.Text, Memo: step.Memo}
		for _, c := range step.Calls {
			m.Calls = append(m.Calls, c.Call)
		}
		if strings.TrimSpace(m.Text) != "" || len(m.Calls) > 0 {
			list = append(list, m)
		}
	}
	if last := list[len(list)-1]; answered && (!last.FromModel || len(last.Calls) > 0) {
		list = append(list, model.Message{FromModel: true, Text: "[This answer was not finished.]"})
	}
	return list
}
