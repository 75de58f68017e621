//go:build !linux

package edge

import "net"

// awaitData does not wait, since only Linux can splice.
func (*socket) awaitData() (int, error) { return bufferSize, nil }

func forward(conn net.Conn, send sendFunc) { forwardBuffered(conn, send) }
