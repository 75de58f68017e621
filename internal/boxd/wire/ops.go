package wire

import "time"

// Protocol changes only if the framing does. Everything else is a [Capability].
const Protocol = 1

// The ops that boxd calls.
const (
	// Hello is the first call of a session. Nothing else is answered before it.
	Hello Op[Greeting, None] = "hello"
	// Spawns' reply is followed by a [SpawnStream], whose rulings may be held.
	Spawns Op[None, None] = "spawns"
	// AwaitSpawn is for a spawn that was held. It replies when a person has answered.
	AwaitSpawn Op[Spawn, Ruling] = "awaitSpawn"
	// Egress's request is followed by a socket that was accepted at the box's proxy address.
	// The reply comes when the gateway has finished with it.
	Egress Op[None, None] = "egress"
)

// The ops that the gateway calls, beside those on commands and on files.
const (
	// Dial's reply is followed by the connected socket if the request asks for it
	// to be passed. Otherwise the stream itself becomes the connection.
	Dial Op[DialRequest, None] = "dial"
	// DialScreen is [Dial] for a Unix socket. With none named it is that of the desktop's VNC server, which it starts.
	DialScreen Op[DialRequest, None] = "dialScreen"
	// Socket's reply is followed by an unconnected IPv4 TCP socket of the box's network.
	Socket Op[None, None] = "socket"
	// Listening replies with the TCP ports that are open in the box.
	Listening Op[None, []int] = "listening"
	// JobTime replies with the processor time used so far by all but the supervised commands.
	JobTime Op[None, time.Duration] = "jobTime"
	// Blame adds a denial to the command that holds a connection to the box's proxy address.
	Blame Op[EgressDenial, None] = "blame"
	// Suspend stops the box's processes with signals, for runtimes that cannot freeze.
	Suspend Op[None, None] = "suspend"
	// Resume continues the processes that [Suspend] stopped.
	Resume Op[None, None] = "resume"
)

// DesktopID is that of the command which is the X server of a box's desktop.
const DesktopID = "desktop"

// DisplaySocket is where the X server of a box's desktop listens.
const DisplaySocket = "/tmp/.X11-unix/X99"

// A Capability is something that not every boxd can do.
type Capability string

// The capabilities.
const (
	CanExposePorts Capability = "exposePorts" // serves ports that were not declared at the start
	CanPassSockets Capability = "passSockets"
	CanSuspend     Capability = "suspend"
	CanCheckSpawns Capability = "checkSpawns" // asks before each execve
	CanUseTools    Capability = "tools"       // has input, terminals, secrets, and every op on commands and files
)

// A Greeting says which box is calling, and what its boxd can do.
type Greeting struct {
	Protocol     int          `json:"protocol"`
	Version      string       `json:"version"`
	Box          string       `json:"box"`
	Secret       string       `json:"secret"`
	Capabilities []Capability `json:"capabilities"`
}

// A DialRequest asks for a connection to a port on the box's loopback.
type DialRequest struct {
	Port     int           `json:"port"`
	Socket   string        `json:"socket,omitempty"`
	Patience time.Duration `json:"patience,omitempty"` // how long to wait for the port to open
	Pass     bool          `json:"pass,omitempty"`
}
