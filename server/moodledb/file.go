package moodledb

import (
	"context"
	"database/sql"
	"strconv"
	"strings"
)

// ContextCourse returns the course that a context is or lies in, or 0.
func (db *DB) ContextCourse(ctx context.Context, contextID int64) (int64, error) {
	paths, err := Collect(ctx, db, func(rows *sql.Rows, path *sql.NullString) error { return rows.Scan(path) },
		`SELECT path FROM {context} WHERE id = ?`, contextID)
	if err != nil || len(paths) == 0 {
		return 0, err
	}
	lineage := []int64{contextID}
	for part := range strings.SplitSeq(paths[0].String, "/") {
		if id, err := strconv.ParseInt(part, 10, 64); err == nil {
			lineage = append(lineage, id)
		}
	}
	var course int64
	err = db.QueryRow(ctx, `SELECT COALESCE(MAX(instanceid), 0) FROM {context} WHERE contextlevel = 50 AND id IN (?)`, lineage).Scan(&course)
	return course, err
}

// HasFile reports whether a file area stores a file under one of the items and
// one of the names.
func (db *DB) HasFile(ctx context.Context, contextID int64, component, area string, items []int64, names []string) (bool, error) {
	var count int
	err := db.QueryRow(ctx, `SELECT COUNT(*) FROM {files} WHERE contextid = ? AND component = ? AND filearea = ? AND itemid IN (?) AND filename IN (?)`,
		contextID, component, area, items, names).Scan(&count)
	return count > 0, err
}
