package mask

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestEachFormIsHidden(t *testing.T) {
	const key = "-----BEGIN KEY-----\nc2VjcmV0IGtleSBtYXRlcmlhbA\n-----END KEY-----\n"
	s := new(Set).With(map[string]string{"A": "p@ss word!", "KEY": key, "PORT": "3000"}).With(map[string]string{"B": `x&"yz!`, "LONG": strings.Repeat("xyz", 20)})
	for text, want := range map[string]string{
		"x p@ss word! y p@ss word!": "x [secret A] y [secret A]",
		"?q=p%40ss+word%21":         "?q=[secret A]",
		base64.StdEncoding.EncodeToString([]byte("p@ss word!\n")): "[secret A]IQo=",
		strings.ReplaceAll(key, "\n", "\r\n"):                     "[secret KEY]\r\n",
		"2: c2VjcmV0IGtleSBtYXRlcmlhbA":                           "2: [secret KEY]",
		"p%40ss%20word!":                                          "[secret A]",
		`{"a":"x\u0026\"yz!","b":"x&\"yz!"}`:                      `{"a":"[secret B]","b":"[secret B]"}`,
		strings.Repeat("eHl6", 19) + "\neHl6\n":                   "[secret LONG]\n",
		"p@ss on port 3000":                                       "p@ss on port 3000",
	} {
		if got := s.Hide(text); got != want {
			t.Errorf("%q: got %q", text, got)
		}
	}
}

func TestNoCutShowsASecret(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		values := rapid.MapOfN(rapid.StringMatching(`[X-Z]`), rapid.StringMatching(`[xy]{6,9}`), 1, 3).Draw(t, "values")
		pieces := rapid.SliceOf(rapid.StringMatching(`[xy]{0,8}z?`)).Draw(t, "pieces")
		leeway, s := rapid.SampledFrom([]int{None, Echo}).Draw(t, "leeway"), new(Set).With(values)
		var stream Stream
		var out []byte
		for _, piece := range pieces {
			out = append(out, stream.Next(s, []byte(piece), leeway)...)
		}
		got, whole := string(append(out, stream.Next(s, nil, All)...)), strings.Join(pieces, "")
		if s.Hide(got) != got || (got == whole) != (s.Hide(whole) == whole) || strings.Count(got, "z") != strings.Count(whole, "z") {
			t.Fatalf("%q became %q", whole, got)
		}
	})
}

func TestASetIsBoundedAndKeepsTheNewest(t *testing.T) {
	var s *Set
	for i := range 2 * maxForms {
		if i%8 == 0 {
			s = s.With(map[string]string{"A": fmt.Sprintf("value %d;%s", i, strings.Repeat(fmt.Sprintf("\na long line, number %d", i), 9))})
		}
	}
	if last := fmt.Sprintf("a long line, number %d", 2*maxForms-8); len(s.forms) != maxForms || s.Hide(last) != "[secret A]" {
		t.Errorf("%d forms, and %q", len(s.forms), s.Hide(last))
	}
}

func TestACutLineShowsNoPartOfASecret(t *testing.T) {
	s := new(Set).With(map[string]string{"A": "password"})
	if got := s.HideCut("a passwo…\npassword pass", "…"); got != "a …\n[secret A] pass" {
		t.Error(got)
	}
}
