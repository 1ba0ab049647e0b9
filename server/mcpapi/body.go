package mcpapi

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
)

const (
	// smallBody is the size up to which a request needs no room.
	smallBody = 64 << 10
	// A request takes many times its size once it is parsed. These are how many of
	// the largest size may be open at once.
	roomPerKey, roomInAll = 2, 4
	// bodyTime keeps a sender that stalls from holding its room.
	bodyTime = time.Minute
)

// room counts the bytes of the large requests that are open.
type room struct {
	largest int64

	mu    sync.Mutex
	total int64
	byKey map[string]int64
}

// take returns what gives the room back, or nil if there is not enough.
func (m *room) take(key string, size int64) (leave func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.byKey[key]+size > roomPerKey*m.largest || m.total+size > roomInAll*m.largest {
		return nil
	}
	m.byKey[key] += size
	m.total += size
	return func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.total -= size
		if m.byKey[key] -= size; m.byKey[key] == 0 {
			delete(m.byKey, key)
		}
	}
}

// receive reads a request's body, which stays readable, and has answer deal with it.
// It refuses a body that is too large, stalls, or finds no room.
func (m *room) receive(w http.ResponseWriter, r *http.Request, key string, answer func(body []byte)) {
	refuse := func(status int, why string) {
		w.Header().Set("Connection", "close") // Or the server would wait for the rest.
		http.Error(w, why, status)
	}
	connection := http.NewResponseController(w)
	_ = connection.SetReadDeadline(time.Now().Add(bodyTime)) // Only a test's recorder has no deadlines.
	var body bytes.Buffer
	_, err := body.ReadFrom(io.LimitReader(r.Body, smallBody+1))
	if err == nil && body.Len() > smallBody && r.ContentLength <= m.largest {
		size := r.ContentLength
		if size < 0 {
			size = m.largest
		}
		leave := m.take(key, size)
		if leave == nil {
			w.Header().Set("Retry-After", "5")
			refuse(http.StatusTooManyRequests, "too many large requests are open: try again in 5 s")
			return
		}
		defer leave()
		_, err = body.ReadFrom(io.LimitReader(r.Body, m.largest+1-int64(body.Len())))
	}
	switch {
	case max(r.ContentLength, int64(body.Len())) > m.largest:
		refuse(http.StatusRequestEntityTooLarge, fmt.Sprintf("the request is over the limit of %s: split it, or send a file by moodle_request_file_upload", humanize.IBytes(uint64(m.largest))))
	case err != nil:
		refuse(http.StatusBadRequest, fmt.Sprintf("the request was cut off, or took over %s to arrive: try again", bodyTime))
	default:
		_ = connection.SetReadDeadline(time.Time{}) // Or it would cancel a long call.
		r.Body = io.NopCloser(&body)
		answer(body.Bytes())
	}
}
