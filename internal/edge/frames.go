package edge

import "encoding/binary"

// The parts of a WebSocket frame (RFC 6455, section 5.2).
const (
	finalBit   = 0x80
	maskBit    = 0x80
	controlBit = 0x08
	opText     = 0x1
	opPing     = 0x9
	opPong     = 0xA

	maxFrameHeader = 14
	maxControlSize = 125
	// heartbeatStart is enough of a text message to tell whether it is a heartbeat.
	heartbeatStart = 16
)

// A frameKind is what a frame means for the box's sleep. A later kind outranks an earlier one.
type frameKind int

const (
	heartbeatFrame frameKind = iota // a ping or a heartbeat, which a frozen app need never see
	controlFrame
	payloadFrame
)

// A frameScanner follows one direction of a WebSocket, in pieces cut anywhere.
type frameScanner struct {
	start  [maxFrameHeader + maxControlSize]byte // of the current frame, until its kind is known
	have   int
	skip   uint64 // what is left of a frame whose kind is known
	kind   frameKind
	answer []byte // the pong for the last ping in the last piece, if it had one
	pong   [2 + maxControlSize]byte
}

func (s *frameScanner) betweenFrames() bool { return s.have == 0 && s.skip == 0 }

// scan returns the highest kind of the frames that piece has part of.
// A piece that is not whole frames is at least a control frame, so it is never dropped.
func (s *frameScanner) scan(piece []byte) frameKind {
	kind := heartbeatFrame
	if !s.betweenFrames() {
		kind = controlFrame
	}
	for s.answer = nil; len(piece) > 0; {
		if s.skip > 0 {
			n := min(s.skip, uint64(len(piece)))
			s.skip, piece, kind = s.skip-n, piece[n:], max(kind, s.kind)
			continue
		}
		need, _, _ := s.measure()
		n := copy(s.start[s.have:need], piece)
		s.have, piece = s.have+n, piece[n:]
		if need, headerSize, size := s.measure(); s.have == need {
			s.kind = s.classify(headerSize)
			s.have, s.skip, kind = 0, size-uint64(need-headerSize), max(kind, s.kind)
		}
	}
	if !s.betweenFrames() {
		kind = max(kind, controlFrame)
	}
	return kind
}

// measure returns how many bytes of the frame must be seen to know its kind, as
// far as those seen so far tell. The sizes hold once that many have been seen.
func (s *frameScanner) measure() (need, headerSize int, size uint64) {
	if s.have < 2 {
		return 2, 2, 0
	}
	headerSize, size = 2, uint64(s.start[1]&^maskBit)
	switch size {
	case 126:
		headerSize, size = 4, uint64(binary.BigEndian.Uint16(s.start[2:]))
	case 127:
		headerSize, size = 10, binary.BigEndian.Uint64(s.start[2:])
	}
	if s.start[1]&maskBit != 0 {
		headerSize += 4
	}
	if s.have < headerSize {
		return headerSize, headerSize, 0
	}
	var look uint64
	switch s.start[0] {
	case finalBit | opText:
		look = heartbeatStart
	case finalBit | opPing:
		look = maxControlSize
	}
	return headerSize + int(min(look, size)), headerSize, size
}

func (s *frameScanner) classify(headerSize int) frameKind {
	body := s.start[headerSize:s.have]
	if s.start[1]&maskBit != 0 {
		for i := range body {
			body[i] ^= s.start[headerSize-4+i%4]
		}
	}
	switch {
	case s.start[0] == finalBit|opPing:
		s.answer = append(append(s.pong[:0], finalBit|opPong, byte(len(body))), body...)
		return heartbeatFrame
	case s.start[0]&controlBit != 0:
		return controlFrame
	case isHeartbeat(body):
		return heartbeatFrame
	}
	return payloadFrame
}
