package wire

import "time"

// The ops on commands.
const (
	// Start runs a command and replies as soon as it has started.
	Start Op[Command, Process] = "start"
	// Processes replies with the commands that run or are remembered, oldest first.
	Processes Op[None, []Process] = "processes"
	// Inspect replies with a process's state.
	Inspect Op[ProcessQuery, Process] = "inspect"
	// Output's reply is followed by a body: the bytes of the range that are still kept.
	Output Op[OutputRange, None] = "output"
	// Log replies with whole characters of a range, and the state.
	Log Op[OutputRange, Chunk] = "log"
	// Follow emits a [Chunk] with the state, then one for each piece of output, and replies at the process's end.
	Follow Op[Offsets, Process] = "follow"
	// Feed writes to a process's input.
	Feed Op[Input, None] = "feed"
	// Resize changes the size of a process's terminal.
	Resize Op[NewSize, None] = "resize"
	// Stop signals all of a command's processes.
	Stop Op[Signal, Process] = "stop"
	// Supervise replaces the set of commands that boxd keeps running.
	Supervise Op[Supervised, None] = "supervise"
)

// A Command is shell text, with where and how to run it.
type Command struct {
	ID          string            `json:"id,omitempty"` // if it is to take the place of an earlier one
	Script      string            `json:"script"`       // with a terminal, none is an interactive shell
	Dir         string            `json:"dir,omitempty"`
	Env         map[string]string `json:"env,omitempty"`
	Secrets     map[string]string `json:"secrets,omitempty"` // variables whose values no output of the box shows from then on
	Timeout     time.Duration     `json:"timeout,omitempty"`
	Clearance   string            `json:"clearance,omitempty"` // comes back in each [Spawn] of the command
	Note        string            `json:"note,omitempty"`
	Login       bool              `json:"login,omitempty"`
	Stdin       []byte            `json:"stdin,omitempty"`
	KeepStdin   bool              `json:"keepStdin,omitempty"`
	MergeOutput bool              `json:"mergeOutput,omitempty"`
	Terminal    *Size             `json:"terminal,omitempty"`
}

// A Size is a terminal's.
type Size struct {
	Cols uint16 `json:"cols"`
	Rows uint16 `json:"rows"`
}

// A Process is the state of a command that was started.
type Process struct {
	ID         string    `json:"id"`
	PID        int       `json:"pid,omitempty"`
	Script     string    `json:"script,omitempty"` // its start
	Dir        string    `json:"dir,omitempty"`
	Note       string    `json:"note,omitempty"`
	Terminal   bool      `json:"terminal,omitempty"`
	StartedAt  time.Time `json:"startedAt,omitzero"`
	Running    bool      `json:"running,omitempty"`
	ExitCode   int       `json:"exitCode,omitempty"`
	Signal     string    `json:"signal,omitempty"`
	TimedOut   bool      `json:"timedOut,omitempty"`
	StdoutSize int64     `json:"stdoutSize,omitempty"`
	StderrSize int64     `json:"stderrSize,omitempty"`
	Denials    []Denial  `json:"denials,omitempty"`
}

// A ProcessRef names a command by its id, or by the process id of its shell.
type ProcessRef struct {
	ID string `json:"id"`
}

// ProcessID returns the name.
func (r ProcessRef) ProcessID() string { return r.ID }

// A ProcessQuery says whether to reply only once a process has ended, and how long to wait for that.
type ProcessQuery struct {
	ProcessRef
	Wait     bool          `json:"wait,omitempty"`
	Patience time.Duration `json:"patience,omitempty"` // zero is for ever
}

// An OutputRange is a part of what a process has written.
type OutputRange struct {
	ProcessRef
	Stderr bool  `json:"stderr,omitempty"`
	Offset int64 `json:"offset"`
	Length int64 `json:"length"`
}

// Offsets are where to begin in each output. A negative one counts back from its end.
type Offsets struct {
	ProcessRef
	Stdout int64 `json:"stdout,omitempty"`
	Stderr int64 `json:"stderr,omitempty"`
}

// A Chunk is a piece of an output.
type Chunk struct {
	Stderr bool     `json:"stderr,omitempty"`
	Offset int64    `json:"offset"`
	Data   []byte   `json:"data,omitempty"`
	Size   int64    `json:"size"` // of the whole output so far
	State  *Process `json:"state,omitempty"`
}

// End returns the offset of what follows.
func (c Chunk) End() int64 { return c.Offset + int64(len(c.Data)) }

// Input is bytes for a process to read, and perhaps their end.
type Input struct {
	ProcessRef
	Data []byte `json:"data,omitempty"`
	End  bool   `json:"end,omitempty"`
}

// A NewSize is for a process's terminal.
type NewSize struct {
	ProcessRef
	Size
}

// A Signal has a name such as SIGINT. With none, the processes are asked to end, and then killed.
type Signal struct {
	ProcessRef
	Name string `json:"name,omitempty"`
}

// Supervised is the commands to keep running, by the ids that their processes get.
// The rest is for each one's next start.
type Supervised struct {
	Services   map[string]Service `json:"services"`
	Env        map[string]string  `json:"env,omitempty"`
	Secrets    map[string]string  `json:"secrets,omitempty"`
	Clearances map[string]string  `json:"clearances,omitempty"` // by id
}

// A Service is started again when it changes. It gets its port as PORT.
type Service struct {
	Script string `json:"script"`
	Dir    string `json:"dir,omitempty"`
	Port   int    `json:"port"`
}
