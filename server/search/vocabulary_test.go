package search

import (
	"strings"
	"testing"
)

func TestVocabularyErrorNamesTheLine(t *testing.T) {
	if _, err := parseVocabulary("# Title\n\nquiz: test | prova\n"); err == nil || !strings.Contains(err.Error(), "line 3") {
		t.Errorf("got %v", err)
	}
}

func FuzzVocabulary(f *testing.F) {
	for _, seed := range []string{"-: the | o | el\n!a/b? c: the test, x .. y | | z", "?: test | |", "a: .. test, test .. | |"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		v, err := parseVocabulary(text)
		if err != nil {
			return
		}
		ix := &Index{vocabulary: v}
		for _, id := range ix.understand("the test x and y").ideas {
			if len(id.terms) == 0 {
				t.Errorf("%q gave an idea without terms", text)
			}
		}
	})
}
