package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
)

// Transact runs work in one transaction, which commits if work returns nil.
// Transactions take the write lock at once, so they run one after another, on
// every engine and across replicas. work must return the error of a statement
// that fails: PostgreSQL lets no other follow it.
func (s *Store) Transact(ctx context.Context, work func(*sql.Tx) error) error {
	waiting := ctx
	if s.Shared() {
		var cancel context.CancelFunc
		waiting, cancel = context.WithTimeout(ctx, lockTime)
		defer cancel()
		select {
		case s.turn <- struct{}{}:
			defer func() { <-s.turn }()
		case <-waiting.Done():
			return errNoTurn(waiting.Err())
		}
	}
	tx, err := s.BeginTx(ctx, &sql.TxOptions{Isolation: s.dialect.isolation})
	if err != nil {
		return err
	}
	defer rollBack(tx)
	if s.Shared() {
		if err := tx.QueryRowContext(waiting, s.dialect.lockWrites).Scan(new(any)); errors.Is(err, sql.ErrNoRows) {
			return errors.New("the state has been moved to another database: restart Bedel with the new --state-db")
		} else if err != nil {
			return errNoTurn(err)
		}
	}
	if err := work(tx); err != nil {
		return err
	}
	return tx.Commit()
}

func errNoTurn(cause error) error { return fmt.Errorf("waiting to write the state: %w", cause) }

// rollBack ends a transaction unless it has ended. What led here matters more
// than its error.
func rollBack(tx *sql.Tx) { _ = tx.Rollback() }

// ExecContext runs one statement as a transaction of its own.
func (s *Store) ExecContext(ctx context.Context, query string, args ...any) (result sql.Result, err error) {
	if !s.Shared() {
		return s.DB.ExecContext(ctx, query, args...)
	}
	err = s.Transact(ctx, func(tx *sql.Tx) (err error) {
		result, err = tx.ExecContext(ctx, query, args...)
		return err
	})
	return result, err
}

// Exec hides the embedded one, which would not wait for its turn.
func (s *Store) Exec(query string, args ...any) (sql.Result, error) {
	return s.ExecContext(context.Background(), query, args...)
}

// PingContext hides the embedded one, which a database still answers after the
// state has moved out of it.
func (s *Store) PingContext(ctx context.Context) error {
	return s.QueryRowContext(ctx, `SELECT COUNT(*) FROM named_values`).Scan(new(int))
}

// Scanner is a *sql.Row or *sql.Rows.
type Scanner interface{ Scan(dest ...any) error }

// Querier is a [*Store] or a transaction.
type Querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// RowQuerier is a [Querier] for single rows.
type RowQuerier interface {
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// Collect runs a query and reads each row with scan. No rows give an empty,
// non-nil list.
func Collect[T any](ctx context.Context, s Querier, scan func(Scanner) (T, error), query string, args ...any) ([]T, error) {
	rows, err := s.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	list := []T{}
	for rows.Next() {
		item, err := scan(rows)
		if err != nil {
			return nil, err
		}
		list = append(list, item)
	}
	return list, rows.Err()
}

// Changed reports whether a statement touched any row. It takes Exec's results.
func Changed(result sql.Result, err error) (bool, error) {
	if err != nil {
		return false, err
	}
	n, err := result.RowsAffected()
	return n > 0, err
}
