package moodledb

import (
	"context"
	"database/sql"
	"fmt"
	"net/netip"
	"slices"
	"time"
)

// Token is the state of a web service token, its user and its service. It does
// not hold the token's secret.
type Token struct {
	ID, ServiceID, UserID int64
	// Type is 0 for the permanent tokens that the REST server accepts.
	Type int
	Limits

	Username, Lang string
	// Timezone is the user's own setting; "99" means the site's.
	Timezone                      string
	Auth                          string
	Deleted, Suspended, Confirmed bool

	ServiceName string
	// ServiceShortName is set on services whose tokens Moodle hands to their users.
	ServiceShortName string
	ServiceEnabled   bool
	Download, Upload bool
	// Restricted services admit only users with one of Authorisations.
	Restricted     bool
	Authorisations []Limits
}

// Limits bound a token, or a user's authorisation for a service.
type Limits struct {
	// ValidUntil is a Unix time, or 0 for no end.
	ValidUntil int64
	// IPRestriction lists the addresses admitted, or is empty for all.
	IPRestriction string
}

func (l Limits) expired(now time.Time) bool { return l.ValidUntil != 0 && l.ValidUntil < now.Unix() }

func (l Limits) end() string { return time.Unix(l.ValidUntil, 0).UTC().Format(time.RFC3339) }

// admits treats "0" as no restriction, as PHP does.
func (l Limits) admits(caller netip.Addr) bool {
	return l.IPRestriction == "" || l.IPRestriction == "0" || InSubnets(caller, l.IPRestriction)
}

const tokenQuery = `SELECT t.token, t.id, t.externalserviceid, t.userid, t.tokentype,
	COALESCE(t.validuntil, 0), COALESCE(t.iprestriction, ''),
	u.username, u.lang, u.timezone, u.auth, u.deleted, u.suspended, u.confirmed,
	s.name, COALESCE(s.shortname, ''), s.enabled, s.downloadfiles, s.uploadfiles, s.restrictedusers,
	COALESCE(a.id, 0), COALESCE(a.validuntil, 0), COALESCE(a.iprestriction, '')
	FROM {external_tokens} t
	JOIN {user} u ON u.id = t.userid
	JOIN {external_services} s ON s.id = t.externalserviceid
	LEFT JOIN {external_services_users} a ON a.externalserviceid = s.id AND a.userid = u.id
	WHERE t.token = ?`

const errNoToken notFound = "Moodle does not have this key's token; it drops tokens when they expire, " +
	"when their user's password changes and when an administrator deletes them: ask for a new key"

// Token looks a token up by its secret, in one round trip. The error matches
// [ErrNotFound] if Moodle has no such token.
func (db *DB) Token(ctx context.Context, token string) (Token, error) {
	if !storable(token) {
		return Token{}, errNoToken
	}
	// Nothing stops a user from being authorised twice, so there can be several rows.
	type row struct {
		Token
		secret          string
		authorisationID int64
		authorisation   Limits
	}
	rows, err := Collect(ctx, db, func(rows *sql.Rows, r *row) error {
		return rows.Scan(&r.secret, &r.ID, &r.ServiceID, &r.UserID, &r.Type, &r.ValidUntil, &r.IPRestriction,
			&r.Username, &r.Lang, &r.Timezone, &r.Auth, &r.Deleted, &r.Suspended, &r.Confirmed,
			&r.ServiceName, &r.ServiceShortName, &r.ServiceEnabled, &r.Download, &r.Upload, &r.Restricted,
			&r.authorisationID, &r.authorisation.ValidUntil, &r.authorisation.IPRestriction)
	}, tokenQuery, token)
	if err != nil {
		return Token{}, err
	}
	// MySQL also matches other letter cases and trailing spaces.
	rows = slices.DeleteFunc(rows, func(r row) bool { return r.secret != token })
	if len(rows) == 0 {
		return Token{}, errNoToken
	}
	t := rows[0].Token
	for _, r := range rows {
		if r.ID == t.ID && r.authorisationID != 0 {
			t.Authorisations = append(t.Authorisations, r.authorisation)
		}
	}
	return t, nil
}

