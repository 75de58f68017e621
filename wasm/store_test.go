package wasm

import (
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/boxgate/boxgate/policies/abi"
	"github.com/boxgate/boxgate/policies/sdk"
)

// natively does with the SDK's stand-in what the faulty guest does with the store.
func natively(req *abi.Request) string {
	switch req.Name() {
	case "count":
		return strconv.FormatInt(sdk.Count("key", time.Minute), 10) + " for " + sdk.TTL("key").String()
	case "set":
		sdk.Set("key", req.Argv[1].Text, time.Second)
	case "delete":
		sdk.Delete("key")
	case "get":
		if value, ok := sdk.Get("key"); ok {
			return "has " + value
		}
	}
	return ""
}

func TestTheStoreAndItsStandInBehaveAlike(t *testing.T) {
	guest, longest := faultyGuest(t), strings.Repeat("v", abi.MaxValueSize)
	synctest.Test(t, func(t *testing.T) {
		p := mustLoad(t, Config{Binary: guest})
		sdk.ClearStore()
		for i, step := range []struct {
			after         time.Duration
			command, want string
		}{
			{0, "get", ""},
			{0, "set ", ""}, {0, "get", "has "},
			{0, "set " + longest, ""}, {999 * time.Millisecond, "get", "has " + longest}, {time.Millisecond, "get", ""},
			{0, "set text", ""}, {0, "count", "1 for 1m0s"}, {45 * time.Second, "count", "2 for 15s"},
			{15 * time.Second, "count", "1 for 1m0s"}, {0, "get", "has \x01\x00\x00\x00\x00\x00\x00\x00"},
			{0, "delete", ""}, {0, "get", ""},
		} {
			time.Sleep(step.after)
			name, arg, _ := strings.Cut(step.command, " ")
			req := sdk.Command(name, arg)
			v, err := p.Judge(t.Context(), req)
			if native := natively(req); err != nil || v.Reason != step.want || native != step.want {
				t.Errorf("step %d: got %q, %v, and natively %q; want %q", i, v.Reason, err, native, step.want)
			}
		}
	})
}

func TestInstancesShareAStoreThatOutlivesASwap(t *testing.T) {
	f, path := mustWatch(t, faultyGuest(t), Config{CacheDir: cacheDir()})
	var judges sync.WaitGroup
	for range 4 {
		judges.Go(func() {
			for range 250 {
				if _, err := f.Judge(t.Context(), sdk.Command("count")); err != nil {
					t.Error(err)
				}
			}
		})
	}
	judges.Wait()
	must(t, os.WriteFile(path, join(faultyGuest(t), code(sectionCustom, 2, 1, 'x')), 0o600))
	must(t, f.Refresh(t.Context()))
	if v, err := f.Judge(t.Context(), sdk.Command("count")); err != nil || !strings.HasPrefix(v.Reason, "1001 for") {
		t.Errorf("got %+v, %v", v, err)
	}
	wantDecision(t, mustLoad(t, Config{Binary: faultyGuest(t)}), sdk.Command("get"), abi.Allow)
}

func TestAFullStoreDropsWhatWasUsedLeastRecently(t *testing.T) {
	s := newStore()
	for i := range abi.MaxKeys {
		s.set(strconv.Itoa(i), "", 0)
	}
	s.get("0")
	s.add("new", 1, 0)
	for key, want := range map[string]bool{"0": true, "1": false, "2": true, "new": true} {
		if _, ok := s.get(key); ok != want {
			t.Errorf("has %q: %v", key, ok)
		}
	}
}
