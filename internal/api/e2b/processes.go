package e2b

import (
	"math"
	"slices"
	"strconv"

	"github.com/boxgate/boxgate/internal/api"
	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/problem"
)

// How the SDK starts every command, and every terminal.
const shell = "/bin/bash"

var (
	scriptArgs      = []string{"-l", "-c"}
	interactiveArgs = []string{"-i", "-l"}
)

type terminal struct{ Size box.Size }

// A selection names a command.
type selection struct{ Process struct{ PID uint32 } }

func (s selection) execID() string { return strconv.FormatUint(uint64(s.Process.PID), 10) }

type startRequest struct {
	Process struct {
		Cmd, Cwd string
		Args     []string
		Envs     map[string]string
	}
	PTY   *terminal
	Stdin bool
}

// start takes the text out of the SDK's shell, so that the policies judge what the agent wrote.
func start(s *stream, req startRequest) error {
	p := req.Process
	args := api.Args{
		"login": true, "background": true, "keepStdin": req.Stdin, "cwd": s.inward(p.Cwd), "timeoutSec": math.Ceil(s.timeout.Seconds()),
	}
	switch last := len(p.Args) - 1; {
	case p.Cmd == shell && last >= 0 && slices.Equal(p.Args[:last], scriptArgs):
		args["cmd"] = p.Args[last]
	case p.Cmd != shell || req.PTY == nil || !slices.Equal(p.Args, interactiveArgs):
		return unsupported("a process other than %[1]s -l -c <text>, or %[1]s -i -l on a terminal,", shell)
	}
	if p.Envs != nil {
		args["env"] = p.Envs
	}
	if req.PTY != nil {
		args["terminal"] = req.PTY.Size
	}
	started, err := do[box.Result](s.call, "exec", args)
	if err != nil {
		return err
	}
	return s.follow(started.ExecID)
}

func attach(s *stream, req selection) error { return s.follow(req.execID()) }

func listProcesses(c *call, _ struct{}) (object, error) {
	all, err := do[api.ProcessList](c, "listExecs", nil)
	processes := []object{}
	for _, p := range all.Processes {
		args := interactiveArgs
		if p.Cmd != "" {
			args = append(slices.Clip(scriptArgs), p.Cmd)
		}
		if p.ExitCode == nil {
			processes = append(processes, object{"pid": p.PID, "config": object{"cmd": shell, "args": args, "cwd": outward(p.Cwd, "")}})
		}
	}
	return object{"processes": processes}, err
}

type inputRequest struct {
	selection
	Input struct{ Stdin, PTY string } // one of them, in base64
}

func sendInput(c *call, req inputRequest) (object, error) {
	_, err := do[api.OK](c, "sendInput", api.Args{"execId": req.execID(), "base64": req.Input.Stdin + req.Input.PTY})
	return object{}, inSDKTerms(err)
}

func closeStdin(c *call, req selection) (object, error) {
	_, err := do[api.OK](c, "sendInput", api.Args{"execId": req.execID(), "end": true})
	return object{}, inSDKTerms(err)
}

// inSDKTerms adds the SDK's name for keepStdin to the error of a command that takes no input.
func inSDKTerms(err error) error {
	if problem.Is(err, problem.Conflict) {
		return problem.Conflict.New("A command takes input if it was run with stdin: true, until closeStdin.", "%v", err)
	}
	return err
}

type resizeRequest struct {
	selection
	PTY terminal
}

func resize(c *call, req resizeRequest) (object, error) {
	_, err := do[api.OK](c, "resizeTerminal", api.Args{"execId": req.execID(), "cols": req.PTY.Size.Cols, "rows": req.PTY.Size.Rows})
	return object{}, err
}

type signalRequest struct {
	selection
	Signal string
}

var signals = map[string]string{"SIGNAL_SIGTERM": "SIGTERM", "SIGNAL_SIGKILL": "SIGKILL"}

// sendSignal reaches what an ended command has left running too, but tells the SDK that there was no such command.
func sendSignal(c *call, req signalRequest) (object, error) {
	signal, known := signals[req.Signal]
	if !known {
		return nil, unsupported("the signal %.40q", req.Signal)
	}
	before, err := do[box.Result](c, "getExec", api.Args{"execId": req.execID(), "maxOutput": 1})
	if err != nil {
		return nil, err
	}
	if _, err = do[box.Process](c, "stopExec", api.Args{"execId": before.ExecID, "signal": signal}); err == nil && before.ExitCode != nil {
		err = problem.NotFound.New("commands.connect gives its result.", "command %d has ended", before.PID)
	}
	return object{}, err
}