// Refusal is the error of [Token.Check].
type Refusal struct {
	// Code names the cause for programs, such as "user_suspended".
	Code string
	// Message says what happened and what to do.
	Message string
}

func (r *Refusal) Error() string { return r.Message }

func refuse(code, format string, args ...any) error {
	return &Refusal{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Check returns a [*Refusal] unless caller may use the token now.
//
// Moodle cannot be left to do this. It sees Bedel's address and not the
// caller's, and its REST server accepts an authorisation that has expired.
// An unknown caller, the zero Addr, passes no IP restriction.
func (t Token) Check(now time.Time, caller netip.Addr) error {
	switch {
	case t.ID == 0:
		return refuse("token_missing", "%s", errNoToken)
	case t.Type != 0:
		return refuse("token_type", "this key's Moodle token belongs to a browser session, and REST takes only permanent ones: ask for a new key")
	case t.expired(now):
		return refuse("token_expired", "this key's Moodle token expired at %s: ask for a new key", t.end())
	case !t.admits(caller):
		return refuse("token_address", "this key's Moodle token may not be used from %s: connect from an allowed address, or ask a Moodle administrator for a token with another IP restriction", describe(caller))
	case t.Deleted:
		return refuse("user_deleted", "this key's Moodle account was deleted: ask for a key for another account")
	case t.Suspended:
		return refuse("user_suspended", "the Moodle account %q is suspended: ask a Moodle administrator to reactivate it", t.Username)
	case !t.Confirmed:
		return refuse("user_unconfirmed", "the Moodle account %q is not confirmed: follow the link in Moodle's email, or ask a Moodle administrator to confirm it", t.Username)
	case t.Auth == "nologin":
		return refuse("user_nologin", "the Moodle account %q is set to \"No login\": ask a Moodle administrator to change its authentication method", t.Username)
	case !t.ServiceEnabled:
		return refuse("service_disabled", "the Moodle service %q is disabled: ask a Moodle administrator to enable it under External services", t.ServiceName)
	case t.Restricted:
		return t.checkAuthorisation(now, caller)
	}
	return nil
}

func (t Token) checkAuthorisation(now time.Time, caller netip.Addr) error {
	const where = "under External services > Authorised users"
	if slices.ContainsFunc(t.Authorisations, func(a Limits) bool { return !a.expired(now) && a.admits(caller) }) {
		return nil
	}
	switch {
	case len(t.Authorisations) == 0:
		return refuse("unauthorised", "%q is not authorised for the Moodle service %q: ask for a new key, or ask a Moodle administrator to add the user %s", t.Username, t.ServiceName, where)
	case slices.ContainsFunc(t.Authorisations, func(a Limits) bool { return !a.expired(now) }):
		return refuse("authorisation_address", "%q may not use the Moodle service %q from %s: connect from an allowed address, or ask a Moodle administrator to change the IP restriction %s", t.Username, t.ServiceName, describe(caller), where)
	}
	return refuse("authorisation_expired", "the authorisation of %q for the Moodle service %q expired at %s: ask a Moodle administrator to clear its end date %s", t.Username, t.ServiceName, t.Authorisations[0].end(), where)
}

func describe(caller netip.Addr) string {
	if !caller.IsValid() {
		return "an unknown address"
	}
	return caller.Unmap().String()
}

// ServiceFunctions returns the sorted names of a service's functions.
func (db *DB) ServiceFunctions(ctx context.Context, serviceID int64) ([]string, error) {
	names, err := Collect(ctx, db, Column[string], "SELECT functionname FROM {external_services_functions} WHERE externalserviceid = ?", serviceID)
	slices.Sort(names)
	return slices.Compact(names), err
}
