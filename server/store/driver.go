package store

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"

	"github.com/jackc/pgx/v5/stdlib"
)

// connector gives connections to a database server that take statements and
// values as SQLite does. SQLite itself is used bare.
type connector struct {
	driver.Connector
	dialect *dialect
}

func (c connector) Connect(ctx context.Context) (driver.Conn, error) {
	inner, err := c.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	return &conn{inner.(serverConn), c.dialect}, nil
}

type serverConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ExecerContext
	driver.QueryerContext
	driver.Pinger
	driver.SessionResetter
}

type conn struct {
	serverConn
	dialect *dialect
}

func (c *conn) IsValid() bool {
	if pg, ok := c.serverConn.(*stdlib.Conn); ok {
		return !pg.Conn().IsClosed()
	}
	return c.serverConn.(driver.Validator).IsValid()
}

// explain marks the error of a lost connection, so that database/sql tries
// another. It does so only outside a transaction, where nothing is written.
func (c *conn) explain(ctx context.Context, err error) error {
	switch {
	case errors.Is(err, driver.ErrSkip):
		return errors.New("the statement is too large for the database server")
	case err != nil && ctx.Err() == nil && !c.IsValid():
		return fmt.Errorf("%w: %w", driver.ErrBadConn, err)
	}
	return err
}

func (c *conn) BeginTx(ctx context.Context, options driver.TxOptions) (driver.Tx, error) {
	tx, err := c.serverConn.BeginTx(ctx, options)
	return tx, c.explain(ctx, err)
}

func (c *conn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	args = encode(args)
	query, harmless := c.dialect.translate(query, args)
	result, err := c.serverConn.ExecContext(ctx, query, args)
	if err != nil && harmless != nil && harmless(err) {
		return driver.RowsAffected(0), nil
	}
	return result, c.explain(ctx, err)
}

func (c *conn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	args = encode(args)
	query, _ = c.dialect.translate(query, args)
	inner, err := c.serverConn.QueryContext(ctx, query, args)
	if err != nil {
		return nil, c.explain(ctx, err)
	}
	return rows{inner}, nil
}

func encode(args []driver.NamedValue) []driver.NamedValue {
	encoded := make([]driver.NamedValue, len(args))
	for i, arg := range args {
		switch v := arg.Value.(type) {
		case string:
			arg.Value = escape(v)
		case bool:
			if arg.Value = "0"; v { // As text it fits an integer column too.
				arg.Value = "1"
			}
		}
		encoded[i] = arg
	}
	return encoded
}

type rows struct{ driver.Rows }

func (r rows) Next(values []driver.Value) error {
	if err := r.Rows.Next(values); err != nil {
		return err
	}
	for i, value := range values {
		switch v := value.(type) {
		case string:
			values[i] = unescape(v)
		case []byte:
			values[i] = unescape(string(v))
		}
	}
	return nil
}

// Prepare only keeps the text: both drivers run a statement in one round trip,
// and a pooler would lose one that was prepared on the server.
func (c *conn) Prepare(query string) (driver.Stmt, error) {
	return statement{conn: c, query: query}, nil
}

type statement struct {
	driver.Stmt // Nil: database/sql prefers the methods with a context.
	conn        *conn
	query       string
}

func (statement) Close() error  { return nil }
func (statement) NumInput() int { return -1 }

func (s statement) ExecContext(ctx context.Context, args []driver.NamedValue) (driver.Result, error) {
	return s.conn.ExecContext(ctx, s.query, args)
}

func (s statement) QueryContext(ctx context.Context, args []driver.NamedValue) (driver.Rows, error) {
	return s.conn.QueryContext(ctx, s.query, args)
}
