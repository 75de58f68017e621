package workcopy

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// A digest names an object: a file's content, a link's target, or a directory's listing.
type digest [sha256.Size]byte

func (d digest) String() string { return hex.EncodeToString(d[:]) }

func (d digest) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

func (d *digest) UnmarshalText(text []byte) error {
	if len(text) != 2*len(d) {
		return errors.New("not a digest")
	}
	_, err := hex.Decode(d[:], text)
	return err
}

const permissions = 0o7777

// The modes of entries that have none to give.
const (
	unknown = iota
	vanished
	unreadable
)

// A node is an entry of a snapshot, or of a working copy as it was scanned.
type node struct {
	name     string
	mode     uint32 // type and permissions, as stat gives them
	weight   uint32 // how many entries are below it
	id       digest
	stamp    stamp
	children []node // in order of name
}

func (n *node) kind() uint32 { return n.mode & unix.S_IFMT }
func (n *node) isDir() bool  { return n != nil && n.kind() == unix.S_IFDIR }
func (n *node) isLink() bool { return n.kind() == unix.S_IFLNK }

// isKept is false for what no snapshot holds: sockets, FIFOs, devices and what cannot be read.
func (n *node) isKept() bool {
	return n != nil && (n.isDir() || n.isLink() || n.kind() == unix.S_IFREG)
}

func (n *node) same(other *node) bool {
	return n != nil && other != nil && n.mode == other.mode && n.id == other.id
}

// named finds an entry of a directory, or returns nil.
func named(children []node, name string) *node {
	if i, found := slices.BinarySearchFunc(children, name, func(n node, name string) int { return strings.Compare(n.name, name) }); found {
		return &children[i]
	}
	return nil
}

func modeOf(stat *unix.Stat_t) uint32 {
	mode := uint32(stat.Mode) //nolint:unconvert // it is shorter on macOS
	if mode&unix.S_IFMT == unix.S_IFLNK {
		return unix.S_IFLNK // a link's permissions mean nothing
	}
	return mode
}

// A stamp is what stat says of an entry. No program can set a ctime, so while the stamp stays, so does the content.
type stamp struct {
	inode              uint64
	size, mtime, ctime int64
}

func stampOf(stat *unix.Stat_t) stamp {
	return stamp{stat.Ino, stat.Size, stat.Mtim.Nano(), stat.Ctim.Nano()}
}

// doubt makes a stamp match no other.
func (s *stamp) doubt() { s.ctime = -1 }

// appendListing appends a directory's object: each kept entry's mode, digest and name.
func (n *node) appendListing(listing []byte) []byte {
	for i := range n.children {
		if child := &n.children[i]; child.isKept() {
			listing = le.AppendUint32(listing, child.mode)
			listing = append(append(append(listing, child.id[:]...), child.name...), 0)
		}
	}
	return listing
}

func parseListing(listing []byte) (children []node, ok bool) {
	const nameAt = 4 + sha256.Size
	for text := string(listing); len(text) > nameAt; {
		fields := listing[len(listing)-len(text):]
		child := node{mode: le.Uint32(fields), id: digest(fields[4:])}
		if child.name, text, _ = strings.Cut(text[nameAt:], "\x00"); !isFileName(child.name) {
			return nil, false
		}
		children = append(children, child)
	}
	return children, true
}

func isFileName(name string) bool {
	return name != "" && name != "." && name != ".." && !strings.Contains(name, "/")
}

// paired yields the entries of two directories by name, with nil for one that lacks it.
func paired(a, b []node) iter.Seq2[*node, *node] {
	return func(yield func(a, b *node) bool) {
		for a, b := a, b; len(a) > 0 || len(b) > 0; {
			var x, y *node
			if len(b) == 0 || len(a) > 0 && a[0].name <= b[0].name {
				x, a = &a[0], a[1:]
			}
			if x == nil || len(b) > 0 && b[0].name == x.name {
				y, b = &b[0], b[1:]
			}
			if !yield(x, y) {
				return
			}
		}
	}
}

// unreadablePath returns the path from n of an entry that could not be read, if there is one.
func (n *node) unreadablePath() string {
	for i := range n.children {
		child := &n.children[i]
		if below := child.unreadablePath(); below != "" || child.mode == unreadable {
			return join(child.name, below)
		}
	}
	return ""
}

func errUnreadable(path string) error {
	return fmt.Errorf("%s cannot be read, so no checkpoint has it; remove it, or make it readable", path)
}
