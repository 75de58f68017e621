// Package rawsock reads and writes sockets without telling Go's scheduler. The
// calls never block, but on one machine a write runs the receiver's side too, and
// takes long enough for Go to wake its monitor and hand the thread's work to another.
package rawsock
