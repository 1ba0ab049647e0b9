package pluginapi

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/bedel-mcp/bedel/server/store"
)

// Connection is the pair of credentials that Bedel shares with the plugin.
type Connection struct {
	License string `json:"license"`
	// Secret signs the plugin's requests, and the state of a sign-in.
	Secret string `json:"secret"`
}

// ErrNotConnected is the error of a server that has no [Connection].
var ErrNotConnected = errors.New("local_mcpconnector is not connected to this server: run `bedel plugin connect`")

const connectionName = "plugin connection"

// NewConnection returns fresh credentials.
func NewConnection() Connection {
	return Connection{License: "bedel-" + rand.Text(), Secret: rand.Text() + rand.Text()}
}

// LoadConnection returns the stored connection, or [ErrNotConnected]. Call it
// at each use: another process may have changed it.
func LoadConnection(ctx context.Context, st *store.Store) (Connection, error) {
	var c Connection
	if _, err := st.Get(ctx, connectionName, &c); err != nil {
		return Connection{}, err
	}
	if c.Secret == "" {
		return Connection{}, ErrNotConnected
	}
	return c, nil
}

// Save stores the connection, encrypted. Saving the zero value disconnects.
func (c Connection) Save(ctx context.Context, st *store.Store) error {
	return st.Put(ctx, connectionName, c)
}

// Format keeps the credentials out of logs, whatever the verb.
func (Connection) Format(f fmt.State, _ rune) { fmt.Fprint(f, connectionName) }
