package abi

import (
	"reflect"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestMessagesSurviveARoundTripAmongUnknownFields(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		unknown := appendItem(nil, rapid.ByteMin(128).Draw(t, "tag"), rapid.String().Draw(t, "value"))
		around := func(encode func([]byte) []byte) []byte { return append(encode(unknown), unknown...) }
		check := func(got, want any, err error) {
			if err != nil || !reflect.DeepEqual(got, want) {
				t.Fatalf("got %+v, %v; want %+v", got, err, want)
			}
		}

		request := rapid.Make[Request]().Draw(t, "request")
		request.Argv, request.Port = nilIfEmpty(request.Argv), int(uint16(request.Port))
		for i := range request.Argv {
			request.Argv[i].Kind %= Unresolved + 1
		}
		var decoded Request
		err := decoded.Decode(string(around(request.Append)))
		check(decoded, request, err)

		verdict := rapid.Make[Verdict]().Draw(t, "verdict")
		verdict.Decision, verdict.Status, verdict.Headers = Allow+verdict.Decision%3, int(uint16(verdict.Status)), nilIfEmpty(verdict.Headers)
		for i, header := range verdict.Headers {
			verdict.Headers[i].Name = strings.ReplaceAll(header.Name, ":", "")
		}
		gotVerdict, err := DecodeVerdict(around(verdict.Append))
		check(gotVerdict, verdict, err)

		settings := Settings(nilIfEmpty(rapid.Make[[]Setting]().Draw(t, "settings")))
		for i := range settings {
			settings[i].Values = nilIfEmpty(settings[i].Values)
		}
		gotSettings, err := DecodeSettings(string(around(settings.Append)))
		check(gotSettings, settings, err)

		manifest := rapid.Make[Manifest]().Draw(t, "manifest")
		manifest.Actions = nilIfEmpty(manifest.Actions)
		gotManifest, err := DecodeManifest(around(manifest.Append))
		check(gotManifest, manifest, err)
	})
}

func nilIfEmpty[T any](list []T) []T { return append([]T(nil), list...) }

// Compiled policies depend on these bytes.
func TestTheEncodingIsFixed(t *testing.T) {
	request := Request{
		Action: "a", Phase: "b", Actor: "c", Role: "d", Team: "e", Box: "f",
		Program: "g", Argv: []Word{{Text: "h"}, {"i", Glob}, {"j", Unresolved}}, Cwd: "k", Parent: "l",
	}
	others := Request{
		Host: "a", Service: "b", Access: "c", Direction: "d", Path: "e", Method: "f", Query: "g", Headers: "h",
		Executable: "i", Client: "j", Port: 443, Flags: Builtin | Inherited,
	}
	verdict := Verdict{Decision: Deny, Reason: "no"}.WithStatus(429).WithDescendants().WithRequestHeader("a", "").WithResponseHeader("b", "")
	const one, two = "\x01\x00\x00\x00", "\x02\x00\x00\x00"
	for got, want := range map[string]string{
		string(request.Append(nil)): "\x01" + one + "a\x02" + one + "b\x03" + one + "c\x04" + one + "d\x05" + one + "e\x06" + one + "f" +
			"\x10" + one + "g\x12" + one + "k\x13" + one + "l\x11" + two + "\x00h\x11" + two + "\x01i\x11" + two + "\x02j",
		string(others.Append(nil)): "\x07" + one + "a\x09" + one + "b\x0a" + one + "c\x0b" + one + "d\x0c" + one + "e\x0d" + one + "f" +
			"\x0e" + one + "g\x0f" + one + "h\x14" + one + "i\x16" + one + "j\x08" + two + "\xbb\x01\x15" + two + "\x05\x00",
		string(verdict.Append(nil)):                        "\x01" + one + "\x03\x02" + two + "no\x04" + two + "\xad\x01\x03" + two + "\x01\x00\x05" + two + "a:\x06" + two + "b:",
		string(Settings{{"a", []string{"b"}}}.Append(nil)): "\x01" + one + "a\x02" + one + "b",
		string(Manifest{[]Action{"x"}, "y"}.Append(nil)):   "\x01" + one + "x\x02" + one + "y",
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAnUnclearVerdictIsMalformed(t *testing.T) {
	allow := Verdict{Decision: Allow}.Append(nil)
	for name, msg := range map[string][]byte{
		"empty":         nil,
		"only a reason": appendText(nil, tagReason, "fine"),
		"zero":          Verdict{}.Append(nil),
		"unknown":       Verdict{Decision: Deny + 1}.Append(nil),
		"too long":      appendText(nil, tagDecision, "\x01\x01"),
		"twice":         Verdict{Decision: Deny}.Append(allow),
		"cut short":     append(allow, tagReason, 0xff, 0xff, 0xff, 0xff),
	} {
		if v, err := DecodeVerdict(msg); err == nil {
			t.Errorf("%s: decoded as %+v", name, v)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add((&Request{Action: ProcessSpawn, Program: "git", Argv: []Word{{Text: "git"}, {"$x", Unresolved}}}).Append(nil))
	f.Add(Verdict{Decision: Deny, Reason: "no"}.Append(nil))
	f.Fuzz(func(t *testing.T, msg []byte) {
		_, _ = DecodeSettings(string(msg))
		_, _ = DecodeManifest(msg)
		if v, err := DecodeVerdict(msg); err == nil && (v.Decision < Allow || v.Decision > Deny) {
			t.Errorf("accepted %+v", v)
		}
		var first, second Request
		if first.Decode(string(msg)) != nil {
			return
		}
		if err := second.Decode(string(first.Append(nil))); err != nil || !reflect.DeepEqual(first, second) {
			t.Errorf("%+v became %+v, %v", first, second, err)
		}
	})
}
