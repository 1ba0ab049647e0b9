package secret_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/bedel-mcp/bedel/server/secret"
	"github.com/golang-jwt/jwt/v5"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// made is one of each thing that a secret makes.
type made struct {
	jwt, sealed string
	mac         []byte
}

func makeWith(t *testing.T, s *secret.Secret) made {
	t.Helper()
	token, err := s.Sign(jwt.RegisteredClaims{Issuer: secret.Issuer, Audience: []string{"a"}, ExpiresAt: jwt.NewNumericDate(time.Now().Add(time.Hour))})
	must(t, err)
	return made{token, s.Seal("a", []byte("value")), s.MACs("a", "text")[0]}
}

func (m made) expect(t *testing.T, s *secret.Secret, accepted bool) {
	t.Helper()
	value, _ := s.Unseal("a", m.sealed)
	got := [3]bool{
		s.Verify(m.jwt, "a", &jwt.RegisteredClaims{}) == nil, string(value) == "value",
		slices.ContainsFunc(s.MACs("a", "text"), func(mac []byte) bool { return slices.Equal(mac, m.mac) }),
	}
	if got != [3]bool{accepted, accepted, accepted} {
		t.Errorf("the JWT, the sealed value and the MAC were accepted: %v; want all %v", got, accepted)
	}
}

func copyFile(t *testing.T, from *secret.Secret, to string) {
	t.Helper()
	data, err := os.ReadFile(from.Path())
	must(t, err)
	must(t, os.WriteFile(to, data, 0o600))
}

func TestARunningServerFollowsARotation(t *testing.T) {
	command := fresh(t)
	server, err := secret.Load(command.Path())
	must(t, err)
	before, first := makeWith(t, server), server.ID()
	must(t, command.Rotate())
	if server.ID() == first {
		t.Error("the server still signs with the old generation")
	}
	after := makeWith(t, command)
	before.expect(t, server, true)
	after.expect(t, server, true)

	after.sealed, _ = command.Reseal(before.sealed)
	must(t, command.Retire(command.Generations()))
	before.expect(t, server, false)
	after.expect(t, server, true)
	if _, err := server.Unseal("b", after.sealed); err == nil {
		t.Error("a resealed value opens under another label")
	}
}

func TestReplicasAgreeAtEveryStepOfAPreparedRotation(t *testing.T) {
	first, path := fresh(t), filepath.Join(t.TempDir(), "secret")
	copyFile(t, first, path)
	second, err := secret.Load(path)
	must(t, err)
	id := first.ID()
	handOver := func() error { copyFile(t, first, path); return nil }
	retire := func() error { return first.Retire(first.Generations()) }
	for _, step := range []func() error{first.Prepare, retire, first.Prepare, handOver, first.Rotate, handOver, retire, handOver} {
		must(t, step())
		makeWith(t, first).expect(t, second, true)
		makeWith(t, second).expect(t, first, true)
	}
	if left := second.Generations(); len(left) != 1 || left[0].ID == id {
		t.Errorf("left with %v, having begun with %s", left, id)
	}
}

func TestADamagedFileIsNotFollowed(t *testing.T) {
	s := fresh(t)
	id := s.ID()
	for _, text := range []string{"", "short\n", strings.Repeat("cut", 12), "next " + strings.Repeat("x", 40) + "\n"} {
		must(t, os.WriteFile(s.Path(), []byte(text), 0o600))
		if s.ID() != id {
			t.Errorf("followed %q", text)
		}
	}
}

func TestRotationKeepsALinkAndAMode(t *testing.T) {
	shared, link := fresh(t), filepath.Join(t.TempDir(), "secret")
	must(t, os.Chmod(shared.Path(), 0o440))
	must(t, os.Symlink(shared.Path(), link))
	linked, err := secret.Load(link)
	must(t, err)
	must(t, linked.Rotate())
	info, err := os.Stat(shared.Path())
	must(t, err)
	if len(shared.Generations()) != 2 || info.Mode() != 0o440 {
		t.Errorf("the shared file has %v and the mode %v", shared.Generations(), info.Mode())
	}
}

func FuzzLoad(f *testing.F) {
	line := strings.Repeat("a", 32)
	f.Add(line+"\r\n\nnext "+line+"b\n", "00000000.AAAA")
	f.Add("next "+line, ".")
	f.Fuzz(func(t *testing.T, file, sealed string) {
		path := filepath.Join(t.TempDir(), "secret")
		must(t, os.WriteFile(path, []byte(file), 0o600))
		s, err := secret.Load(path)
		if err != nil {
			return
		}
		if _, opened := s.Reseal(s.ID() + "." + sealed); opened {
			t.Errorf("%q opened", sealed)
		}
		before := makeWith(t, s)
		must(t, s.Rotate())
		before.expect(t, s, true)
	})
}
