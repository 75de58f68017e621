//go:build !linux

package rawsock

import "net"

// Wrap returns conn: only Linux lets a program make system calls by itself.
func Wrap(conn net.Conn) net.Conn { return conn }
