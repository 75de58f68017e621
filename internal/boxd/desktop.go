package boxd

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/boxgate/boxgate/internal/boxd/wire"
)

const (
	display       = ":99"
	desktopLock   = "/tmp/.X99-lock"
	desktopVNC    = "/tmp/.X99-vnc" // not a port, so that no URL can lead to it
	desktopServer = "Xtigervnc"
	desktopStart  = 20 * time.Second

	// The server takes over the display's socket, its input here, in the way that systemd hands one on.
	desktopScript = "LISTEN_FDS=1 LISTEN_PID=$$ exec " + desktopServer + " " + display + " -geometry 1280x800 -depth 24 -br -noreset -s 0 -desktop box" +
		" -rfbport -1 -rfbunixpath " + desktopVNC + " -SecurityTypes None -UseBlacklist=0 -AlwaysShared 3<&0 </dev/null"
)

var (
	errNoDesktop = wire.Missing.Errorf("a box's desktop needs %s, of the package tigervnc-standalone-server", desktopServer)
	errShared    = wire.Exists.Errorf("this box is a directory of a machine, and has no screen of its own")
)

// A desktop is the box's X display. It costs nothing until it is needed: boxd
// only listens on its socket, and starts the server for the first that connects.
type desktop struct {
	launch func(stdin *os.File) (*process, error) // nil if this daemon has no display

	mu     sync.Mutex // guards all below
	door   *os.File   // the listening socket, until a server has it
	server *process
}

// offer makes sure that a program can connect to the display, and reports whether the box has one.
func (k *desktop) offer() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.openDoor() == nil
}

func (k *desktop) running() bool { return k.server != nil && k.server.running() }

func (k *desktop) openDoor() error {
	if k.launch == nil {
		return errShared
	}
	// The socket may also be that of the box's own server, as of xvfb-run, which removes it when it ends.
	if _, err := os.Lstat(wire.DisplaySocket); err == nil || k.running() {
		return nil
	}
	if _, err := exec.LookPath(desktopServer); err != nil {
		return errNoDesktop
	}
	_ = os.Mkdir(filepath.Dir(wire.DisplaySocket), 0o700) // the listening reports what matters
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: wire.DisplaySocket})
	if err != nil {
		return err
	}
	listener.SetUnlinkOnClose(false)
	defer listener.Close()
	k.door.Close()
	if k.door, err = listener.File(); err == nil {
		go k.awaitKnock(k.door)
	}
	return err
}

func (k *desktop) awaitKnock(door *os.File) {
	raw, _ := door.SyscallConn() // fails only for a nil file
	if raw.Read(func(fd uintptr) bool {
		waiting, _ := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
		return waiting > 0
	}) == nil {
		_, _ = k.start() // else the door closes, and the program that knocked is told that it cannot open the display
	}
}

// start returns the server, which may not be ready yet.
func (k *desktop) start() (*process, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if err := k.openDoor(); err != nil || k.running() {
		return k.server, err
	}
	if k.server != nil { // it has just ended
		k.sweep()
	}
	if _, err := os.Lstat(desktopLock); k.door == nil || err == nil {
		k.shutDoor()
		return nil, wire.Exists.Errorf("another X server has the display %s, or has left %s; end it to use the box's desktop", display, desktopLock)
	}
	server, err := k.launch(k.door)
	k.door, k.server = nil, server
	go func() {
		if server != nil {
			<-server.done
		}
		k.clear(server)
	}()
	return server, err
}

// shutDoor turns away those who wait. The next command opens another.
func (k *desktop) shutDoor() {
	k.door.Close()
	k.door = nil
	if conn, err := net.Dial("unix", wire.DisplaySocket); err == nil {
		conn.Close() // it is the other server's
	} else {
		_ = os.Remove(wire.DisplaySocket)
	}
}

// clear removes what a server has left, so that the next program starts another.
func (k *desktop) clear(server *process) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.server == server && k.door == nil {
		k.sweep()
	}
}

func (k *desktop) sweep() {
	k.server = nil
	_ = errors.Join(os.Remove(wire.DisplaySocket), os.Remove(desktopLock), k.openDoor()) // a clean exit leaves less
}

// dial connects to the desktop's VNC server.
func (k *desktop) dial() (net.Conn, error) {
	server, err := k.start()
	for began := time.Now(); err == nil; time.Sleep(lastKnock) {
		conn, dialErr := net.Dial("unix", desktopVNC)
		switch {
		case dialErr == nil:
			return conn, nil
		case !server.running():
			said := server.chunk(wire.OutputRange{Stderr: true, Offset: -500, Length: 500}).Data
			err = wire.Failing.Errorf("the %s ended as it started: %s", wire.DesktopID, strings.TrimSpace(string(said)))
		case time.Since(began) > desktopStart:
			err = wire.Failing.Errorf("the %s does not answer at %s", wire.DesktopID, desktopVNC)
		}
	}
	return nil, err
}

func (d *Daemon) dialScreen(stream *wire.Stream, req wire.DialRequest) (_ wire.None, err error) {
	var conn net.Conn
	if req.Socket == "" {
		conn, err = d.desktop.dial()
	} else if conn, err = net.Dial("unix", req.Socket); err != nil {
		err = wire.Refused.Errorf("nothing is listening at %s in the box", req.Socket)
	}
	if err == nil {
		handOver(stream, conn.(*net.UnixConn), req.Pass)
	}
	return wire.None{}, err
}
