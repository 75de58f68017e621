package boxd

import (
	"cmp"
	"context"
	"io"
	"math"

	"github.com/boxgate/boxgate/internal/boxd/wire"
	"github.com/boxgate/boxgate/internal/files"
)

// maxImage keeps an image, in base64, within one message.
const maxImage = 8 << 20

func (d *Daemon) handleFiles() {
	wire.ReadFile.Handle(d.mux, d.readFile)
	wire.WriteFile.Handle(d.mux, func(stream *wire.Stream, req wire.FilePath) (wire.FileInfo, error) {
		info, err := d.files(math.MaxInt64).Replace(req.Path, stream.Body()) // the gateway counts
		return wire.FileInfo{Path: info.Path, Size: info.Size}, wire.FileError(err)
	})
	wire.WritePart.Handle(d.mux, func(stream *wire.Stream, part files.Part) (files.Progress, error) {
		progress, err := d.files(math.MaxInt64).AddPart(part, stream.Body())
		return progress, wire.FileError(err)
	})
	wire.Write.Handle(d.mux, d.write)
	wire.Watch.Handle(d.mux, d.watch)

	onFiles(d, wire.Read, func(dir files.Dir, ctx context.Context, req files.ReadRequest) (files.ReadResult, error) {
		dir.MaxSize = min(dir.MaxSize, maxImage)
		result, err := dir.Read(ctx, req)
		result.Content = d.hide(result.Content)
		return result, err
	})
	onFiles(d, wire.Edit, func(dir files.Dir, ctx context.Context, req files.EditRequest) (files.EditResult, error) {
		if err := cmp.Or(d.checkNoLabel("oldString", req.OldString), d.checkNoLabel("newString", req.NewString)); err != nil {
			return files.EditResult{}, err
		}
		result, err := dir.Edit(ctx, req)
		result.Diff = d.hide(result.Diff)
		return result, err
	})
	onFiles(d, wire.Grep, func(dir files.Dir, ctx context.Context, req files.GrepRequest) (files.GrepResult, error) {
		defer d.Host.Sprint()()
		result, err := dir.Grep(ctx, req)
		result.Output = d.hide(result.Output)
		return result, err
	})
	onFiles(d, wire.Glob, sprinting(d, files.Dir.Glob))
	onFiles(d, wire.List, files.Dir.List)
	onFiles(d, wire.Stat, files.Dir.Stat)
	onFiles(d, wire.MakeDir, files.Dir.MakeDir)
	onFiles(d, wire.Move, files.Dir.Move)
	onFiles(d, wire.Remove, files.Dir.Remove)
}

func (d *Daemon) files(maxSize int64) files.Dir {
	return files.Dir{Root: d.Root, MaxSize: maxSize, Fenced: d.Fenced}
}

func onFiles[In, Out any](d *Daemon, op wire.FileOp[In, Out], do func(files.Dir, context.Context, In) (Out, error)) {
	handleScoped(d, op, func(scope wire.Scope) (files.Dir, error) { return d.files(scope.Cap), nil }, do)
}

// handleScoped answers an op with a method of what its scope stands for.
func handleScoped[On, In, Out any](d *Daemon, op wire.FileOp[In, Out], on func(wire.Scope) (On, error), do func(On, context.Context, In) (Out, error)) {
	op.Handle(d.mux, func(stream *wire.Stream, req wire.Scoped[In]) (out Out, _ error) {
		ctx, cancel := stream.Context(context.Background())
		defer cancel()
		place, err := on(req.Scope)
		if err == nil {
			out, err = do(place, ctx, req.In)
		}
		return out, wire.FileError(err)
	})
}

func sprinting[On, In, Out any](d *Daemon, do func(On, context.Context, In) (Out, error)) func(On, context.Context, In) (Out, error) {
	return func(on On, ctx context.Context, in In) (Out, error) {
		defer d.Host.Sprint()()
		return do(on, ctx, in)
	}
}

func (d *Daemon) readFile(stream *wire.Stream, req wire.FilePath) (wire.FileInfo, error) {
	f, info, err := d.files(math.MaxInt64).Open(req.Path)
	if err != nil {
		return wire.FileInfo{}, wire.FileError(err)
	}
	stream.Then(func() error {
		defer f.Close()
		return stream.SendBody(io.NewSectionReader(f, req.Offset, max(0, info.Size-req.Offset)))
	})
	return wire.FileInfo{Path: info.Path, Size: info.Size}, nil
}

func (d *Daemon) write(stream *wire.Stream, req wire.Scoped[wire.FilePath]) (files.WriteResult, error) {
	content, err := io.ReadAll(stream.Body())
	if err != nil {
		return files.WriteResult{}, err
	}
	if err := d.checkNoLabel("content", string(content)); err != nil {
		return files.WriteResult{}, wire.FileError(err)
	}
	result, err := d.files(req.Cap).Write(context.Background(), files.WriteRequest{Path: req.In.Path, Content: string(content)})
	result.Diff = d.hide(result.Diff)
	return result, wire.FileError(err)
}

// checkNoLabel keeps a text that was read, with its secrets hidden, from being saved without them.
func (d *Daemon) checkNoLabel(field, text string) error {
	if label := d.masks.Load().LabelIn(text); label != "" {
		return files.Errorf(files.ErrInvalid, "%s: %s only stands for a hidden value, which would be lost; edit the text around it, or use a command", field, label)
	}
	return nil
}

// watch sends an empty change when it is ready, and replies when it has failed.
func (d *Daemon) watch(stream *wire.Stream, req files.WatchRequest) (wire.None, error) {
	ctx, cancel := stream.Context(context.Background())
	defer cancel()
	emit := func(event files.Event) error { return stream.Emit(event) }
	return wire.None{}, wire.FileError(d.files(0).Watch(ctx, req, func() { _ = emit(files.Event{}) }, emit))
}
