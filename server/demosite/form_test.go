package demosite

import (
	"fmt"
	"math/rand/v2"
	"net/url"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/bedel-mcp/bedel/generator/catalog"
)

var textList = &catalog.Node{Kind: catalog.Object, Fields: []*catalog.Node{
	{Name: "items", Kind: catalog.List, Item: &catalog.Node{Kind: catalog.Value, Type: "raw"}},
}}

func TestListsKeepArrivalOrder(t *testing.T) {
	random, alphabet := rand.New(rand.NewPCG(1, 2)), []rune("a &=[]%+é\n")
	for range 200 {
		var fields []string
		var want []any
		for _, index := range random.Perm(1 + random.IntN(20)) {
			text := string(alphabet[random.IntN(len(alphabet)):])
			fields = append(fields, url.QueryEscape(fmt.Sprintf("items[%d]", index))+"="+url.QueryEscape(text))
			want = append(want, text)
		}
		got, err := validateObject(textList, parseForm(strings.Join(fields, "&")))
		if diff := cmp.Diff(want, got.list("items")); err != nil || diff != "" {
			t.Fatalf("%v: %v\n%s", fields, err, diff)
		}
	}
}

func FuzzParseForm(f *testing.F) {
	for _, seed := range []string{"items[0]=a&items[]=b", "items=1&items[0][x]=2", "[=&]=%zz&&", "items[0][1]=1&items=2"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, body string) {
		args, err := validateObject(textList, parseForm(body))
		if n := len(args.list("items")); err == nil && (n == 0 || n > strings.Count(body, "&")+1) {
			t.Errorf("%q gave %d items", body, n)
		}
	})
}
