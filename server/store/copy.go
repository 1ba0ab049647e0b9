package store

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/binary"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/pressly/goose/v3"
)

// Table is one table of a copy.
type Table struct {
	Name string `json:"name"`
	Rows int64  `json:"rows"`
	// checksum is the sum of the rows' digests, so their order does not matter.
	checksum uint64
}

// CopyToFile copies the state as it is at one moment, from any engine, into a
// new SQLite file. It holds up no writer. The copy is checked table by table,
// and is whole or has no rows. As bedel.db beside the secret, it is a state.
func (s *Store) CopyToFile(ctx context.Context, path string) ([]Table, error) {
	target, err := openFile(path)
	if err != nil {
		return nil, err
	}
	defer target.Close()
	tx, err := s.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
	if err != nil {
		return nil, err
	}
	defer rollBack(tx)
	tables, err := s.copyInto(ctx, tx, target)
	if err != nil {
		return nil, err
	}
	return tables, target.Close()
}

// copyInto fills an empty target, in one transaction, with what from sees.
func (s *Store) copyInto(ctx context.Context, from *sql.Tx, target *Store) (copied []Table, err error) {
	if err := s.bePatient(ctx, from); err != nil {
		return nil, err
	}
	names, err := s.tables(ctx, from)
	if err != nil {
		return nil, err
	}
	err = target.alone(ctx, func() error {
		if occupied, err := target.occupied(ctx); err != nil {
			return err
		} else if occupied {
			return fmt.Errorf("the %s already holds a state: give an empty one", target)
		}
		if err := target.checkSchema(ctx, mayCreate); err != nil {
			return err
		}
		if err := target.migrate(ctx); err != nil {
			return err
		}
		return target.Transact(ctx, func(to *sql.Tx) error {
			if err := target.bePatient(ctx, to); err != nil {
				return err
			}
			for _, name := range names {
				table, err := copyTable(ctx, to, from, name)
				if err != nil {
					return fmt.Errorf("copying the table %s: %w", name, err)
				}
				copied = append(copied, table)
			}
			return nil
		})
	})
	return copied, err
}

func (s *Store) allTables(ctx context.Context, q Querier) ([]string, error) {
	return Collect(ctx, q, func(row Scanner) (name string, err error) {
		err = row.Scan(&name)
		return name, err
	}, s.dialect.listTables)
}

// tables lists the tables that hold data, in the order in which the migrations
// make them: each comes after those that it refers to.
func (s *Store) tables(ctx context.Context, q Querier) ([]string, error) {
	names, err := s.allTables(ctx, q)
	if err != nil {
		return nil, err
	}
	files, err := fs.Glob(migrations, "migrations/*")
	if err != nil {
		return nil, err
	}
	var text strings.Builder
	for _, file := range files {
		data, err := migrations.ReadFile(file)
		if err != nil {
			return nil, err
		}
		text.Write(data)
	}
	position := func(name string) int { return strings.Index(text.String(), "CREATE TABLE "+name+" ") }
	slices.SortFunc(names, func(a, b string) int { return position(a) - position(b) })
	return slices.DeleteFunc(names, func(name string) bool { return name == goose.DefaultTablename || name == "write_lock" }), nil
}

// One INSERT of a copy ends after this many values or bytes.
const batchValues, batchBytes = 1000, 512 << 10

func copyTable(ctx context.Context, to, from *sql.Tx, name string) (Table, error) {
	var columns []string
	var batch []any
	var size int
	flush := func() error {
		if len(batch) == 0 {
			return nil
		}
		row := ", (" + strings.Repeat(", ?", len(columns))[2:] + ")"
		_, err := to.ExecContext(ctx, "INSERT INTO "+name+" ("+strings.Join(columns, ", ")+") VALUES "+strings.Repeat(row, len(batch)/len(columns))[2:], batch...)
		batch, size = batch[:0], 0
		return err
	}
	read, err := readTable(ctx, from, name, func(names []string, row []any, bytes int) error {
		if len(batch) >= batchValues || size+bytes > batchBytes {
			if err := flush(); err != nil {
				return err
			}
		}
		columns, batch, size = names, append(batch, row...), size+bytes
		return nil
	})
	if err != nil {
		return read, err
	}
	if err := flush(); err != nil {
		return read, err
	}
	written, err := readTable(ctx, to, name, func([]string, []any, int) error { return nil })
	if err == nil && written != read {
		err = fmt.Errorf("the copy differs from the original (%d rows, from %d)", written.Rows, read.Rows)
	}
	return read, err
}

// readTable gives each row to use, with its rough size, and sums the table up.
func readTable(ctx context.Context, tx *sql.Tx, name string, use func(columns []string, row []any, bytes int) error) (Table, error) {
	table := Table{Name: name}
	rows, err := tx.QueryContext(ctx, "SELECT * FROM "+name)
	if err != nil {
		return table, err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	if err != nil {
		return table, err
	}
	row, places := make([]any, len(columns)), make([]any, len(columns))
	for i := range row {
		places[i] = &row[i]
	}
	var text []byte
	for rows.Next() {
		if err := rows.Scan(places...); err != nil {
			return table, err
		}
		text = text[:0]
		for _, value := range row {
			start := len(text)
			text = fmt.Appendf(text, "%[1]T %[1]v", value)
			text = binary.AppendVarint(text, int64(len(text)-start))
		}
		digest := sha256.Sum256(text)
		table.Rows++
		table.checksum += binary.BigEndian.Uint64(digest[:])
		if err := use(columns, row, len(text)); err != nil {
			return table, err
		}
	}
	return table, rows.Err()
}
