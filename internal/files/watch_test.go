package files

import (
	"context"
	"io/fs"
	"os"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"
)

// watching starts a watch that is stalled until its events are taken. The channel closes when it ends.
func watching(t *testing.T, d Dir, req WatchRequest) (events <-chan string, ended *error) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	out, ready, ended := make(chan string), make(chan struct{}), new(error)
	go func() {
		defer close(out)
		*ended = d.Watch(ctx, req, func() { close(ready) }, func(e Event) error {
			select {
			case out <- e.Type + " " + e.Name:
			case <-ctx.Done():
			}
			return nil
		})
	}()
	select {
	case <-ready:
	case <-out:
	}
	return out, ended
}

func TestWatchFollowsATree(t *testing.T) {
	d := dirWith(t, map[string]string{"top/old/f": ""})
	top := d.Root + "/top/"
	events, ended := watching(t, d, WatchRequest{"top", true})
	await := func(err error, want string) {
		t.Helper()
		check(t, err)
		for event := range events {
			if strings.Contains(event, TempPrefix) {
				t.Errorf("got %q", event)
			} else if event == want {
				return
			}
		}
		t.Fatalf("no %q before %v", want, *ended)
	}
	await(os.WriteFile(top+"old/f", []byte("x"), 0o644), "write old/f")
	await(os.Chmod(top+"old/f", 0o600), "chmod old/f")
	await(errOf(d.Write(t.Context(), WriteRequest{top + "a/b/c", "x"})), "create a/b/c")
	if runtime.GOOS == "linux" {
		await(errOf(d.Write(t.Context(), WriteRequest{top + "old/f", "y"})), "write old/f")
	}
	await(os.Rename(top+"a", top+"z"), "rename a")
	await(nil, "create z/b/c")
	await(os.Remove(top+"z/b/c"), "remove z/b/c")
	await(os.RemoveAll(top), "remove .")
	<-events
	wantError(t, *ended, fs.ErrNotExist, "top: was removed")

	_, ended = watching(t, d, WatchRequest{Path: "top"})
	wantError(t, *ended, fs.ErrNotExist, "top: no such file")
}

func TestWatchReportsAnOverflow(t *testing.T) {
	setting, _ := os.ReadFile("/proc/sys/fs/inotify/max_queued_events")
	queue, err := strconv.Atoi(strings.TrimSpace(string(setting)))
	if err != nil || queue > 1<<16 {
		t.Skip("needs inotify with a queue that can be filled")
	}
	d := dirWith(t, map[string]string{"0": "", "1": ""})
	events, ended := watching(t, d, WatchRequest{})
	for i := range queue + 5000 {
		check(t, os.Chmod(d.resolve(strconv.Itoa(i%2)), 0o600))
	}
	for open := true; open; {
		_, open = <-events
	}
	wantError(t, *ended, ErrTooLarge, "some were lost")
}
