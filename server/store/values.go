package store

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"time"
)

// Put stores a named value as encrypted JSON, in place of any earlier one.
func (s *Store) Put(ctx context.Context, name string, value any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	_, err = s.ExecContext(ctx, `INSERT INTO named_values (name, sealed) VALUES (?, ?)
		ON CONFLICT (name) DO UPDATE SET sealed = excluded.sealed`, name, s.Secret.Seal(name, data))
	return err
}

// Get reads what [Store.Put] stored into value, and reports whether it exists.
func (s *Store) Get(ctx context.Context, name string, value any) (bool, error) {
	var sealed string
	err := s.QueryRowContext(ctx, `SELECT sealed FROM named_values WHERE name = ?`, name).Scan(&sealed)
	if errors.Is(err, sql.ErrNoRows) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	data, err := s.Secret.Unseal(name, sealed)
	if err != nil {
		return false, err
	}
	return true, json.Unmarshal(data, value)
}

// Column is both a query argument and a Scan destination.
type Column interface {
	sql.Scanner
	driver.Valuer
}

// JSON stores the value that ptr points to as JSON text.
func JSON(ptr any) Column { return jsonColumn{ptr} }

type jsonColumn struct{ ptr any }

func (c jsonColumn) Value() (driver.Value, error) {
	data, err := json.Marshal(c.ptr)
	return string(data), err
}

func (c jsonColumn) Scan(src any) error {
	var text sql.NullString
	if err := text.Scan(src); err != nil {
		return err
	}
	return json.Unmarshal([]byte(text.String), c.ptr)
}

// Time stores *t as Unix microseconds, and the zero time as 0.
func Time(t *time.Time) Column { return timeColumn{t} }

type timeColumn struct{ t *time.Time }

func (c timeColumn) Value() (driver.Value, error) {
	if c.t.IsZero() {
		return int64(0), nil
	}
	return c.t.UnixMicro(), nil
}

func (c timeColumn) Scan(src any) error {
	micros, ok := src.(int64)
	if !ok {
		return fmt.Errorf("a time is stored as %T", src)
	}
	*c.t = time.Time{}
	if micros != 0 {
		*c.t = time.UnixMicro(micros).UTC()
	}
	return nil
}
