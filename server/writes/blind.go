package writes

import (
	"context"
	"strings"

	"github.com/bedel-mcp/bedel/server/gateway"
)

// A long report names things by the ids of their refs. So under blind marking a
// student's things are of a kind of their own, whose ID is the participant number.

const (
	blindPrefix = "blind "
	// userField is for restoring, and is never shown.
	userField = "user"
)

// withBlind returns a kind whose ID is a user of a [Class], and its counterpart
// for blind marking.
func withBlind(kind *gateway.Kind) []*gateway.Kind {
	blind := *kind
	blind.Name, blind.Noun = blindPrefix+kind.Name, "participant"
	return []*gateway.Kind{kind, &blind}
}

// readNumbers relies on Moodle having listed the students, which numbers them.
func (k *Class) readNumbers(ctx context.Context, c *gateway.Call) error {
	k.numbers, k.numbered = map[int64]int64{}, map[int64]int64{}
	var user, number int64
	return c.Session.Site().DB.Scan(ctx, []any{&user, &number}, func() { k.numbers[user], k.numbered[number] = number, user },
		`SELECT userid, id FROM {assign_user_mapping} WHERE assignment = ?`, k.id)
}

// ref returns the reference to a user's thing of a kind that was given to [withBlind].
func (k *Class) ref(kind *gateway.Kind, user int64) gateway.Ref {
	if _, ok := k.Students[user]; ok && k.Blind {
		return gateway.Ref{Kind: blindPrefix + kind.Name, In: k.id, ID: k.numbers[user]}
	}
	return kind.Ref(k.id, user)
}

// UserOf returns the user whose grade or flags a ref stands for.
func (k *Class) UserOf(ref gateway.Ref) int64 {
	if strings.HasPrefix(ref.Kind, blindPrefix) {
		return k.numbered[ref.ID]
	}
	return ref.ID
}

func targetUser(t gateway.Target) int64 { return asInteger(t.Value(userField)) }
