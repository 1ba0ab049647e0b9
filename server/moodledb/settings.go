package moodledb

import (
	"context"
	"database/sql"
)

// Settings returns the stored values of the named site settings. It cannot see
// values that config.php forces.
func (db *DB) Settings(ctx context.Context, names ...string) (map[string]string, error) {
	return db.pairs(ctx, "SELECT name, value FROM {config} WHERE name IN (?)", names)
}

// PluginSettings returns all the stored settings of a plugin.
func (db *DB) PluginSettings(ctx context.Context, plugin string) (map[string]string, error) {
	return db.pairs(ctx, "SELECT name, value FROM {config_plugins} WHERE plugin = ?", plugin)
}

func (db *DB) pairs(ctx context.Context, query string, args ...any) (map[string]string, error) {
	values := map[string]string{}
	scan := func(rows *sql.Rows, pair *[2]string) error { return rows.Scan(&pair[0], &pair[1]) }
	err := each(ctx, db, scan, func(pair [2]string) { values[pair[0]] = pair[1] }, query, args...)
	return values, err
}
