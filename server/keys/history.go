package keys

import (
	"context"
	"database/sql"
	"encoding/json"
	"time"

	"github.com/bedel-mcp/bedel/server/history"
	"github.com/bedel-mcp/bedel/server/policy"
)

// save stores k in place of was, which is zero for a new key, and records the
// difference in the history.
func save(ctx context.Context, tx *sql.Tx, was, k *Key) error {
	statement := updateKey
	if was.ID == "" {
		statement = insertKey
	}
	if _, err := tx.ExecContext(ctx, statement, k.fields()...); err != nil {
		return err
	}
	return record(ctx, tx, was, k)
}

func record(ctx context.Context, tx *sql.Tx, was, k *Key) error {
	var action string
	switch {
	case was.ID == "":
		action = "key_made"
	case k.stored == Active && was.stored != Active:
		return history.Record(ctx, tx, "key_resumed", k.ID, "")
	case k.stored != was.stored || k.SuspendedBy != was.SuspendedBy:
		return history.Record(ctx, tx, "key_"+string(k.stored), k.ID, "")
	case k.serial != was.serial:
		action = "key_rotated"
	case k.Name != was.Name || k.Fingerprint() != was.Fingerprint() || !k.Expires.Equal(was.Expires):
		action = "key_edited"
	default:
		return nil
	}
	detail, err := json.Marshal(Snapshot{k.Name, k.Username, k.Limits, k.Expires})
	if err != nil {
		return err
	}
	return history.Record(ctx, tx, action, k.ID, string(detail))
}

// Snapshot is a key as it was made, edited or rotated. As JSON it is the detail
// of that event in the history.
type Snapshot struct {
	Name     string `json:"name"`
	Username string `json:"user"`
	policy.Limits
	Expires time.Time `json:"expires,omitzero"`
}
