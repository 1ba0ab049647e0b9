package main

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
)

// standIn answers at once with what Moodle answered the first time it got the
// same request.
func standIn(moodle string) *httptest.Server {
	var replies sync.Map
	return httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		request := r.URL.RequestURI() + " " + string(body)
		reply, known := replies.Load(request)
		if err == nil && !known {
			reply, err = new(trial).send(r.Context(), r.Method, moodle+"/webservice/rest/server.php?"+r.URL.RawQuery,
				http.Header{"Content-Type": r.Header["Content-Type"]}, string(body))
		}
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		replies.Store(request, reply)
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(reply.([]byte)) // The caller reports a broken connection.
	}))
}

// ownTimes fills in each call's time through a Bedel whose Moodle is instant,
// less the one round trip that a direct call also makes.
func (b *bench) ownTimes(ctx context.Context, rows []measured) error {
	instant := standIn(b.site.URL)
	defer instant.Close()
	s, err := b.serve(ctx, "--moodle-dial", instant.URL)
	if err != nil {
		return err
	}
	defer s.stop()
	roundTrip, err := timed(b.ownRepeats, func(t *trial) (any, error) {
		return passThrough{instant.URL, b.direct.token}.call(ctx, t, "core_group_get_course_groups", args{"courseid": b.school.Large.ID})
	})
	if err != nil {
		return err
	}
	for i, row := range rows {
		repeats := b.ownRepeats
		if row.grows {
			repeats = b.repeats
		}
		ms, err := timed(repeats, func(t *trial) (any, error) { return row.job.bedel(ctx, s.mcpClient, t) })
		if err != nil {
			return err
		}
		rows[i].ownMS = ms - roundTrip
	}
	return nil
}
