package api

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"strconv"

	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/boxd/wire"
	"github.com/boxgate/boxgate/internal/shellword"
)

// This file gives the tool server's own shapes to operations that have others.

// reshaped returns a tool whose function invokes an operation, which checks the caller.
func reshaped[In, Out any](run func(ctx context.Context, c call, ref BoxRef, in In) (Out, error)) operation[withBody[In], Out] {
	return operation[withBody[In], Out]{roles: everyone, run: func(ctx context.Context, c call, in *withBody[In]) (Out, error) {
		return run(ctx, c, in.BoxRef, in.Body)
	}}
}

// BashRequest is a command.
type BashRequest struct {
	Command     string            `json:"command" minLength:"1"`
	Timeout     int               `json:"timeout,omitempty" minimum:"0" maximum:"86400000" doc:"In milliseconds, rounded up to seconds. Default: 10 minutes"`
	Cwd         string            `json:"cwd,omitempty"`
	Env         map[string]string `json:"env,omitempty"`
	Secrets     []string          `json:"secrets,omitempty" maxItems:"256"`
	Description string            `json:"description,omitempty" maxLength:"1000"`
	OutputLimit
}

// BashResult has both outputs as one.
type BashResult struct {
	ExecID    string        `json:"execId"`
	ExitCode  int           `json:"exitCode"`
	Output    string        `json:"output"`
	Truncated bool          `json:"truncated"`
	TimedOut  bool          `json:"timedOut"`
	Signal    string        `json:"signal,omitempty"`
	Limit     string        `json:"limit,omitempty"`
	Denials   []wire.Denial `json:"denials,omitempty"`
}

var bashTool = reshaped(func(ctx context.Context, c call, ref BoxRef, in BashRequest) (BashResult, error) {
	r, err := execCommand.invoke(ctx, c.Gateway, c.who, &execInput{ref, box.Command{
		Cmd: in.Command, TimeoutSec: (in.Timeout + 999) / 1000, Cwd: in.Cwd, Env: in.Env, Secrets: in.Secrets, Note: in.Description, MergeOutput: true,
		MaxOutput: in.MaxOutput,
	}})
	return BashResult{r.ExecID, *cmp.Or(r.ExitCode, new(-1)), r.Stdout, r.Truncated, r.TimedOut, r.Signal, r.Limit, r.Denials}, err
})

// FileContent is a file in JSON.
type FileContent struct {
	Path    string `json:"path"`
	Content []byte `json:"contentBase64"`
}

// FilePath names a file.
type FilePath struct {
	Path string `json:"path"`
}

var uploadTool = reshaped(func(ctx context.Context, c call, ref BoxRef, in FileContent) (box.File, error) {
	return uploadFile.invoke(ctx, c.Gateway, c.who, &uploadInput{FileRef{ref, in.Path}, Content{Length: int64(len(in.Content)), body: bytes.NewReader(in.Content)}})
})

var downloadTool = reshaped(func(ctx context.Context, c call, ref BoxRef, in FilePath) (FileContent, error) {
	download, err := downloadFile.invoke(ctx, c.Gateway, c.who, &FileRef{ref, in.Path})
	if err != nil {
		return FileContent{}, err
	}
	defer download.Close()
	content := make([]byte, download.Size)
	_, err = io.ReadFull(download, content)
	return FileContent{c.box.Root().Abs(in.Path), content}, c.box.Explain(err)
})

// TerminalRequest is a program to run on a terminal.
type TerminalRequest struct {
	Cmd     string            `json:"cmd,omitempty" doc:"Default: an interactive shell"`
	Args    []string          `json:"args,omitempty"`
	Cols    uint16            `json:"cols,omitempty" maximum:"10000" doc:"Default: 80"`
	Rows    uint16            `json:"rows,omitempty" maximum:"10000" doc:"Default: 24"`
	Cwd     string            `json:"cwd,omitempty"`
	Env     map[string]string `json:"env,omitempty"`
	Secrets []string          `json:"secrets,omitempty" maxItems:"256"`
}

