package boxd

import (
	"errors"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/boxgate/boxgate/internal/boxd/wire"
	"github.com/boxgate/boxgate/internal/mask"
)

// inputPatience is for a process that reads none of its input.
const inputPatience = 10 * time.Second

// stdio is boxd's side of a process's input and outputs.
type stdio struct {
	stdout, stderr *capture
	changed        notifier // told of each piece of output
	terminal       bool

	feeding chan struct{} // a lock with a timeout, which keeps each piece of input whole and in order
	stdin   *os.File      // nil if the process has no input
}

func (d *Daemon) newStdio() *stdio {
	s := &stdio{feeding: make(chan struct{}, 1)}
	s.stdout, s.stderr = newCapture(&d.masks, &s.changed), newCapture(&d.masks, &s.changed)
	return s
}

// connect returns the process's own three files, which the caller must close whatever the error.
func (s *stdio) connect(cmd wire.Command) (theirs [3]*os.File, err error) {
	if cmd.Terminal != nil {
		return s.connectTerminal(*cmd.Terminal)
	}
	if cmd.KeepStdin || len(cmd.Stdin) > 0 {
		theirs[0], s.stdin, err = os.Pipe()
	} else {
		theirs[0], err = os.Open(os.DevNull)
	}
	var outErr, errErr error
	if theirs[1], outErr = s.stdout.pipe(); cmd.MergeOutput {
		theirs[2] = theirs[1]
	} else {
		theirs[2], errErr = s.stderr.pipe()
	}
	for _, f := range theirs {
		f.Fd() // makes it blocking, as programs expect
	}
	return theirs, errors.Join(err, outErr, errErr)
}

func (s *stdio) connectTerminal(size wire.Size) (theirs [3]*os.File, err error) {
	master, slave, err := pty.Open()
	if errors.Is(err, syscall.ENOSPC) {
		return theirs, wire.Exhausted.Errorf("the box is at its limit of terminals")
	} else if err != nil {
		return theirs, err
	}
	slave.Fd()
	err = syscall.SetNonblock(int(master.Fd()), true)
	s.terminal, s.stdin, s.stdout.leeway = true, master, mask.Echo
	err = errors.Join(err, s.resize(size))
	s.stdout.drain(master)
	return [3]*os.File{slave, slave, slave}, err
}

func (s *stdio) resize(size wire.Size) (err error) {
	if !s.terminal {
		return wire.Invalid.Errorf("this command has no terminal")
	}
	raw, _ := s.stdin.SyscallConn() // fails only for a nil file
	if raw.Control(func(fd uintptr) {
		err = unix.IoctlSetWinsize(int(fd), unix.TIOCSWINSZ, &unix.Winsize{Col: size.Cols, Row: size.Rows})
	}) != nil {
		return wire.Exists.Errorf("the terminal has ended")
	}
	return err
}

// feed writes to the process's input, and then perhaps ends that.
func (s *stdio) feed(input wire.Input) error {
	if s.stdin == nil {
		return wire.Exists.Errorf(`this command takes no input; start it with "keepStdin": true`)
	}
	select {
	case s.feeding <- struct{}{}:
		defer func() { <-s.feeding }()
	case <-time.After(inputPatience):
		return wire.Exhausted.Errorf("the command has not read its earlier input; it has taken 0 of these %d bytes", len(input.Data))
	}
	data := input.Data
	if input.End && s.terminal {
		data = append(data, 'D'&0x1f)
	}
	for sent := 0; sent < len(data); {
		_ = s.stdin.SetWriteDeadline(time.Now().Add(inputPatience)) // the write reports a closed file
		n, err := s.stdin.Write(data[sent:])
		switch sent += n; {
		case errors.Is(err, os.ErrDeadlineExceeded) && n == 0:
			return wire.Exhausted.Errorf("the command is not reading its input; it has taken %d of these %d bytes", sent, len(data))
		case err != nil && !errors.Is(err, os.ErrDeadlineExceeded):
			return wire.Exists.Errorf("the command's input is closed")
		}
	}
	if input.End {
		s.closeStdin()
	}
	return nil
}

// feedFirst gives the input that came with the command, however long that takes to read it.
func (s *stdio) feedFirst(cmd wire.Command) {
	if len(cmd.Stdin) == 0 {
		return
	}
	s.feeding <- struct{}{}
	go func() {
		defer func() { <-s.feeding }()
		if _, _ = s.stdin.Write(cmd.Stdin); !cmd.KeepStdin { // it need not read it all
			s.closeStdin()
		}
	}()
}

func (s *stdio) closeStdin() {
	if !s.terminal { // whose file is its output too
		s.stdin.Close()
	}
}

// A notifier wakes those who wait for a change.
type notifier struct {
	mu   sync.Mutex // guards next
	next chan struct{}
}

// wait returns a channel that is closed at the next change.
func (n *notifier) wait() <-chan struct{} {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.next == nil {
		n.next = make(chan struct{})
	}
	return n.next
}

func (n *notifier) notify() {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.next != nil {
		close(n.next)
		n.next = nil
	}
}
