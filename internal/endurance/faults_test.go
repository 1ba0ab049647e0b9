package endurance

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

var kills = flag.Int("kills", 20, "times to kill the server")

const callTime = 5 * time.Second

var shortCalls = fmt.Sprintf("[limits]\ncall_time = %q\n", callTime)

// unheard has Moodle do a request whose answer nobody gets.
func unheard(r *http.Request, moodle http.Handler, after time.Duration) {
	body, _ := io.ReadAll(r.Body) // Moodle refuses a cut one.
	r = r.WithContext(context.WithoutCancel(r.Context()))
	r.Body = io.NopCloser(bytes.NewReader(body))
	time.Sleep(after)
	moodle.ServeHTTP(httptest.NewRecorder(), r)
}

const errorPage = "<!DOCTYPE html><html><head><title>Error</title></head><body><p>Something went wrong</p></body></html>"

func TestFaultsOfMoodle(t *testing.T) {
	r := newRig(t, t.TempDir(), shortCalls)
	tr := startTraffic(r)
	misbehaving := func(how misbehaviour) func() { return func() { r.moodle.misbehave(how) } }
	page := func(status int) func() {
		return misbehaving(func(w http.ResponseWriter, req *http.Request, moodle http.Handler) {
			unheard(req, moodle, 0)
			w.WriteHeader(status)
			fmt.Fprint(w, errorPage)
		})
	}
	tr.recovered(t)
	for _, fault := range []struct {
		name       string
		begin, end func()
	}{
		{"down", func() { r.moodle.down() }, r.moodle.up},
		{"slow", misbehaving(func(_ http.ResponseWriter, req *http.Request, moodle http.Handler) {
			unheard(req, moodle, callTime+time.Second)
		}), r.moodle.behave},
		{"answering HTML", page(http.StatusOK), r.moodle.behave},
		{"behind a failing gateway", page(http.StatusBadGateway), r.moodle.behave},
		{"hanging up after its work", misbehaving(func(_ http.ResponseWriter, req *http.Request, moodle http.Handler) {
			unheard(req, moodle, 0)
			panic(http.ErrAbortHandler)
		}), r.moodle.behave},
		{"database restarting", func() { r.database.down() }, r.database.up},
		{"database frozen", r.database.frozen.Lock, r.database.frozen.Unlock},
	} {
		t.Run(fault.name, func(t *testing.T) {
			fault.begin()
			defer func() {
				fault.end()
				t.Logf("calls worked again after %s", tr.recovered(t))
			}()
			read, write := tr.await(t, "calls to fail", func(c call) bool { return c.err != nil })
			for _, c := range []call{read, write} {
				t.Logf("after %s: %v", c.end.Sub(c.start).Round(time.Millisecond), c.err)
				// A client that is told 401 throws its key away.
				if _, answered := errors.AsType[refusal](c.err); !answered || strings.HasPrefix(c.err.Error(), "401") || strings.Contains(c.err.Error(), "<p>") {
					t.Errorf("that is not a clear refusal")
				}
			}
			time.Sleep(2 * time.Second)
		})
	}
	tr.reckon()
}

func TestFaultOfAFullDisk(t *testing.T) {
	needBinary(t)
	disk := t.TempDir()
	if out, err := exec.Command("mount", "-t", "tmpfs", "-o", "size=32m,mode=700", "tmpfs", disk).CombinedOutput(); err != nil {
		t.Skipf("needs to mount a small tmpfs, which takes root: %v: %s", err, out)
	}
	t.Cleanup(func() { check(t, exec.Command("umount", disk).Run()) })
	tr := startTraffic(newRig(t, disk, ""))
	tr.recovered(t)
	time.Sleep(2 * time.Second)

	ballast := filepath.Join(disk, "ballast")
	if err := os.WriteFile(ballast, make([]byte, 32<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
		t.Fatalf("filling the disk: %v", err)
	}
	// SQLite first uses up the room that its files have.
	_, write := tr.await(t, "writes to be refused while reads work", func(c call) bool { return c.write == (c.err != nil) })
	if t.Logf("a write gave: %v", write.err); !strings.Contains(write.err.Error(), "was not sent") {
		t.Error("that does not say that nothing was changed")
	}
	time.Sleep(5 * time.Second)
	check(t, os.Remove(ballast))
	t.Logf("calls worked again after %s", tr.recovered(t))
	tr.reckon()
}

func TestFaultOfBeingKilled(t *testing.T) {
	r := newRig(t, t.TempDir(), "")
	tr := startTraffic(r)
	random := rand.New(rand.NewPCG(4, 0))
	var restarts times
	for range *kills {
		tr.recovered(t)
		time.Sleep(time.Duration(random.Int64N(int64(2 * time.Second))))
		start := time.Now()
		r.crash()
		restarts.add(time.Since(start))
	}
	tr.recovered(t)
	t.Logf("restarts: %s", describe(&restarts))
	tr.reckon()
}
