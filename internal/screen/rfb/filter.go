package rfb

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"slices"
)

const maxCutText = 1 << 20

// lengths are those of a viewer's messages, less any part whose length the message states.
var lengths = map[byte]int{
	setPixelFormat: 20, setEncodings: 4, requestUpdate: 10, keyEvent: 8, pointerEvent: 6, clientCutText: 8, continuousUpdates: 10, fence: 9,
}

// passedEncodings are those that make a viewer send no message but the ones above. So it is
// never offered to resize the screen or to switch the machine off.
var passedEncodings = []int32{
	0, 1, 2, 5, 7, 16, -260, // pixels
	-223, -224, -239, -307, 0x574d5664, // the screen's size and name, the last rectangle, the cursor
	-312, -313, -0x3f5e1a32, // fences, continuous updates, text beyond Latin-1 in the clipboard
}

func passes(encoding int32) bool {
	quality, compression := encoding >= -32 && encoding <= -23, encoding >= -256 && encoding <= -247
	return quality || compression || slices.Contains(passedEncodings, encoding)
}

// An Input is a message of a viewer's that would change the screen.
type Input struct {
	// ByHand tells keys and the pointer from the clipboard.
	ByHand bool
	// Pressed is the keysym of a key that goes down, or zero.
	Pressed uint32
}

// Filter passes a viewer's messages on until it fails, less the input that is not admitted.
func Filter(server io.Writer, viewer io.Reader, admit func(Input) bool) error {
	for in := bufio.NewReader(viewer); ; {
		message, err := readMessage(in)
		if err != nil {
			return err
		}
		switch kind := message[0]; kind {
		case keyEvent, pointerEvent, clientCutText:
			input := Input{ByHand: kind != clientCutText}
			if kind == keyEvent && message[1] != 0 {
				input.Pressed = binary.BigEndian.Uint32(message[4:])
			}
			if !admit(input) {
				continue
			}
		case setEncodings:
			message = withPassedEncodings(message)
		}
		if _, err := server.Write(message); err != nil {
			return err
		}
	}
}

func readMessage(in *bufio.Reader) ([]byte, error) {
	first, err := in.Peek(1)
	if err != nil {
		return nil, err
	}
	kind := first[0]
	length, known := lengths[kind]
	if !known {
		return nil, fmt.Errorf("the viewer sent a message of the unknown kind %d", kind)
	}
	head, err := in.Peek(length)
	if err != nil {
		return nil, err
	}
	switch kind {
	case setEncodings:
		length += 4 * int(binary.BigEndian.Uint16(head[2:]))
	case fence:
		length += int(head[8])
	case clientCutText:
		stated := int(int32(binary.BigEndian.Uint32(head[4:]))) // negative in the extended form
		if length += max(stated, -stated); length > maxCutText {
			return nil, fmt.Errorf("the viewer's clipboard has over %d bytes", maxCutText)
		}
	}
	message := make([]byte, length)
	_, err = io.ReadFull(in, message)
	return message, err
}

func withPassedEncodings(message []byte) []byte {
	kept := []byte{setEncodings, 0, 0, 0}
	for encoding := range slices.Chunk(message[len(kept):], 4) {
		if passes(int32(binary.BigEndian.Uint32(encoding))) {
			kept = append(kept, encoding...)
		}
	}
	binary.BigEndian.PutUint16(kept[2:], uint16(len(kept)/4-1))
	return kept
}
