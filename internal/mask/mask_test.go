package mask

import (
	"encoding/base64"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestEachFormIsHidden(t *testing.T) {
	const key = "-----BEGIN KEY-----\nc2VjcmV0IGtleSBtYXRlcmlhbA\n-----END KEY-----\n"
	s := new(Set).With(map[string]string{"A": "p@ss word!", "KEY": key, "PORT": "3000"})
	for text, want := range map[string]string{
		"x p@ss word! y p@ss word!": "x [secret A] y [secret A]",
		"?q=p%40ss+word%21":         "?q=[secret A]",
		base64.StdEncoding.EncodeToString([]byte("p@ss word!\n")): "[secret A]IQo=",
		strings.ReplaceAll(key, "\n", "\r\n"):                     "[secret KEY]\r\n",
		"2: c2VjcmV0IGtleSBtYXRlcmlhbA":                           "2: [secret KEY]",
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
