package moodledb

import (
	"errors"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

const tokenRows = `
INSERT INTO {user} (id, username, lang, timezone) VALUES (5, 'ada', 'fr', 'Europe/Paris');
INSERT INTO {external_services} (id, name, enabled, restrictedusers) VALUES (7, 'Bedel: teacher', 1, 1);
INSERT INTO {external_services_users} (id, externalserviceid, userid) VALUES (1, 7, 5), (2, 8, 5), (3, 7, 6);
INSERT INTO {external_tokens} (id, token, userid, externalserviceid) VALUES (9, 'abc123', 5, 7);
INSERT INTO {external_services_functions} VALUES (7, 'a_z'), (7, 'ab'), (7, 'a_z'), (8, 'other')`

func TestToken(t *testing.T) {
	onEachDialect(t, tokenRows, func(t *testing.T, f fixture) {
		got, err := f.Token(t.Context(), "abc123")
		want := Token{
			ID: 9, ServiceID: 7, UserID: 5, Username: "ada", Lang: "fr", Timezone: "Europe/Paris", Auth: "manual", Confirmed: true,
			ServiceName: "Bedel: teacher", ServiceEnabled: true, Download: true, Upload: true, Restricted: true, Authorisations: []Limits{{}},
		}
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%v\n%s", err, diff)
		}
		for _, other := range []string{"", "ABC123", "abc123 ", "ábc123", "abc12_", "abc123\x00", "\xff", strings.Repeat("a", 1<<20)} {
			if _, err := f.Token(t.Context(), other); !errors.Is(err, ErrNotFound) {
				t.Errorf("%.20q: got %v", other, err)
			}
		}
		if names, err := f.ServiceFunctions(t.Context(), 7); err != nil || !cmp.Equal(names, []string{"a_z", "ab"}) {
			t.Errorf("functions: got %v, %v", names, err)
		}
	})
}

func TestCheck(t *testing.T) {
	const secondAuthorisation = ";\nINSERT INTO {external_services_users} (id, externalserviceid, userid, iprestriction) VALUES (4, 7, 5, "
	onEachDialect(t, "", func(t *testing.T, f fixture) {
		for change, want := range map[string]string{
			"": "",
			"UPDATE {external_tokens} SET validuntil = 999":                                              "token_expired",
			"UPDATE {external_tokens} SET validuntil = 1000":                                             "",
			"UPDATE {external_tokens} SET validuntil = 0, iprestriction = '0'":                           "",
			"UPDATE {external_tokens} SET tokentype = 1":                                                 "token_type",
			"UPDATE {external_tokens} SET iprestriction = '127.0.0.1'":                                   "token_address",
			"UPDATE {external_tokens} SET iprestriction = '127.0.0.1, 192.0.2'":                          "",
			"UPDATE {user} SET deleted = 1":                                                              "user_deleted",
			"UPDATE {user} SET suspended = 1":                                                            "user_suspended",
			"UPDATE {user} SET confirmed = 0":                                                            "user_unconfirmed",
			"UPDATE {user} SET auth = 'nologin'":                                                         "user_nologin",
			"UPDATE {external_services} SET enabled = 0":                                                 "service_disabled",
			"DELETE FROM {external_services_users} WHERE id = 1":                                         "unauthorised",
			"UPDATE {external_services_users} SET validuntil = 999":                                      "authorisation_expired",
			"UPDATE {external_services_users} SET validuntil = 2000":                                     "",
			"UPDATE {external_services_users} SET iprestriction = '10.0.0.0/8'":                          "authorisation_address",
			"UPDATE {external_services_users} SET validuntil = 1" + secondAuthorisation + "'')":          "",
			"UPDATE {external_services_users} SET validuntil = 1" + secondAuthorisation + "'1')":         "authorisation_address",
			"DELETE FROM {external_services_users};\nUPDATE {external_services} SET restrictedusers = 0": "",
		} {
			for _, table := range tableName.FindAllString(tokenRows, -1) {
				f.exec(t, "DELETE FROM "+table)
			}
			f.exec(t, tokenRows+";\n"+change)
			token, err := f.Token(t.Context(), "abc123")
			if err != nil {
				t.Fatal(err)
			}
			var got string
			if refusal, ok := errors.AsType[*Refusal](token.Check(time.Unix(1000, 0), netip.MustParseAddr("192.0.2.7"))); ok {
				got = refusal.Code
			}
			if got != want {
				t.Errorf("after %q: got %q, want %q", change, got, want)
			}
		}
	})
	if (Token{}).Check(time.Now(), netip.Addr{}) == nil {
		t.Error("the zero Token passes")
	}
}

func BenchmarkToken(b *testing.B) {
	for _, d := range []Dialect{SQLite, MySQL, PostgreSQL} {
		b.Run(string(d), func(b *testing.B) {
			f := newFixture(b, d, tokenRows)
			b.Run("token", func(b *testing.B) {
				for b.Loop() {
					if _, err := f.Token(b.Context(), "abc123"); err != nil {
						b.Fatal(err)
					}
				}
			})
			b.Run("roundtrip", func(b *testing.B) {
				for b.Loop() {
					if err := f.QueryRow(b.Context(), "SELECT 1").Scan(new(int)); err != nil {
						b.Fatal(err)
					}
				}
			})
		})
	}
}
