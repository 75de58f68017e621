package box

import (
	"context"
	"errors"
	"fmt"
	"net"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/boxgate/boxgate/internal/boxd/wire"
	"github.com/boxgate/boxgate/internal/problem"
)

const (
	deviceExecID = "device"
	// readyTimeout is for one run of a device's check.
	readyTimeout = 20
	// The checks grow rare, since each takes a place among the commands that a box remembers.
	firstCheck = 250 * time.Millisecond
	lastCheck  = 8 * time.Second
)

// A Device is an emulator or the like, which runs in a box and stands in for its desktop.
type Device struct {
	// Name is what agents attach it by.
	Name string `json:"name"`
	// Start is a bash command that runs for as long as the device does. It is started again if it ends.
	Start string `json:"start"`
	// Ready is a bash command that succeeds once the device can be used. Default: its VNC server answers
	Ready string `json:"ready,omitempty"`
	// VNC is where in the box its screen is served, without a password: localhost:<port>, or a Unix socket's path.
	VNC string `json:"vnc"`
}

type attachedDevice struct {
	Device
	Clearance string `json:"clearance,omitempty"` // of both its commands
}

// Check reports what would keep the device from working.
func (d Device) Check() error {
	switch {
	case len(d.Name) > maxServiceName || !serviceName.MatchString(d.Name):
		return fmt.Errorf("its name %q is not up to %d lower-case letters, digits and hyphens", d.Name, maxServiceName)
	case strings.TrimSpace(d.Start) == "":
		return errors.New("it needs a start command")
	case !path.IsAbs(d.VNC) && (d.port() == 0 || d.port() == wire.ProxyPort):
		return fmt.Errorf("its vnc %q is neither localhost:<port> nor the path of a socket in the box", d.VNC)
	}
	return errors.Join(CheckScript("start", d.Start), CheckScript("ready", d.Ready))
}

// port returns zero unless the screen is on a port of the box.
func (d Device) port() int {
	host, text, _ := net.SplitHostPort(d.VNC)
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil || host != "" && host != "localhost" && host != "127.0.0.1" && host != "::1" {
		return 0
	}
	return int(port)
}

// DeviceName returns the name of the box's device, or "".
func (b *Box) DeviceName() string { return b.record.Load().Device.Name }

// Attach starts a device in place of any other. The zero Device leaves the box with none.
func (b *Box) Attach(ctx context.Context, d Device, clearance string) error {
	lease, err := b.Use(ForOperation)
	if err != nil {
		return err
	}
	defer lease.End()
	if err := b.rewire(func(r *Record) error {
		if service, taken := r.serviceOn(d.port()); taken {
			return problem.Conflict.New("Remove that service first.", "device %s serves its screen on port %d, which service %s has", d.Name, service.Port, service.Name)
		}
		r.Device = attachedDevice{d, clearance}
		return nil
	}); err != nil {
		return err
	}
	return b.Explain(b.supervise(context.WithoutCancel(ctx), lease.link))
}

// AwaitDevice reports whether the box has a device that is ready within a time.
func (b *Box) AwaitDevice(ctx context.Context, patience time.Duration) (bool, error) {
	deadline := time.Now().Add(patience)
	for pause := firstCheck; b.DeviceName() != "" && ctx.Err() == nil; pause = min(pause*3/2, lastCheck) {
		if ready, err := b.deviceReady(ctx); ready || err != nil || time.Until(deadline) <= 0 {
			return ready, err
		}
		time.Sleep(min(pause, time.Until(deadline)))
	}
	return false, nil
}

func (b *Box) deviceReady(ctx context.Context) (bool, error) {
	lease, err := b.Use(ForOperation)
	if err != nil {
		return false, err
	}
	defer lease.End()
	conn, err := b.DialScreen(ctx)
	if problem.Is(err, problem.NotListening) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	conn.Close()
	device := b.record.Load().Device
	if device.Ready == "" {
		return true, nil
	}
	result, err := b.Exec(ctx, Command{Cmd: device.Ready, Clearance: device.Clearance, TimeoutSec: readyTimeout, MaxOutput: 2, Looks: true})
	return result.ExitCode != nil && *result.ExitCode == 0, err
}

// DialScreen connects to the VNC server of the box's device, or else of its desktop. It does not wake the box.
func (b *Box) DialScreen(ctx context.Context) (net.Conn, error) {
	device := b.record.Load().Device
	if port := device.port(); port != 0 {
		return b.Dial(ctx, port, 0)
	}
	return b.dialSocket(ctx, device.VNC)
}

// DialDisplay connects to the X server of the box's desktop. It does not wake the box.
func (b *Box) DialDisplay(ctx context.Context) (net.Conn, error) {
	return b.dialSocket(ctx, wire.DisplaySocket)
}

func (b *Box) dialSocket(ctx context.Context, socket string) (net.Conn, error) {
	l, err := b.liveLink()
	if err != nil {
		return nil, err
	}
	return b.connectBy(ctx, l, wire.DialScreen, wire.DialRequest{Socket: socket})
}

const maxViewers = 32

// AdmitViewer counts one more live view of the screen, if there is room, until leave is called.
func (b *Box) AdmitViewer() (leave func(), ok bool) {
	leave = func() { b.viewers.Add(-1) }
	if ok = b.viewers.Add(1) <= maxViewers; !ok {
		leave()
	}
	return leave, ok
}
