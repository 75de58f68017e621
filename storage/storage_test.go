package storage_test

import (
	"fmt"
	"log/slog"
	"os"
	"reflect"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/review"
	"github.com/boxgate/boxgate/storage"
)

var quiet = slog.New(slog.DiscardHandler)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// reopened returns the store that fill wrote, as a later gateway finds it.
func reopened(t *testing.T, fill func(*storage.Store)) *storage.Store {
	dir := t.TempDir()
	s, err := storage.Open(dir, quiet)
	check(t, err)
	fill(s)
	check(t, s.Close())
	s, err = storage.Open(dir, quiet)
	check(t, err)
	t.Cleanup(func() { check(t, s.Close()) })
	return s
}

func TestSimultaneousWritesOfAnySizeAreAllKept(t *testing.T) {
	const writers = 300
	name := func(i int) string {
		if i%100 == 1 {
			return strings.Repeat("x", 4<<20)
		}
		return strings.Repeat("x", i%3*(31<<10)) // together, more than a transaction holds
	}
	s := reopened(t, func(s *storage.Store) {
		var all sync.WaitGroup
		for i := range writers {
			all.Go(func() {
				if err := s.PutBox(box.Record{ID: fmt.Sprint(i), Name: name(i)}); err != nil {
					t.Error(err)
				}
			})
		}
		all.Wait()
		check(t, s.DeleteBox("0"))
	})
	records, err := s.Boxes()
	check(t, err)
	if len(records) != writers-1 {
		t.Errorf("got %d boxes", len(records))
	}
}

func TestActivityOfManyBoxesFitsOneCall(t *testing.T) {
	want := map[string]box.Activity{}
	for i := range 30_000 {
		want[fmt.Sprint(i)] = box.Activity{LastUsed: time.Duration(i), Ports: []int{i}}
	}
	got, uptime, err := reopened(t, func(s *storage.Store) { check(t, s.PutActivity(want, time.Hour)) }).Activity()
	check(t, err)
	if uptime != time.Hour || !reflect.DeepEqual(got, want) {
		t.Errorf("got %d activities, and an uptime of %v", len(got), uptime)
	}
}

func TestOnlyReviewsWithoutAnOutcomeWait(t *testing.T) {
	s := reopened(t, func(s *storage.Store) {
		check(t, s.PutReviews(review.Change{Reviews: []review.Review{{ID: "old"}}}))
		check(t, s.PutReviews(review.Change{Reviews: []review.Review{{ID: "new"}, {ID: "old", Outcome: review.Superseded}}}))
	})
	waiting, err := s.WaitingReviews()
	check(t, err)
	old, err := s.Review("old")
	check(t, err)
	if len(waiting) != 1 || waiting[0].ID != "new" || old.Outcome != review.Superseded {
		t.Errorf("waiting: %v; the old one: %v", waiting, old)
	}
}

func TestStoreOfUnknownFormatIsRefused(t *testing.T) {
	dir := t.TempDir()
	s, err := storage.Open(dir, quiet)
	check(t, err)
	check(t, s.Close())
	for want, spoil := range map[string]func(string) error{
		"is missing":             os.Remove,
		"does not hold a format": func(path string) error { return os.WriteFile(path, nil, 0o600) },
		"upgrade boxgate":        func(path string) error { return os.WriteFile(path, fmt.Append(nil, storage.Format+1), 0o600) },
	} {
		check(t, spoil(dir+"/FORMAT"))
		if _, err := storage.Open(dir, quiet); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
