//go:build !wasip1

package main

import (
	"reflect"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/boxgate/boxgate/policies/abi"
	"github.com/boxgate/boxgate/policies/sdk"
)

func started(t *testing.T, action abi.Action, values ...string) sdk.Policy {
	t.Helper()
	sdk.ClearStore()
	p := newPolicy()
	if err := p.Settings[string(action)](values); err != nil {
		t.Fatal(err)
	}
	if err := p.Start(&p); err != nil {
		t.Fatal(err)
	}
	return p
}

func TestEachProgramOfABoxCountsOnce(t *testing.T) {
	p := started(t, abi.ProcessSpawn, "2", "1h")
	if p.HTTPRequest != nil || p.NetworkEgress != nil {
		t.Error("it subscribes to what has no limit")
	}
	for i, step := range []struct {
		box   string
		flags abi.Flags
		want  abi.Decision
	}{
		{"a", sdk.Rechecked, abi.Allow}, {"a", sdk.Builtin, abi.Allow}, {"a", 0, abi.Allow},
		{"a", sdk.Inherited, abi.Allow}, {"a", 0, abi.Deny}, {"b", 0, abi.Allow},
	} {
		if v := p.ProcessSpawn(&sdk.Request{Action: abi.ProcessSpawn, Box: step.box, Flags: step.flags}); v.Decision != step.want {
			t.Errorf("step %d: got %+v", i, v)
		}
	}
}

func TestAVisitorIsToldWhenToComeBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := started(t, abi.HTTPRequest, "1", "1m")
		visit := func(client string, want sdk.Verdict) {
			t.Helper()
			if got := p.HTTPRequest(&sdk.Request{Action: abi.HTTPRequest, Box: "a", Client: client}); !reflect.DeepEqual(got, want) {
				t.Errorf("got %+v, want %+v", got, want)
			}
		}
		visit("192.0.2.1", sdk.Allow())
		time.Sleep(20500 * time.Millisecond)
		visit("192.0.2.1", sdk.Deny("the limit for httpRequest is 1 in 1m; try again in 40 s").WithStatus(429).WithResponseHeader("Retry-After", "40"))
		visit("192.0.2.2", sdk.Allow())
		time.Sleep(40 * time.Second)
		visit("192.0.2.1", sdk.Allow())
	})
}

func TestBadLimitsAreRefused(t *testing.T) {
	for _, values := range []string{"", "600", "0 1m", "600 0s", "600 minute", "many 1m", "1 1s 2 1m"} {
		if _, err := parseLimit(strings.Fields(values)); err == nil {
			t.Errorf("%q is taken", values)
		}
	}
}
