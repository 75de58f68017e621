package screen

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"slices"
	"time"

	"github.com/boxgate/boxgate/internal/box"
)

// keyRest is how long a key keeps its meaning after it was pressed. A program looks that up only when it gets to the event.
const keyRest = time.Second

// The requests of the X protocol that a keymap makes.
const (
	getInputFocus         = 43
	changeKeyboardMapping = 100
	getKeyboardMapping    = 101
)

// A keymap gives the desktop's keyboard a key for each character as it is typed. TigerVNC
// does that too, but before 1.14 never frees one, and drops all after about the twentieth.
type keymap struct {
	box *box.Box

	x           net.Conn // nil until a character needs it
	first, last byte     // keycodes
	opened      time.Time
	pressed     map[byte]time.Time
}

// foreign reports whether a keysym is a character that a US keyboard lacks.
func foreign(keysym uint32) bool { return keysym > '~' && keysym < 0xfd00 || keysym>>24 == 1 }

// prepare returns once a keysym can be typed. A device has a keyboard of its own.
func (k *keymap) prepare(ctx context.Context, keysym uint32) error {
	if !foreign(keysym) || k.box.DeviceName() != "" {
		return nil
	}
	if k.x == nil {
		if err := k.open(ctx); err != nil {
			return err
		}
	}
	keys, err := k.read()
	if err != nil {
		return err
	}
	if i := slices.IndexFunc(keys, func(symbols []uint32) bool { return slices.Contains(symbols, keysym) }); i >= 0 {
		k.pressed[k.first+byte(i)] = time.Now()
		return nil
	}
	key, freeAt := k.spare(keys)
	if key == 0 {
		return errors.New("its keyboard has no spare key")
	}
	time.Sleep(time.Until(freeAt))
	k.pressed[key] = time.Now()
	// The same symbol with and without Shift marks the key as ours. The second request has a reply to wait for.
	change := binary.LittleEndian.AppendUint32([]byte{changeKeyboardMapping, 1, 4, 0, key, 2, 0, 0}, keysym)
	_, _, err = k.ask(append(binary.LittleEndian.AppendUint32(change, keysym), getInputFocus, 0, 1, 0))
	return err
}

// spare returns the key that can soonest be given another meaning, or zero.
func (k *keymap) spare(keys [][]uint32) (best byte, freeAt time.Time) {
	for i, symbols := range keys {
		key := k.first + byte(i)
		if slices.Max(symbols) == 0 && key > 8 { // toolkits take 8 for no key at all
			return key, time.Time{}
		}
		last := k.pressed[key]
		if last.IsZero() {
			last = k.opened // another may just have used it
		}
		if foreign(symbols[0]) && symbols[0] == symbols[1] && (best == 0 || last.Add(keyRest).Before(freeAt)) {
			best, freeAt = key, last.Add(keyRest)
		}
	}
	return best, freeAt
}

func (k *keymap) open(ctx context.Context) (err error) {
	if k.x, err = k.box.DialDisplay(ctx); err != nil {
		return err
	}
	k.opened, k.pressed = time.Now(), map[byte]time.Time{}
	head := make([]byte, 8)
	if err := k.exchange([]byte{'l', 0, 11, 0, 0, 0, 0, 0, 0, 0, 0, 0}, head); err != nil {
		return err
	}
	const keycodesAt = 26
	setup := make([]byte, 4*int(binary.LittleEndian.Uint16(head[6:])))
	if _, err := io.ReadFull(k.x, setup); err != nil || head[0] != 1 || len(setup) < keycodesAt+2 {
		return errors.New("its display refuses the connection")
	}
	k.first, k.last = setup[keycodesAt], setup[keycodesAt+1]
	return nil
}

func (k *keymap) exchange(request, reply []byte) error {
	_ = k.x.SetDeadline(time.Now().Add(patience)) // the write reports a closed connection
	_, err := k.x.Write(request)
	if err == nil {
		_, err = io.ReadFull(k.x, reply)
	}
	return err
}

// ask returns the detail and the body of the reply to a request, and passes over the events before it.
func (k *keymap) ask(request []byte) (detail byte, body []byte, err error) {
	const failure, reply, maxWords = 0, 1, 1 << 16
	head := make([]byte, 32)
	for err = k.exchange(request, head); err == nil && head[0] != failure && head[0] != reply; {
		_, err = io.ReadFull(k.x, head)
	}
	words := binary.LittleEndian.Uint32(head[4:])
	if err != nil || head[0] == failure || words > maxWords {
		return 0, nil, errors.Join(err, errors.New("its keyboard cannot be given a character"))
	}
	body = make([]byte, 4*words)
	_, err = io.ReadFull(k.x, body)
	return head[1], body, err
}

// read returns the keysyms of each key, two or more.
func (k *keymap) read() ([][]uint32, error) {
	perKey, body, err := k.ask([]byte{getKeyboardMapping, 0, 2, 0, k.first, k.last - k.first + 1, 0, 0})
	if err != nil || perKey < 2 {
		return nil, err
	}
	symbols := make([]uint32, len(body)/4/int(perKey)*int(perKey))
	_, err = binary.Decode(body, binary.LittleEndian, symbols)
	return slices.Collect(slices.Chunk(symbols, int(perKey))), err
}

func (k *keymap) close() {
	if k.x != nil {
		k.x.Close()
	}
}
