package boxd

import (
	"context"

	"github.com/boxgate/boxgate/internal/boxd/wire"
	"github.com/boxgate/boxgate/internal/dirsync"
)

func (d *Daemon) handleSync() {
	side := func(scope wire.Scope) dirsync.Local { return dirsync.Local{Root: d.resolve(scope.Dir), Cap: scope.Cap} }
	handleScoped(d, wire.Digests, side, sprinting(d, dirsync.Local.Digests))
	handleScoped(d, wire.Entries, side, dirsync.Local.Entries)
	handleScoped(d, wire.Compare, side, dirsync.Local.Inspect)
	handleScoped(d, wire.Amend, side, dirsync.Local.Amend)
	handleScoped(d, wire.Paths, side, dirsync.Local.Paths)

	wire.Pack.Handle(d.mux, func(stream *wire.Stream, req wire.Scoped[dirsync.PackRequest]) (wire.None, error) {
		ctx, cancel := stream.Context(context.Background())
		defer cancel()
		defer d.Host.Sprint()()
		archive, err := side(req.Scope).Pack(ctx, req.In)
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
		result, err := side(req.Scope).Unpack(context.Background(), stream.Body())
		return result, wire.FileError(err)
	})
}
