package abi

import (
	"reflect"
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
		request.Argv = nilIfEmpty(request.Argv)
		for i := range request.Argv {
			request.Argv[i].Kind %= Unresolved + 1
		}
		var decoded Request
		err := decoded.Decode(string(around(request.Append)))
		check(decoded, request, err)

		verdict := Verdict{rapid.SampledFrom([]Decision{Allow, Prompt, Deny}).Draw(t, "decision"), rapid.String().Draw(t, "reason")}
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
	const one, two = "\x01\x00\x00\x00", "\x02\x00\x00\x00"
	for got, want := range map[string]string{
		string(request.Append(nil)): "\x01" + one + "a\x02" + one + "b\x03" + one + "c\x04" + one + "d\x05" + one + "e\x06" + one + "f" +
			"\x10" + one + "g\x11" + two + "\x00h\x11" + two + "\x01i\x11" + two + "\x02j\x12" + one + "k\x13" + one + "l",
		string(Verdict{Deny, "no"}.Append(nil)):            "\x01" + one + "\x03\x02" + two + "no",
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
	f.Add(Verdict{Deny, "no"}.Append(nil))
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
