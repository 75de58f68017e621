package e2b

import (
	"fmt"
	"strings"

	"github.com/boxgate/boxgate/internal/api"
	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/problem"
)

// A follower is a stream of a command's output. It keeps its box awake, so a pause must end it.
type follower struct {
	*stream
	gone chan struct{} // closed once it has let go of the box
}

var errPaused = problem.Conflict.New("The command goes on when the sandbox is resumed, and commands.connect follows it again.", "the sandbox was paused")

// dismissFollowers ends the followers of the call's box, and reports whether it had any.
func (c *call) dismissFollowers() (had bool) {
	for key := range c.followers.Range {
		if f := key.(*follower); f.boxID == c.boxID {
			had = true
			f.end(errPaused)
			select {
			case <-f.gone:
			case <-c.ctx.Done():
			}
		}
	}
	return had
}

func processEvent(kind string, event object) object { return object{"event": object{kind: event}} }

// follow sends a command's start, all of its output that is kept, and its end.
func (s *stream) follow(execID string) error {
	f := &follower{s, make(chan struct{})}
	s.followers.Store(f, nil)
	defer s.followers.Delete(f)
	defer close(f.gone)

	feed, err := do[*box.Feed[box.Piece]](s.call, "followExec", api.Args{"execId": execID})
	if err != nil {
		return err
	}
	defer feed.Close()
	first, err := feed.Next()
	if err != nil {
		return err
	}
	s.begin(processEvent("start", object{"pid": first.Process.PID}), processEvent("keepalive", object{}))
	sent := map[string]int64{}
	for {
		piece, err := feed.Next()
		switch {
		case err != nil:
			return err
		case piece.Process != nil:
			return s.sendEnd(piece.Process.Outcome)
		}
		data, err := piece.Decode()
		if err != nil {
			return err
		}
		if lost := piece.Offset - sent[piece.Stream]; lost > 0 {
			data = fmt.Appendf(nil, "\n[%d bytes left out]\n%s", lost, data)
		}
		if sent[piece.Stream] = piece.Next; first.Process.Terminal {
			piece.Stream = "pty"
		}
		s.send(processEvent("data", object{piece.Stream: data}))
	}
}

func (s *stream) sendEnd(o box.Outcome) error {
	switch {
	case o.TimedOut:
		return errTimedOut
	case o.ExitCode == nil: // only a box that misbehaves says so
		return problem.BoxFailed.New("commands.connect follows it again.", "the command's output ended before the command")
	}
	status := fmt.Sprintf("exit status %d", *o.ExitCode)
	end := object{"exitCode": *o.ExitCode, "exited": o.Signal == "", "status": status}
	causes := []string{status}
	if o.Signal != "" {
		causes = append(causes, "ended by "+o.Signal)
	}
	if o.Limit != "" {
		causes = append(causes, "over the box's limit of "+o.Limit)
	}
	for _, denial := range o.Denials {
		causes = append(causes, fmt.Sprintf("%s: %s: %s", problem.PolicyDenied, denial.Input, denial.Reason))
	}
	if *o.ExitCode != 0 || len(o.Denials) > 0 {
		end["error"] = strings.Join(causes, "; ")
	}
	s.send(processEvent("end", end))
	return nil
}
