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

// The ops that the gateway calls.
const (
	// Start runs a command and replies as soon as it has started.
	Start Op[Command, Process] = "start"
	// Inspect replies with a process's state.
	Inspect Op[ProcessQuery, Process] = "inspect"
	// Output's reply is followed by a body: the bytes of the range that are still kept.
	Output Op[OutputRange, None] = "output"
	// Supervise replaces the set of commands that boxd keeps running.
	Supervise Op[Supervised, None] = "supervise"
	// ReadFile's reply is followed by a body of the size that it gives.
	ReadFile Op[FilePath, FileInfo] = "readFile"
	// WriteFile's request is followed by a body. The file changes only if all of it arrives.
	WriteFile Op[FilePath, FileInfo] = "writeFile"
	// Dial's reply is followed by the connected socket if the request asks for it
	// to be passed. Otherwise the stream itself becomes the connection.
	Dial Op[DialRequest, None] = "dial"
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

// A Capability is something that not every boxd can do.
type Capability string

// The capabilities.
const (
	CanExposePorts Capability = "exposePorts" // serves ports that were not declared at the start
	CanPassSockets Capability = "passSockets"
	CanSuspend     Capability = "suspend"
	CanCheckSpawns Capability = "checkSpawns" // asks before each execve
)

// A Greeting says which box is calling, and what its boxd can do.
type Greeting struct {
	Protocol     int          `json:"protocol"`
	Version      string       `json:"version"`
	Box          string       `json:"box"`
	Secret       string       `json:"secret"`
	Capabilities []Capability `json:"capabilities"`
}

// A Command is shell text, with where and how to run it.
type Command struct {
	Script    string            `json:"script"`
	Dir       string            `json:"dir,omitempty"` // relative to the box's root
	Env       map[string]string `json:"env,omitempty"`
	Timeout   time.Duration     `json:"timeout,omitempty"`
	Clearance string            `json:"clearance,omitempty"` // comes back in each [Spawn] of the command
}

// A Process is the state of a command that was started.
type Process struct {
	ID         string   `json:"id"`
	Running    bool     `json:"running,omitempty"`
	ExitCode   int      `json:"exitCode,omitempty"`
	Signal     string   `json:"signal,omitempty"`
	TimedOut   bool     `json:"timedOut,omitempty"`
	StdoutSize int64    `json:"stdoutSize,omitempty"`
	StderrSize int64    `json:"stderrSize,omitempty"`
	Denials    []Denial `json:"denials,omitempty"`
}

// A ProcessQuery names a process, and says whether to reply only once it has ended.
type ProcessQuery struct {
	ID   string `json:"id"`
	Wait bool   `json:"wait,omitempty"`
}

// An OutputRange is a part of what a process has written.
type OutputRange struct {
	ID     string `json:"id"`
	Stderr bool   `json:"stderr,omitempty"`
	Offset int64  `json:"offset"`
	Length int64  `json:"length"`
}

// Supervised is the commands to keep running, by the ids that their processes get.
type Supervised struct {
	Services   map[string]Service `json:"services"`
	Env        map[string]string  `json:"env,omitempty"`        // for each one's next start
	Clearances map[string]string  `json:"clearances,omitempty"` // likewise, by id
}

// A Service is started again when it changes. It gets its port as PORT.
type Service struct {
	Script string `json:"script"`
	Dir    string `json:"dir,omitempty"`
	Port   int    `json:"port"`
}

// A FilePath is absolute, or relative to the box's root.
type FilePath struct {
	Path string `json:"path"`
}

// FileInfo describes a file that was read or written.
type FileInfo struct {
	Path string `json:"path"`
	Size int64  `json:"size"`
}

// A DialRequest asks for a connection to a port on the box's loopback.
type DialRequest struct {
	Port     int           `json:"port"`
	Patience time.Duration `json:"patience,omitempty"` // how long to wait for the port to open
	Pass     bool          `json:"pass,omitempty"`
}
