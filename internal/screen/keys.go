package screen

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const shiftKey = 0xffe1

// namedKeys are X keysyms, by the names that X, browsers and people give them.
var namedKeys = map[string]uint32{
	"enter": 0xff0d, "return": 0xff0d, "tab": 0xff09, "escape": 0xff1b, "esc": 0xff1b, "space": ' ', "plus": '+',
	"backspace": 0xff08, "delete": 0xffff, "insert": 0xff63, "menu": 0xff67,
	"home": 0xff50, "end": 0xff57, "pageup": 0xff55, "pagedown": 0xff56, "left": 0xff51, "up": 0xff52, "right": 0xff53, "down": 0xff54,
	"shift": shiftKey, "ctrl": 0xffe3, "control": 0xffe3, "alt": 0xffe9, "meta": 0xffeb, "super": 0xffeb, "cmd": 0xffeb,
	"f1": 0xffbe, "f2": 0xffbf, "f3": 0xffc0, "f4": 0xffc1, "f5": 0xffc2, "f6": 0xffc3,
	"f7": 0xffc4, "f8": 0xffc5, "f9": 0xffc6, "f10": 0xffc7, "f11": 0xffc8, "f12": 0xffc9,
}

// A chord is keys that go down in order, and come up in reverse.
type chord []uint32

// chordOf returns what types a character.
func chordOf(r rune) (chord, error) {
	switch {
	case r == '\n':
		return chord{namedKeys["enter"]}, nil
	case r == '\t':
		return chord{namedKeys["tab"]}, nil
	case unicode.IsControl(r):
		return nil, fmt.Errorf("%q cannot be typed; press it as a key", r)
	case r >= 'A' && r <= 'Z' || strings.ContainsRune(`~!@#$%^&*()_+{}|:"<>?`, r):
		return chord{shiftKey, uint32(r)}, nil // an emulator knows only the key's place on a US keyboard
	case r <= unicode.MaxLatin1:
		return chord{uint32(r)}, nil
	}
	const unicodeKeysyms = 0x01000000
	return chord{unicodeKeysyms + uint32(r)}, nil
}

// parseChord reads names such as ctrl+shift+T, Page_Down and ArrowLeft.
func parseChord(names string) (keys chord, _ error) {
	if rest, plus := strings.CutSuffix("+"+names, "++"); plus {
		names = strings.TrimPrefix(rest+"+plus", "+")
	}
	for name := range strings.SplitSeq(names, "+") {
		r, size := utf8.DecodeRuneInString(name)
		if size > 0 && size == len(name) {
			if slices.Contains(keys, shiftKey) {
				r = unicode.ToUpper(r)
			} else if len(keys) > 0 {
				r = unicode.ToLower(r) // Ctrl+A has no Shift in it
			}
			own, err := chordOf(r)
			if err != nil {
				return nil, err
			}
			keys = slices.Compact(append(keys, own...))
		} else if key, ok := namedKeys[strings.TrimPrefix(strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), "_", ""), "arrow")]; ok {
			keys = append(keys, key)
		} else {
			return nil, fmt.Errorf("%.20q is neither a character nor one of %s", name, strings.Join(slices.Sorted(maps.Keys(namedKeys)), ", "))
		}
	}
	return keys, nil
}
