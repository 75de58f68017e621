package boxd

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"golang.org/x/sys/unix"
)

const (
	// blockSize divides every page size, so a block is mapped whole or not at all.
	blockSize   = 4 << 10
	pointerSize = bits.UintSize / 8
	// maxArguments is the most that Linux lets a program have, with their pointers.
	maxArguments = 6 << 20
)

// memory reads another process's memory. Strings and the pointers to them mostly
// lie together, so it keeps the last block of each.
type memory struct {
	pid           int
	text, pointer block
	left          int // of maxArguments
}

type block struct {
	address uint64
	held    bool
	data    [blockSize]byte
}

func (m *memory) open(pid int) {
	m.pid, m.left, m.text.held, m.pointer.held = pid, maxArguments, false, false
}

// from returns the bytes from an address to the end of its block.
func (m *memory) from(b *block, address uint64) ([]byte, error) {
	if start := address &^ (blockSize - 1); !b.held || b.address != start {
		b.held = false
		local, remote := []unix.Iovec{{Base: &b.data[0], Len: blockSize}}, []unix.RemoteIovec{{Base: uintptr(start), Len: blockSize}}
		if _, err := unix.ProcessVMReadv(m.pid, local, remote, 0); err != nil {
			return nil, err
		}
		b.address, b.held = start, true
	}
	return b.data[address%blockSize:], nil
}

func (m *memory) string(address uint64) (string, error) {
	var text []byte
	for {
		piece, err := m.from(&m.text, address+uint64(len(text)))
		if err != nil {
			return "", err
		}
		piece, _, ended := bytes.Cut(piece, []byte{0})
		if m.left -= len(piece); m.left < 0 {
			return "", unix.E2BIG
		}
		if text = append(text, piece...); ended {
			return string(text), nil
		}
	}
}

// strings reads a list such as argv.
func (m *memory) strings(address uint64) (list []string, err error) {
	for ; address != 0; address += pointerSize {
		var pointer [8]byte
		for n := 0; n < pointerSize; { // it need not be aligned
			piece, err := m.from(&m.pointer, address+uint64(n))
			if err != nil {
				return nil, err
			}
			n += copy(pointer[n:pointerSize], piece)
		}
		if pointer == [8]byte{} {
			break
		}
		m.left -= pointerSize
		text, err := m.string(binary.NativeEndian.Uint64(pointer[:]))
		if err != nil {
			return nil, err
		}
		list = append(list, text)
	}
	return list, nil
}
