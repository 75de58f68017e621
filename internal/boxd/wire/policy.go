package wire

// MaxDenials is how many different denials a command's state lists.
const MaxDenials = 20

// ProxyPort is where a box's programs find their HTTP proxy, on 127.0.0.1. It is
// above the ports that Linux picks by itself, and no well-known server wants it.
const ProxyPort = 61080

// MaxEgress is how many connections a box may have open to the outside. More wait their turn.
const MaxEgress = 512

// A Spawn is a program that a process is about to start.
type Spawn struct {
	Program     string      `json:"program"`
	Executable  string      `json:"executable"` // the same, through symbolic links
	Argv        []string    `json:"argv"`
	Cwd         string      `json:"cwd"`
	Parent      string      `json:"parent"` // what the process runs now
	Interpreter Interpreter `json:"interpreter,omitzero"`
	Lineage
}

// An Interpreter is what a script's first line names, which the kernel starts in its place.
type Interpreter struct {
	Program    string `json:"program"`
	Executable string `json:"executable"`
	Arg        string `json:"arg,omitempty"`
}

// A Lineage is what the gateway has said of a process's ancestors. boxd only hands it back.
type Lineage struct {
	Clearance string   `json:"clearance,omitempty"`
	Marks     []string `json:"marks,omitempty"`
}

// A Ruling answers a [Spawn]. One that is neither held nor a denial allows it.
type Ruling struct {
	Held   bool     `json:"held,omitempty"`
	Denial *Denial  `json:"denial,omitempty"`
	Marks  []string `json:"marks,omitempty"` // for the program, and all that it starts
}

// A Denial is an action of a running command that was not allowed.
type Denial struct {
	Action string `json:"action" enum:"processSpawn,networkEgress"`
	Input  string `json:"input"`
	Policy string `json:"policy" doc:"Empty if no policy could be asked"`
	Reason string `json:"reason"`
	Count  int    `json:"count" doc:"How often it was tried"`
}

// An EgressDenial names a connection by its client's port.
type EgressDenial struct {
	Port   int    `json:"port"`
	Denial Denial `json:"denial"`
}
