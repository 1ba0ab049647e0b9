package browsertest

import (
	"fmt"

	"github.com/chromedp/chromedp"
)

// LogInToMoodle fills in and sends Moodle's login form, which must be showing.
func (b *Browser) LogInToMoodle(username, password string) {
	b.Fill("#username", username)
	// Moodle rebuilds this field from its HTML at some moment, and loses a typed value.
	Run(b, chromedp.Evaluate[string](fmt.Sprintf(`document.querySelector("#password").defaultValue = %q`, password)))
	b.Follow("#loginbtn")
}
