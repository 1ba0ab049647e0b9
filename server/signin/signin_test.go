package signin

import (
	"errors"
	"testing"
	"time"

	"github.com/bedel-mcp/bedel/generator/catalog"
	"github.com/bedel-mcp/bedel/server/panel/ui/uitest"
	"github.com/bedel-mcp/bedel/server/store/storetest"
	"github.com/google/go-cmp/cmp"
)

// The flow itself is tested through its use, in the package oauth.

func TestTranslations(t *testing.T) { uitest.Translations(t) }

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newService(t *testing.T) *Service {
	t.Helper()
	return New(Config{Store: storetest.Open(t)})
}

func TestPolicy(t *testing.T) {
	s := newService(t)
	expect := func(want ...catalog.Role) {
		t.Helper()
		got, err := s.Policy(t.Context())
		check(t, err)
		if diff := cmp.Diff(want, got.Roles); diff != "" {
			t.Error(diff)
		}
	}
	expect(catalog.Teacher, catalog.EditingTeacher, catalog.Manager, catalog.Admin)
	check(t, s.SetPolicy(t.Context(), Policy{Roles: []catalog.Role{catalog.Admin, catalog.Student, catalog.Admin}}))
	expect(catalog.Student, catalog.Admin)
	check(t, s.SetPolicy(t.Context(), Policy{}))
	expect()
	if s.SetPolicy(t.Context(), Policy{Roles: []catalog.Role{0}}) == nil {
		t.Error("the zero role was accepted")
	}
}

func TestPendingValuesAreBoundedAndSwept(t *testing.T) {
	s, ctx := newService(t), t.Context()
	st, held := s.config.Store, NewPending[string](s, "test")
	count := func() (n int) {
		check(t, st.QueryRowContext(ctx, `SELECT COUNT(*) FROM pending_signins`).Scan(&n))
		return n
	}
	_, err := st.ExecContext(ctx, `INSERT INTO pending_signins SELECT i, '', '', ? + i FROM `+storetest.Numbers(maxPending), time.Now().Add(-time.Hour).UnixMicro())
	check(t, err)
	check(t, held.put(ctx, "id", "browser", "value"))
	if n := count(); n != maxPending {
		t.Errorf("a full table grew to %d", n)
	}
	check(t, s.Sweep(ctx))
	if value, _, err := held.get(ctx, "id"); value != "value" || count() != 1 {
		t.Errorf("after the sweep: %q, %v, and %d rows", value, err, count())
	}
	if _, _, err := NewPending[string](s, "other").get(ctx, "id"); !errors.Is(err, ErrExpired) {
		t.Errorf("as another kind: %v", err)
	}
}
