package ledger

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/bedel-mcp/bedel/server/chat/model"
)

// Amount is credits, in millionths.
type Amount int64

// Credit is one credit. What it stands for is the owner's choice.
const Credit Amount = 1_000_000

// String is exact, and is read back by [ParseAmount].
func (a Amount) String() string {
	if a < 0 {
		return "-" + (-a).String()
	}
	return strings.TrimSuffix(strings.TrimRight(fmt.Sprintf("%d.%06d", a/Credit, a%Credit), "0"), ".")
}

// ErrAmount is the error of [ParseAmount].
var ErrAmount = errors.New("give a number with at most nine digits and six decimals, without thousands separators")

var (
	amountPattern = regexp.MustCompile(`^([-+]?)(\d{0,9})(?:[.,](\d{1,6}))?$`)
	// thousands is a number that reads differently from one country to the next.
	thousands = regexp.MustCompile(`^[-+]?[1-9]\d{0,2},\d{3}$`)
)

// ParseAmount reads credits written with a decimal point or comma.
func ParseAmount(text string) (Amount, error) {
	text = strings.TrimSpace(text)
	m := amountPattern.FindStringSubmatch(text)
	if m == nil || m[2]+m[3] == "" || thousands.MatchString(text) {
		return 0, ErrAmount
	}
	n, err := strconv.ParseInt(m[1]+m[2]+(m[3] + "000000")[:6], 10, 64)
	return Amount(n), err
}

// Rates are the prices of a million tokens of each kind.
type Rates struct{ Input, Output, CacheRead, CacheWrite Amount }

// MaxRate keeps the price of any plausible usage within an int64.
const MaxRate = 10_000 * Credit

// Cost prices a usage, rounded up to a millionth of a credit.
func (r Rates) Cost(u model.Usage) Amount {
	u = u.Plausible()
	const per = 1_000_000
	sum := Amount(u.Input)*r.Input + Amount(u.Output)*r.Output + Amount(u.CacheRead)*r.CacheRead + Amount(u.CacheWrite)*r.CacheWrite
	return (sum + per - 1) / per
}

// Most is the most that a request can cost.
func (r Rates) Most(req model.Request) Amount {
	dearest := Rates{Input: max(r.Input, r.CacheRead, r.CacheWrite), Output: r.Output}
	return dearest.Cost(model.Usage{Input: req.MaxInput(), Output: req.MaxTokens})
}
