// Package runes trims the pieces of a character from text that was cut anywhere.
package runes

import "unicode/utf8"

// TrimEnd drops a character that lacks its last bytes.
func TrimEnd(text []byte) []byte {
	for start := len(text) - 1; start >= max(0, len(text)-utf8.UTFMax); start-- {
		if utf8.RuneStart(text[start]) {
			if !utf8.FullRune(text[start:]) {
				return text[:start]
			}
			break
		}
	}
	return text
}

// TrimStart drops a character that lacks its first bytes.
func TrimStart(text []byte) []byte {
	for range utf8.UTFMax - 1 {
		if len(text) > 0 && !utf8.RuneStart(text[0]) {
			text = text[1:]
		}
	}
	return text
}
