package chat

import (
	"errors"
	"strings"

	"github.com/bedel-mcp/bedel/server/chat/ledger"
	"github.com/bedel-mcp/bedel/server/chat/model"
)

// Notice tells a member why a message was not taken, or why its turn ended early.
// Pages put it into words.
type Notice struct {
	Kind Kind
	// Detail is another part's own words, in English.
	Detail string `json:",omitzero"`
	// Need and Left go with NoCredits and Capped.
	Need, Left ledger.Amount `json:",omitzero"`
}

func (n *Notice) Error() string { return strings.TrimSuffix(string(n.Kind)+": "+n.Detail, ": ") }

// Kind is one of these constants, or a [model.Cause].
type Kind string

// Why the chat is off.
const (
	Disabled    Kind = "disabled"
	NoIdentity  Kind = "no_identity"
	BadIdentity Kind = "bad_identity"
	// These hold for one member.
	Unlinked     Kind = "unlinked"
	BadOwnKey    Kind = "bad_own_key"
	OtherAccount Kind = "other_account"
)

// Why a message or a decision was not taken.
const (
	Empty       Kind = "empty"
	OverLength  Kind = "over_length"
	OverRate    Kind = "over_rate"
	OverFiles   Kind = "over_files"
	BadFile     Kind = "bad_file"
	ReadOnly    Kind = "read_only"
	Busy        Kind = "busy"
	NoCredits   Kind = "no_credits"
	Capped      Kind = "capped"
	NotStanding Kind = "not_standing"
)

// Why a turn ended early.
const (
	OverRounds  Kind = "over_rounds"
	OverOutput  Kind = "over_output"
	NoRoom      Kind = "no_room"
	Stopped     Kind = "stopped"
	Interrupted Kind = "interrupted"
	Stalled     Kind = "stalled"
	Silent      Kind = "silent"
	Fault       Kind = "fault"
)

// AboutLink reports whether the member mends it by linking a Moodle account.
func (n *Notice) AboutLink() bool { return n.Kind == Unlinked || n.Kind == OtherAccount }

// ErrNotFound is for a conversation that does not exist or is another member's.
var ErrNotFound = errors.New("there is no such conversation")

// NoticeOf returns what a member is to be told of an error, or nil if it is none
// that they could act on.
func NoticeOf(err error) *Notice {
	if failure, ok := errors.AsType[*model.Failure](err); ok {
		return &Notice{Kind: Kind(failure.Cause), Detail: failure.Detail}
	}
	if short, ok := errors.AsType[*ledger.Shortfall](err); ok {
		n := &Notice{Kind: NoCredits, Need: short.Need, Left: short.Left}
		if short.Capped {
			n.Kind = Capped
		}
		return n
	}
	n, _ := errors.AsType[*Notice](err)
	return n
}
