package boxd

import (
	"bytes"
	"io"
	"math/rand/v2"
	"testing"
)

func TestLogKeepsItsStartAndItsLatestBytes(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir())
	const capacity = 32 * inlineSize
	for seed := range uint64(40) {
		source := rand.NewChaCha8([32]byte{byte(seed)})
		r, log, all := rand.New(source), outputLog{capacity: capacity}, []byte(nil)
		for range 30 {
			piece := make([]byte, r.IntN(1<<r.IntN(20)))
			_, _ = source.Read(piece)
			log.Append(piece)
			all = append(all, piece...)

			size, offset, length := int64(len(all)), r.Int64N(int64(len(all))+10), r.Int64N(capacity)
			if r.IntN(3) == 0 {
				offset %= log.head()
			}
			end := min(offset+length, size)
			if oldest := size - (capacity - log.head()); oldest > log.head() && offset < oldest {
				end = min(end, log.head())
			}
			var want []byte
			if offset < end {
				want = all[offset:end]
			}
			if got, err := io.ReadAll(log.Range(offset, length)); err != nil || !bytes.Equal(got, want) {
				t.Fatalf("seed %d: %d bytes at %d of %d: got %d, want %d, error %v", seed, length, offset, size, len(got), len(want), err)
			}
		}
		log.Discard()
	}
}

func TestLogWithoutDiskLosesOutputAndNeverInventsAny(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir()+"/absent")
	log := outputLog{capacity: logCapacity}
	log.Append(bytes.Repeat([]byte("a"), 2*inlineSize))
	t.Setenv("TMPDIR", t.TempDir())
	log.Append([]byte("later"))
	defer log.Discard()

	start, _ := io.ReadAll(log.Range(0, log.Size()))
	end, _ := io.ReadAll(log.Range(2*inlineSize, log.Size()))
	if len(start) != inlineSize || string(end) != "later" {
		t.Errorf("got %d bytes from the start, and %q from the end", len(start), end)
	}
}