// TerminalRef names a terminal.
type TerminalRef struct {
	PID int `json:"pid" minimum:"1"`
}

func (t TerminalRef) in(ref BoxRef) ExecRef { return ExecRef{ref, strconv.Itoa(t.PID)} }

var ptyCreate = reshaped(func(ctx context.Context, c call, ref BoxRef, in TerminalRequest) (TerminalRef, error) {
	cmd := box.Command{Cmd: in.Cmd, Cwd: in.Cwd, Env: in.Env, Secrets: in.Secrets, Terminal: &box.Size{Cols: cmp.Or(in.Cols, 80), Rows: cmp.Or(in.Rows, 24)}}
	if len(in.Args) > 0 {
		cmd.Cmd = shellword.Join(append([]string{cmp.Or(in.Cmd, "bash")}, in.Args...)...)
	}
	r, err := execCommand.invoke(ctx, c.Gateway, c.who, &execInput{ref, cmd})
	return TerminalRef{r.PID}, err
})

// TerminalInput is keys to type.
type TerminalInput struct {
	TerminalRef
	Input string `json:"inputBase64"`
}

var ptyInput = reshaped(func(ctx context.Context, c call, ref BoxRef, in TerminalInput) (OK, error) {
	return feedProcess.invoke(ctx, c.Gateway, c.who, &feedInput{in.in(ref), Input{Bytes: box.Bytes{Base64: in.Input}}})
})

// TerminalSize is a terminal's new size.
type TerminalSize struct {
	TerminalRef
	box.Size
}

var ptyResize = reshaped(func(ctx context.Context, c call, ref BoxRef, in TerminalSize) (OK, error) {
	return resizeTerminal.invoke(ctx, c.Gateway, c.who, &resizeInput{in.in(ref), in.Size})
})

// TerminalSignal ends a terminal's processes, or signals them.
type TerminalSignal struct {
	TerminalRef
	Signal string `json:"signal,omitempty" doc:"Such as SIGINT. Default: they are ended"`
}

var ptyKill = reshaped(func(ctx context.Context, c call, ref BoxRef, in TerminalSignal) (box.Process, error) {
	return stopProcess.invoke(ctx, c.Gateway, c.who, &signalInput{in.in(ref), in.Signal})
})

// TerminalCursor is where to read on from.
type TerminalCursor struct {
	TerminalRef
	AfterSeq int64 `json:"afterSeq,omitempty" minimum:"0" doc:"The last reply's nextSeq. Zero gives the scrollback from its start"`
	Limit    int   `json:"limit,omitempty" minimum:"0" doc:"The most events. A reply has one at most, of up to 1 MiB"`
}

// TerminalOutput is what a terminal has shown.
type TerminalOutput struct {
	Events   []TerminalEvent `json:"events"`
	NextSeq  int64           `json:"nextSeq"`
	Exited   bool            `json:"exited" doc:"It has ended, and this is the last of its output"`
	ExitCode *int            `json:"exitCode,omitempty"`
}

// A TerminalEvent is a piece of that.
type TerminalEvent struct {
	Seq  int64  `json:"seq"`
	Data []byte `json:"dataBase64"`
	Text string `json:"data"`
}

var ptyOutput = reshaped(func(ctx context.Context, c call, ref BoxRef, in TerminalCursor) (TerminalOutput, error) {
	piece, err := readLog.invoke(ctx, c.Gateway, c.who, &logInput{OutputRef{in.in(ref), "stdout"}, in.AfterSeq, 1 << 20})
	out := TerminalOutput{Events: []TerminalEvent{}, NextSeq: piece.Next}
	if data, _ := piece.Decode(); len(data) > 0 {
		out.Events = append(out.Events, TerminalEvent{piece.Next, data, string(data)})
	}
	if piece.Process != nil && piece.Next == piece.Size {
		out.ExitCode, out.Exited = piece.Process.ExitCode, piece.Process.ExitCode != nil
	}
	return out, err
})
