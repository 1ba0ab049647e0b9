package writes

import (
	"context"
	"fmt"
	"slices"

	"github.com/bedel-mcp/bedel/server/gateway"
)

const (
	getMemberInfo = "core_message_get_member_info"

	sentField      = "messages from you"
	reachableField = "can be messaged"

	// maxMessageBytes is Moodle's limit.
	maxMessageBytes = 4096
)

// conversations count the messages that the key's user has sent to the user ID.
var conversations = &gateway.Kind{Name: "conversation", Noun: "user", Uses: []string{getMemberInfo}, Read: readConversations}

var messageChecks = []gateway.Check{{
	Function: "core_message_send_instant_messages", Kinds: []*gateway.Kind{conversations}, Plan: plan(planMessages),
	Pitfalls: []string{"A message is at most 4,096 bytes, and cannot be taken back. If one recipient cannot be reached, Moodle still delivers the others and may then fail, so Bedel refuses the whole batch first."},
}}

type messageArguments struct {
	Messages []message
}

type message struct {
	ToUserID int64
	Text     string
}

func readConversations(ctx context.Context, c *gateway.Call, refs []gateway.Ref) (map[gateway.Ref]gateway.Thing, error) {
	me := c.Session.Key.UserID
	// Moodle crashes when asked about an id that is nobody's.
	users, err := query[int64](ctx, c, `SELECT id FROM {user} WHERE id IN (?) AND deleted = 0 ORDER BY id`, idsOf(refs))
	if err != nil {
		return nil, err
	}
	asked := each(append(users, me), func(id int64) any { return id })
	answer, err := ask(ctx, c, getMemberInfo, object{"referenceuserid": me, "includeprivacyinfo": true, "userids": asked})
	if err != nil {
		return nil, err
	}
	known := map[int64]object{}
	for _, member := range items(answer) {
		known[numberAt(member, "id")] = member
	}
	// Conversations of type 1 are between two people, and of type 3 with oneself.
	type count struct {
		User, Sent int64
	}
	counts, err := queryMap(ctx, c, func(n count) int64 { return n.User }, `SELECT mm.userid, COUNT(*) FROM {messages} m
		JOIN {message_conversations} v ON v.id = m.conversationid JOIN {message_conversation_members} mm ON mm.conversationid = v.id
		WHERE m.useridfrom = ? AND mm.userid IN (?) AND (v.type = 3 OR v.type = 1 AND mm.userid <> m.useridfrom) GROUP BY mm.userid`, me, users)
	things := map[gateway.Ref]gateway.Thing{}
	for _, ref := range refs {
		name := fmt.Sprint("user ", ref.ID)
		if member, ok := known[ref.ID]; ok {
			name = fmt.Sprintf("%s (%s)", member["fullname"], name)
		}
		_, exists := slices.BinarySearch(users, ref.ID)
		things[ref] = gateway.Thing{Name: name, Cells: []gateway.Cell{
			permanent(sentField, integer(counts[ref.ID].Sent)),
			fact(reachableField, flag(exists && known[ref.ID]["canmessage"] != false)),
		}}
	}
	return things, err
}

func planMessages(ctx context.Context, _ *gateway.Call, p *gateway.Plan, args messageArguments) error {
	refs := each(args.Messages, func(m message) gateway.Ref { return conversations.Ref(0, m.ToUserID) })
	things, err := p.Read(ctx, refs...)
	if err != nil {
		return err
	}
	sent := map[gateway.Ref]int64{}
	for i, ref := range refs {
		if size := len(args.Messages[i].Text); size > maxMessageBytes {
			p.Refuse(ref, "the message has %d bytes, and Moodle's limit is %d: split it", size, maxMessageBytes)
		}
		if things[ref].Value(reachableField) == flag(false) {
			p.Refuse(ref, "you cannot message this user: leave them out, and send the rest again")
		}
		sent[ref]++
		p.Want(ref, sentField, integer(asInteger(things[ref].Value(sentField))+sent[ref]))
	}
	p.Irreversible("a message cannot be taken back")
	return nil
}
