package secret_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"testing"

	"github.com/bedel-mcp/bedel/server/secret"
)

func fresh(t *testing.T) *secret.Secret {
	t.Helper()
	path := filepath.Join(t.TempDir(), "secret")
	if err := secret.Create(path); err != nil {
		t.Fatal(err)
	}
	s, err := secret.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestSealedValuesOpenOnlyWhereTheyBelong(t *testing.T) {
	ours, theirs := fresh(t), fresh(t)
	random := rand.NewChaCha8([32]byte{1})
	for size := range 100 {
		value := make([]byte, size)
		_, _ = random.Read(value)
		sealed := ours.Seal("a", value)
		if got, err := ours.Unseal("a", sealed); err != nil || !bytes.Equal(got, value) {
			t.Fatalf("%x came back as %x, %v", value, got, err)
		}
		_, labelErr := ours.Unseal("b", sealed)
		_, secretErr := theirs.Unseal("a", sealed)
		_, cutErr := ours.Unseal("a", sealed[:len(sealed)-4])
		if labelErr == nil || secretErr == nil || cutErr == nil {
			t.Fatalf("another label, another secret and a cut value gave %v, %v, %v", labelErr, secretErr, cutErr)
		}
	}
}

func TestPrintingShowsOnlyTheID(t *testing.T) {
	s := fresh(t)
	if got, want := fmt.Sprintf("%v %#v", s, s), s.ID()+" "+s.ID(); got != want {
		t.Errorf("printed as %s", got)
	}
}
