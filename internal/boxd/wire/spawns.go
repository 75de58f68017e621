package wire

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/boxgate/boxgate/internal/rawsock"
)

// A SpawnStream is a call of [Spawns]. Every process in the box waits for it, so
// it spares them JSON: a spawn is a frame of strings with a NUL between them,
// which none can hold, and an allow that changes nothing is an empty frame.
type SpawnStream struct{ *Stream }

type bufferedConn struct {
	net.Conn
	reader *bufio.Reader
}

func (c bufferedConn) Read(p []byte) (int, error) { return c.reader.Read(p) }

func newSpawnStream(conn net.Conn) SpawnStream {
	conn = rawsock.Wrap(conn)
	return SpawnStream{NewStream(bufferedConn{conn, bufio.NewReader(conn)})}
}

// OpenSpawns calls [Spawns].
func OpenSpawns(session Session) (SpawnStream, error) {
	stream, err := Spawns.Open(context.Background(), session, None{})
	if err != nil {
		return SpawnStream{}, err
	}
	_ = stream.SetDeadline(time.Now().Add(frameTimeout)) // the read reports a closed stream
	if _, err := Spawns.Reply(stream); err != nil {
		stream.Close()
		return SpawnStream{}, err
	}
	return newSpawnStream(stream.Conn), nil
}

// Ask sends a spawn, and waits for its ruling.
func (s SpawnStream) Ask(spawn *Spawn) (ruling Ruling, err error) {
	by := spawn.Interpreter
	fixed := []string{spawn.Program, spawn.Executable, spawn.Cwd, spawn.Parent, by.Program, by.Executable, by.Arg, spawn.Clearance, strconv.Itoa(len(spawn.Marks))}
	if err := s.writeFrame([]byte(strings.Join(slices.Concat(fixed, spawn.Marks, spawn.Argv), "\x00"))); err != nil {
		return ruling, err
	}
	frame, err := s.readFrame()
	if err != nil || len(frame) == 0 {
		return Ruling{Marks: spawn.Marks}, err
	}
	err = json.Unmarshal(frame, &ruling)
	return ruling, err
}

func parseSpawn(frame []byte) (Spawn, error) {
	const fixed, maxFields = 9, 1 << 20 // Linux takes fewer arguments
	f := strings.SplitN(string(frame), "\x00", maxFields)
	if len(f) >= fixed {
		if marks, err := strconv.Atoi(f[fixed-1]); err == nil && marks >= 0 && marks <= len(f)-fixed {
			return Spawn{
				Program: f[0], Executable: f[1], Cwd: f[2], Parent: f[3], Interpreter: Interpreter{f[4], f[5], f[6]},
				Lineage: Lineage{f[7], f[fixed : fixed+marks]}, Argv: f[fixed+marks:],
			}, nil
		}
	}
	return Spawn{}, errors.New("a spawn is malformed")
}

// ServeSpawns is the other side of [OpenSpawns].
func ServeSpawns(stream *Stream, rule func(Spawn) (Ruling, error)) error {
	for s := newSpawnStream(stream.Conn); ; {
		frame, err := s.readFrame()
		if err != nil {
			return err
		}
		spawn, err := parseSpawn(frame)
		if err != nil {
			return err
		}
		switch ruling, ruleErr := rule(spawn); {
		case ruleErr != nil:
			err = ruleErr
		case ruling.Held || ruling.Denial != nil || !slices.Equal(ruling.Marks, spawn.Marks):
			err = s.Send(ruling)
		default:
			err = s.writeFrame(nil)
		}
		if err != nil {
			return err
		}
	}
}
