package audit

import (
	"strconv"
	"strings"
	"time"

	"golang.org/x/time/rate"
)

const (
	// How many entries a lane keeps.
	keptRoutine = 1000
	keptOthers  = 5000

	// A lane's verdicts get entries of their own at this rate. Beyond it each second
	// takes a few more as they are, then a few by their first word, and then one for the rest.
	burst, perSecond = 100, 10
	exactPerSecond   = 16
	summaryPerSecond = 16
)

// A laneKey sorts a box's verdicts by kind. An entry pushes out only older ones of its own lane.
type laneKey struct {
	team, box                     string
	action, phase, decision, mode string
	answered                      bool
}

func laneOf(v *Verdict) laneKey {
	return laneKey{v.Team, v.Box, v.Action, v.Phase, v.Decision, v.Mode, v.Approver != ""}
}

// name tells the lane from the others of its box.
func (k laneKey) name() string {
	return strings.Join([]string{k.action, k.phase, k.decision, k.mode, strconv.FormatBool(k.answered)}, " ")
}

type lane struct {
	laneKey
	capacity int
	limiter  *rate.Limiter

	// Guarded by Log.mu.
	pending  map[Verdict]*Entry
	overRate int // entries in this second
	lastUsed time.Time

	// Guarded by Log.writing.
	stored []uint64 // oldest first
	loaded bool
}

func newLane(v *Verdict) *lane {
	l := &lane{laneKey: laneOf(v), capacity: keptOthers, limiter: rate.NewLimiter(perSecond, burst), pending: map[Verdict]*Entry{}}
	if v.routine() {
		l.capacity = keptRoutine
	}
	return l
}

// add counts a verdict. It returns the entry if that is new, and whether it is within the lane's rate.
func (l *lane) add(v Verdict) (added *Entry, inRate bool) {
	entry := l.pending[v]
	if entry == nil {
		l.lastUsed = time.Now()
		if inRate = l.limiter.AllowN(l.lastUsed, 1); !inRate && l.overRate >= exactPerSecond {
			if v = v.summary(true); l.pending[v] == nil && l.overRate >= exactPerSecond+summaryPerSecond {
				v = v.summary(false)
			}
			entry = l.pending[v]
		}
	}
	if entry == nil {
		entry = &Entry{Time: l.lastUsed.UTC(), Verdict: v}
		if l.pending[v], added = entry, entry; !inRate {
			l.overRate++
		}
	}
	entry.Count++
	return added, inRate
}

// push notes a stored entry, and returns those that no longer fit.
func (l *lane) push(seq uint64) (dropped []Place) {
	for l.stored = append(l.stored, seq); len(l.stored) > l.capacity; l.stored = l.stored[1:] {
		dropped = append(dropped, Place{l.team, l.box, l.stored[0]})
	}
	return dropped
}
