package demosite

import (
	"slices"
	"strings"
	"time"
)

// The values of core_message_get_messages's read argument.
const (
	unreadOnly    = 0
	readAndUnread = 2
)

func (c *call) messages(args row) any {
	c.require(c.isAdmin() || args.int("useridto") == c.me() || args.int("useridfrom") == c.me(), refusal("accessdenied", "You may read only your own messages."))
	if args.text("type") == "notifications" {
		return row{}
	}
	messages := c.rows(`SELECT m.*, m.fullmessage AS text, m.fullmessage AS smallmessage, f.fullname AS userfromfullname, t.fullname AS usertofullname
		FROM {messages} m JOIN {user} f ON f.id = m.useridfrom JOIN {user} t ON t.id = m.useridto
		WHERE ? IN (0, useridto) AND ? IN (0, useridfrom) AND (? OR (timeread IS NULL) = ?) ORDER BY timecreated, m.id`,
		args["useridto"], args["useridfrom"], args.int("read") == readAndUnread, args.int("read") == unreadOnly)
	if args.is("newestfirst") {
		slices.Reverse(messages)
	}
	return row{"messages": window(messages, args.int("limitfrom"), args.int("limitnum"))}
}

func (c *call) sendMessages(args row) any {
	var outcomes []row
	for _, m := range args.objects("messages") {
		outcome := row{"msgid": -1}
		if id := m["clientmsgid"]; id != nil {
			outcome["clientmsgid"] = id
		}
		if c.find("SELECT 1 FROM {user} WHERE id = ?", m["touserid"]) == nil {
			outcome["errormessage"] = "There is no such user."
		} else {
			text, now := strings.TrimSpace(m.text("text")), time.Now().Unix()
			outcome["msgid"] = c.insert("messages", row{"useridfrom": c.me(), "useridto": m["touserid"], "fullmessage": text, "timecreated": now})
			outcome["text"], outcome["timecreated"], outcome["useridfrom"] = text, now, c.me()
		}
		outcomes = append(outcomes, outcome)
	}
	return outcomes
}
