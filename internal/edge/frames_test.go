package edge

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"strings"
	"testing"
)

func encodeFrame(first byte, body string, masked bool) []byte {
	frame := []byte{first, byte(len(body))}
	switch {
	case len(body) > 0xffff:
		frame = binary.BigEndian.AppendUint64([]byte{first, 127}, uint64(len(body)))
	case len(body) > maxControlSize:
		frame = binary.BigEndian.AppendUint16([]byte{first, 126}, uint16(len(body)))
	}
	mask := []byte{0, 0, 0, 0}
	if masked {
		mask = []byte{1, 22, 133, 244}
		frame[1] |= maskBit
		frame = append(frame, mask...)
	}
	for i := range len(body) {
		frame = append(frame, body[i]^mask[i%4])
	}
	return frame
}

var sampleFrames = []struct {
	first byte
	body  string
	kind  frameKind
}{
	{0x89, "", heartbeatFrame},
	{0x89, strings.Repeat("p", maxControlSize), heartbeatFrame},
	{0x81, `{"type":"ping"}`, heartbeatFrame},
	{0x81, `{"event":"ping","tree":"` + strings.Repeat("x", 70_000) + `"}`, heartbeatFrame},
	{0x8A, "pong", controlFrame},
	{0x88, "\x03\xe8", controlFrame},
	{0x81, "", payloadFrame},
	{0x81, "ping", payloadFrame},
	{0x81, `{"type":"ping","player":2}`, payloadFrame},
	{0x82, `{"type":"ping"}`, payloadFrame},
	{0x01, `{"type":"ping"}`, payloadFrame}, // the start of a longer message
	{0x80, strings.Repeat("x", 300), payloadFrame},
}

func TestFramesAreToldApartHoweverTheyAreCut(t *testing.T) {
	for seed := range uint64(200) {
		r := rand.New(rand.NewPCG(seed, 0))
		var scanner frameScanner
		for range 20 {
			sample := sampleFrames[r.IntN(len(sampleFrames))]
			frame := encodeFrame(sample.first, sample.body, seed%2 == 0)
			got, want := heartbeatFrame, sample.kind
			for rest := frame; len(rest) > 0; {
				n := min(len(rest), 1+r.IntN(1<<r.IntN(18)))
				kind := scanner.scan(rest[:n])
				if n < len(frame) {
					if want = max(want, controlFrame); kind == heartbeatFrame {
						t.Fatalf("seed %d: a part of a frame could be dropped", seed)
					}
				}
				got, rest = max(got, kind), rest[n:]
			}
			if got != want || !scanner.betweenFrames() {
				t.Fatalf("seed %d: %x %.30q is of kind %d, want %d", seed, sample.first, sample.body, got, want)
			}
			if sample.first == 0x89 && !bytes.Equal(scanner.answer, encodeFrame(0x8A, sample.body, false)) {
				t.Fatalf("seed %d: the answer to a ping is %q", seed, scanner.answer)
			}
		}
	}
}

func FuzzFrameScanner(f *testing.F) {
	for _, sample := range sampleFrames[:3] {
		f.Add(encodeFrame(sample.first, sample.body, true), uint8(3))
	}
	f.Fuzz(func(t *testing.T, data []byte, cut uint8) {
		var whole, parts frameScanner
		at := min(int(cut), len(data))
		inOne, inTwo := whole.scan(data), max(parts.scan(data[:at]), parts.scan(data[at:]))
		if (inOne == payloadFrame) != (inTwo == payloadFrame) || whole.have != parts.have || whole.skip != parts.skip {
			t.Errorf("a cut at %d changed the reading", at)
		}
	})
}

func TestEventsAreToldFromComments(t *testing.T) {
	for stream, want := range map[string]bool{
		": keep-alive\n\n:\r\n\r\n": false,
		"\n\n":                      false,
		": a\ndata: b\n\n":          true,
		": data: b\n":               false,
		": a\revent: b\r":           true,
	} {
		for cut := range len(stream) {
			var scanner eventScanner
			first, second := scanner.scan([]byte(stream[:cut])), scanner.scan([]byte(stream[cut:]))
			if (first || second) != want {
				t.Errorf("%q cut at %d: payload is not %v", stream, cut, want)
			}
		}
	}
}
