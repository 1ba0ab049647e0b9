package chat

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/bedel-mcp/bedel/server/files"
	"github.com/bedel-mcp/bedel/server/gateway"
)

func newID() string { return strings.ToLower(rand.Text()[:16]) }

// Send starts a turn and returns its conversation, which is a new one if none is
// given. fileURLs come from [Engine.Attach]. A turn that was waiting for a decision
// is stopped. If the message is not taken, [NoticeOf] the error says why.
func (e *Engine) Send(ctx context.Context, p Person, conversation, text string, fileURLs []string) (string, error) {
	// Browsers send a line break as two characters.
	text = strings.TrimSpace(strings.ToValidUTF8(strings.ReplaceAll(text, "\r\n", "\n"), "\uFFFD"))
	switch {
	case text == "" && len(fileURLs) == 0:
		return "", &Notice{Kind: Empty}
	case utf8.RuneCountInString(text) > MaxLength:
		return "", &Notice{Kind: OverLength}
	case len(fileURLs) > MaxFiles:
		return "", &Notice{Kind: OverFiles}
	}
	t := &Turn{ID: newID(), Conversation: cmp.Or(conversation, newID()), Number: 1, State: Running, At: time.Now(), Text: text}
	var earlier []*Turn
	var err error
	if conversation != "" {
		if earlier, err = e.Turns(ctx, p.ID, conversation, Latest, historyTurns); err != nil {
			return "", err
		}
		t.Number = earlier[len(earlier)-1].Number + 1
	}
	s, err := e.session(ctx, p)
	if err != nil {
		return "", err
	}
	if t.Files, err = e.attached(ctx, s, fileURLs); err != nil {
		return "", err
	}
	plan, err := e.Ledger.Plan(ctx)
	if err != nil {
		return "", err
	}
	first, _ := request(s, earlier, t)
	return t.Conversation, e.launch(ctx, p, func(tx *sql.Tx, r *run) (*Turn, error) {
		if err := e.insert(ctx, tx, p.ID, t); err != nil {
			return nil, err
		}
		r.account.Message = t.ID
		return t, e.Ledger.Reserve(ctx, tx, plan, r.account, plan.Rates.Most(first))
	})
}

func (e *Engine) insert(ctx context.Context, tx *sql.Tx, member string, t *Turn) error {
	var sent int
	err := tx.QueryRowContext(ctx, `SELECT COUNT(*) FROM chat_sends WHERE member_id = ? AND at > ?`, member, at(t.At.Add(-time.Minute))).Scan(&sent)
	if err != nil {
		return err
	}
	if sent >= MaxPerMinute {
		return &Notice{Kind: OverRate}
	}
	if t.Number > 1 {
		err = e.follow(ctx, tx, member, t)
	} else {
		title := t.Text
		if title == "" {
			title = t.Files[0].Name
		}
		_, err = tx.ExecContext(ctx, `INSERT INTO chat_conversations (id, member_id, title, updated_at) VALUES (?, ?, ?, ?)`,
			t.Conversation, member, e.seal(t.Conversation, titleOf(title)), at(t.At))
	}
	if err != nil {
		return err
	}
	if _, err := tx.ExecContext(ctx, `INSERT INTO chat_sends (turn_id, member_id, at) VALUES (?, ?, ?)`, t.ID, member, at(t.At)); err != nil {
		return err
	}
	_, err = tx.ExecContext(ctx, `INSERT INTO chat_turns (id, conversation_id, number, state, version, sealed) VALUES (?, ?, ?, ?, 0, ?)`,
		t.ID, t.Conversation, t.Number, t.State, e.seal(t.ID, t))
	return err
}

// follow makes room for t after its conversation's last turn.
func (e *Engine) follow(ctx context.Context, tx *sql.Tx, member string, t *Turn) error {
	last, err := e.latest(ctx, tx, member, t.Conversation)
	switch {
	case err != nil:
		return err
	case last.State == Running || last.Number != t.Number-1:
		return &Notice{Kind: Busy}
	case last.State == Waiting:
		last.close(&Notice{Kind: Stopped})
		if err := e.save(ctx, tx, last); err != nil {
			return err
		}
	}
	_, err = tx.ExecContext(ctx, `UPDATE chat_conversations SET updated_at = ? WHERE id = ?`, at(t.At), t.Conversation)
	return err
}

// Attach makes an upload slot for the key that the person chats with.
func (e *Engine) Attach(ctx context.Context, p Person, filename string) (files.Slot, error) {
	s, err := e.session(ctx, p)
	if err != nil {
		return files.Slot{}, err
	}
	if !s.Key.Write {
		return files.Slot{}, &Notice{Kind: ReadOnly}
	}
	slot, err := e.Files.Request(ctx, s.Key, filename)
	if err != nil {
		return slot, &Notice{Kind: BadFile, Detail: err.Error()}
	}
	return slot, nil
}

func (e *Engine) attached(ctx context.Context, s *gateway.Session, urls []string) (list []File, _ error) {
	for _, url := range slices.Compact(slices.Clone(urls)) {
		file, err := e.Files.Open(ctx, s.Key, url)
		if err != nil {
			return nil, &Notice{Kind: BadFile, Detail: err.Error()}
		}
		file.Close()
		list = append(list, File{file.Filename, url, file.Size})
	}
	return list, nil
}
