package guard

import (
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/boxgate/boxgate/internal/boxd/wire"
	"github.com/boxgate/boxgate/policies/abi"
)

func TestAnUnansweredPromptDeniesAfterFiveMinutes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, began := guardOf(answering("ask", abi.Prompt, nil)), time.Now()
		err := check(t.Context(), g, Subject{}, "ask")
		if time.Since(began) != 5*time.Minute || !strings.Contains(err.Error(), "nobody answered") || len(g.Waiting("", "")) > 0 {
			t.Errorf("after %v: %v", time.Since(began), err)
		}
	})
}

func TestOneBoxCannotBuryTheOthersPrompts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := guardOf(answering("ask", abi.Prompt, nil))
		for box := range strings.SplitSeq(strings.Repeat("a", maxWaitingInBox)+"b", "") {
			go check(t.Context(), g, Subject{Box: box}, "ask") //nolint:errcheck // it ends with the test
		}
		synctest.Wait()
		if err := check(t.Context(), g, Subject{Box: "a"}, "ask"); !strings.Contains(err.Error(), "too many") || len(g.Waiting("", "b")) != 1 {
			t.Error(err)
		}
	})
}

func TestWhatAnApprovalOfTheTextCovers(t *testing.T) {
	always := fakePolicy{"ask.wasm", abi.ProcessSpawn, func(req *abi.Request) (abi.Verdict, error) {
		return abi.Verdict{Decision: abi.Prompt, Reason: "about " + req.Name()}, nil
	}}
	for script, spawns := range map[string]map[string]bool{
		"git push origin":   {"git|push|origin": true, "git|push": false, "git|push|origin|-f": false, "git|push origin": false, "hg|push|origin": false},
		"git push $r main":  {"git|push|a|b|main": true, "git|push|main": true, "git|push|a": false},
		"rm '*'":            {"rm|*": true, "rm|a": false},
		"/opt/bin/rm *.tmp": {"rm|a.tmp|b.tmp": true},
		"$x":                {"curl": false},
	} {
		synctest.Test(t, func(t *testing.T) {
			g := guardOf(always)
			go func() {
				synctest.Wait()
				_, _ = g.Answer("", g.Waiting("", "")[0].ID, Answer{Approved: true, By: "a person"}, false)
			}()
			cleared, err := g.CheckCommand(t.Context(), Subject{}, Script{Text: script})
			if err != nil {
				t.Fatal(err)
			}
			for words, covered := range spawns {
				argv := strings.Split(words, "|")
				spawn := wire.Spawn{Program: "/usr/bin/" + argv[0], Argv: argv, Lineage: wire.Lineage{Clearance: cleared}}
				ruling, _ := g.CheckSpawn(t.Context(), "", "", spawn, false)
				if ruling.Held == covered {
					t.Errorf("%s, then %s: %+v", script, words, ruling)
				}
				spawn.Argv, spawn.Marks = append(slices.Clip(argv), "more"), []string{beyondText}
				if other, _ := g.CheckSpawn(t.Context(), "", "", spawn, false); !other.Held {
					t.Errorf("%s covers what another program starts", script)
				}
			}
		})
	}
}
