package endurance

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/bedel-mcp/bedel/internal/moodletest"
)

var web = &http.Client{
	Timeout:       150 * time.Second, // Past the default call_time.
	Transport:     &http.Transport{MaxIdleConnsPerHost: 1000},
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

type object = map[string]any

// refusal is an error that Bedel answered with. Any other error means no answer.
type refusal string

func (r refusal) Error() string { return string(r) }

// errWrong is an answer that is not the one asked for.
var errWrong = errors.New("wrong answer")

func send(method, url string, header http.Header, body io.Reader) ([]byte, error) {
	req, err := http.NewRequest(method, url, body)
	if err != nil {
		return nil, err
	}
	req.Header = header
	return do(req)
}

func do(req *http.Request) ([]byte, error) {
	resp, err := web.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	data, err := io.ReadAll(resp.Body)
	if err == nil && resp.StatusCode >= http.StatusBadRequest {
		err = refusal(fmt.Sprintf("%s: %.500s", resp.Status, data))
	}
	return data, err
}

func bearer(secret string) http.Header {
	return http.Header{"Authorization": {"Bearer " + secret}, "Content-Type": {"application/json"},
		"Accept": {"application/json, text/event-stream"}, "Mcp-Protocol-Version": {"2025-11-25"}}
}

// client is an assistant with a key.
type client struct{ origin, key, keyID, user string }

var requestID atomic.Int64

// run calls moodle_run_tool, and returns the result's text.
func (c client) run(arguments object) (string, error) {
	body, err := json.Marshal(arguments)
	if err != nil {
		return "", err
	}
	return c.runJSON(bytes.NewReader(body))
}

func (c client) runJSON(arguments io.Reader) (string, error) {
	id := requestID.Add(1)
	start := fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"moodle_run_tool","arguments":`, id)
	data, err := send(http.MethodPost, c.origin+"/mcp", bearer(c.key), io.MultiReader(strings.NewReader(start), arguments, strings.NewReader("}}")))
	if err != nil {
		return "", err
	}
	var reply struct {
		ID     int64
		Error  *struct{ Message string }
		Result struct {
			Content [1]struct{ Text string }
			IsError bool
		}
	}
	switch err := json.Unmarshal(data, &reply); {
	case err != nil || reply.ID != id:
		return "", fmt.Errorf("%w: request %d got %.300s", errWrong, id, data)
	case reply.Error != nil:
		return "", refusal(reply.Error.Message)
	case reply.Result.IsError:
		return "", refusal(reply.Result.Content[0].Text)
	}
	return reply.Result.Content[0].Text, nil
}

// read asks who the client is or what a course is called, and checks the answer.
func (c client) read(random *rand.Rand, school moodletest.School) error {
	ask, want := object{"name": "core_webservice_get_site_info", "select": []string{"username"}}, c.user
	if random.IntN(3) > 0 {
		course := school.Small[random.IntN(len(school.Small))]
		ask, want = object{"name": "core_course_get_courses_by_field", "select": []string{"shortname"},
			"arguments": object{"field": "id", "value": fmt.Sprint(course.ID)}}, course.ShortName
	}
	text, err := c.run(ask)
	if err == nil && !strings.Contains(text, `"`+want+`"`) {
		return fmt.Errorf("%w: %s wanted %s and got %.300s", errWrong, c.user, want, text)
	}
	return err
}

// write adds an event to the user's own calendar. Moodle adds another if it is sent again.
func (c client) write(name string) error {
	text, err := c.run(object{"name": "core_calendar_create_calendar_events",
		"arguments": object{"events": []object{{"name": name, "eventtype": "user", "timestart": time.Now().Add(time.Hour).Unix()}}}})
	if err == nil && !strings.Contains(text, name) {
		return fmt.Errorf("%w: adding %s gave %.300s", errWrong, name, text)
	}
	return err
}

// repeat does work, with a pause after each time, until ctx ends.
func repeat(ctx context.Context, pause time.Duration, work func()) {
	for ctx.Err() == nil {
		work()
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
}
