package boxd

import (
	"context"

	"github.com/boxgate/boxgate/internal/boxd/wire"
	"github.com/boxgate/boxgate/internal/dirsync"
)

func (d *Daemon) handleSync() {
	side := func(scope wire.Scope) (dirsync.Local, error) {
		root, err := d.files(0).Locate(scope.Dir)
		return dirsync.Local{Root: root, Cap: scope.Cap}, err
	}
	handleScoped(d, wire.Digests, side, sprinting(d, dirsync.Local.Digests))
	handleScoped(d, wire.Entries, side, dirsync.Local.Entries)
	handleScoped(d, wire.Compare, side, dirsync.Local.Inspect)
	handleScoped(d, wire.Amend, side, dirsync.Local.Amend)
	handleScoped(d, wire.Paths, side, dirsync.Local.Paths)

	wire.Pack.Handle(d.mux, func(stream *wire.Stream, req wire.Scoped[dirsync.PackRequest]) (wire.None, error) {
		ctx, cancel := stream.Context(context.Background())
		defer cancel()
		defer d.Host.Sprint()()
		local, err := side(req.Scope)
		if err != nil {
			return wire.None{}, wire.FileError(err)
		}
		archive, err := local.Pack(ctx, req.In)
		if err == nil {
			stream.Then(func() error {
				defer archive.Close()
				return stream.SendBody(archive)
			})
		}
		return wire.None{}, wire.FileError(err)
	})
	wire.Unpack.Handle(d.mux, func(stream *wire.Stream, req wire.Scoped[wire.None]) (dirsync.UnpackResult, error) {
		defer d.Host.Sprint()()
		local, err := side(req.Scope)
		if err != nil {
			return dirsync.UnpackResult{}, wire.FileError(err)
		}
		result, err := local.Unpack(context.Background(), stream.Body())
		return result, wire.FileError(err)
	})
}
