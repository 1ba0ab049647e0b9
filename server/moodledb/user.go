package moodledb

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/bedel-mcp/bedel/generator/catalog"
)

// User is a Moodle account.
type User struct {
	ID                        int64
	Username, FullName, Email string
	Suspended, Deleted        bool
}

func (u User) String() string { return fmt.Sprintf("%s (%s)", u.Username, u.FullName) }
func (u User) id() int64      { return u.ID }
func (u User) keys() []string { return []string{u.Username, u.Email} }
func (u User) title() string  { return u.FullName }

var users = directory[User]{
	query: "SELECT id, username, firstname, lastname, email, suspended, deleted FROM {user} WHERE ",
	scan: func(rows *sql.Rows, u *User) error {
		var first, last string
		err := rows.Scan(&u.ID, &u.Username, &first, &last, &u.Email, &u.Suspended, &u.Deleted)
		u.FullName = strings.TrimSpace(first + " " + last)
		return err
	},
	keyColumns:   []string{"username", "email"},
	titleColumns: []string{"firstname", "lastname"},
}

// FindUser returns the one account with that username, email address or id, in
// any letter case; "id:7" is only ever an id. The guest and deleted accounts
// give [ErrNotFound], and text that fits several gives [ErrAmbiguous].
func (db *DB) FindUser(ctx context.Context, text string) (User, error) {
	found, err := users.find(ctx, db, text)
	if err != nil {
		return User{}, err
	}
	usable, err := db.usable(ctx)
	if err != nil {
		return User{}, err
	}
	live := slices.DeleteFunc(slices.Clone(found), func(u User) bool { return !usable(u) })
	switch {
	case len(live) == 1:
		return live[0], nil
	case len(live) > 1:
		return User{}, ambiguous(text, live)
	case len(found) == 0:
		return User{}, notFound(fmt.Sprintf("no Moodle user has the username, email address or id %.255q", text))
	case found[0].Deleted:
		return User{}, notFound(fmt.Sprintf("the Moodle user %q was deleted: choose another", text))
	}
	return User{}, notFound(fmt.Sprintf("%q is Moodle's guest account, which everyone shares: choose a person's account", text))
}

// SearchUsers returns up to limit accounts whose names, username or email
// address hold every word of text, without the guest and deleted accounts.
func (db *DB) SearchUsers(ctx context.Context, text string, limit int) ([]User, error) {
	usable, err := db.usable(ctx)
	if err != nil {
		return nil, err
	}
	return users.search(ctx, db, text, limit, usable)
}

// Users returns the accounts with those ids, deleted ones included.
func (db *DB) Users(ctx context.Context, ids []int64) (map[int64]User, error) {
	return users.byID(ctx, db, ids)
}

func (db *DB) usable(ctx context.Context) (func(User) bool, error) {
	settings, err := db.Settings(ctx, "siteguest")
	guest, _ := strconv.ParseInt(settings["siteguest"], 10, 64)
	return func(u User) bool { return !u.Deleted && u.ID != guest }, err
}

// archetypes maps Moodle's role archetypes to roles. A course creator teaches
// the courses they create.
var archetypes = map[string]catalog.Role{
	"manager":        catalog.Manager,
	"coursecreator":  catalog.EditingTeacher,
	"editingteacher": catalog.EditingTeacher,
	"teacher":        catalog.Teacher,
	"student":        catalog.Student,
}

// HighestRole returns [catalog.Admin] for a site administrator, and otherwise
// the highest archetype among the user's roles in any context.
func (db *DB) HighestRole(ctx context.Context, userID int64) (catalog.Role, error) {
	settings, err := db.Settings(ctx, "siteadmins")
	if err != nil {
		return 0, err
	}
	for admin := range strings.SplitSeq(settings["siteadmins"], ",") {
		if strings.TrimSpace(admin) == strconv.FormatInt(userID, 10) {
			return catalog.Admin, nil
		}
	}
	held, err := Collect(ctx, db, Column[string],
		"SELECT DISTINCT r.archetype FROM {role_assignments} a JOIN {role} r ON r.id = a.roleid WHERE a.userid = ?", userID)
	if err != nil {
		return 0, err
	}
	highest := catalog.User
	for _, archetype := range held {
		highest = max(highest, archetypes[archetype])
	}
	return highest, nil
}
