package wire

import (
	"errors"
	"io"
	"net"
	"os"
	"syscall"
)

var errNotLocal = errors.New("files pass only between processes on one machine")

// sendFile passes a descriptor with a single byte, which keeps each one apart
// from its neighbours in the stream.
func sendFile(conn net.Conn, f syscall.Conn) error {
	local, ok := conn.(*net.UnixConn)
	if !ok {
		return errNotLocal
	}
	raw, err := f.SyscallConn()
	if err != nil {
		return err
	}
	var sendErr error
	err = raw.Control(func(fd uintptr) {
		_, _, sendErr = local.WriteMsgUnix([]byte{0}, syscall.UnixRights(int(fd)), nil)
	})
	return errors.Join(err, sendErr)
}

func receiveFile(conn net.Conn) (*os.File, error) {
	local, ok := conn.(*net.UnixConn)
	if !ok {
		return nil, errNotLocal
	}
	// Room for exactly one descriptor: the kernel closes any more that were sent.
	control := make([]byte, syscall.CmsgLen(4))
	n, controlLen, _, _, err := local.ReadMsgUnix(make([]byte, 1), control)
	if err != nil {
		return nil, err
	}
	if n == 0 {
		return nil, io.EOF
	}
	messages, _ := syscall.ParseSocketControlMessage(control[:controlLen])
	for _, message := range messages {
		if fds, _ := syscall.ParseUnixRights(&message); len(fds) == 1 {
			return os.NewFile(uintptr(fds[0]), "passed file"), nil
		}
	}
	return nil, errors.New("the peer passed no file, or this process can open no more")
}
