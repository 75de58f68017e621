package wire

import (
	"strings"
	"testing"
)

func FuzzParseSpawn(f *testing.F) {
	for _, marks := range []string{"0", "1", "3", "-1", "x"} {
		f.Add([]byte(strings.Repeat("\x00", 8) + marks + "\x00a\x00b"))
	}
	f.Fuzz(func(t *testing.T, frame []byte) {
		spawn, err := parseSpawn(frame)
		if fields := strings.Count(string(frame), "\x00") + 1; err == nil && 9+len(spawn.Marks)+len(spawn.Argv) != fields {
			t.Errorf("%d fields became %+v", fields, spawn)
		}
	})
}
