package secret

import (
	"maps"
	"strings"
	"testing"
)

func TestDotenv(t *testing.T) {
	const file = "# keys\n\nA=plain # note\nexport B = 'pa$$ # \\n'\nC=\"two\nlines\\n\\\"\" # note\nD=\nE=a#b=c$HOME  \nF= # none\n  G=`it's`\nH=#x\nA2=it's"
	want := map[string]string{"A": "plain", "B": `pa$$ # \n`, "C": "two\nlines\n\"", "D": "", "E": "a#b=c$HOME", "F": "", "G": "it's", "H": "#x", "A2": "it's"}
	for _, saved := range []string{file, "\uFEFF" + strings.ReplaceAll(file, "\n", "\r\n") + "\r\n\r\n"} {
		if got, err := ParseDotenv(saved); err != nil || !maps.Equal(got, want) {
			t.Errorf("got %q, %v", got, err)
		}
	}
	for text, cause := range map[string]string{
		"A=1\nhunter2": "line 2", "A=1\n\nB=\"hunter2\nC=3": "line 3", "A='hunter2' x": "line 1", "A\x00=\x00": "UTF-16", "A=1\rB=2": "CR alone",
	} {
		if _, err := ParseDotenv(text); err == nil || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: %v", text, err)
		}
	}
}

func FuzzDotenv(f *testing.F) {
	f.Add("A=1 # b\nexport C=\"d\\n\"", "value")
	f.Fuzz(func(t *testing.T, file, value string) {
		if _, err := ParseDotenv(file); err != nil || strings.ContainsAny(value, "'\r\x00") {
			return
		}
		if got, err := ParseDotenv(file + "\nLAST='" + value + "'"); err != nil || got["LAST"] != value {
			t.Errorf("got %q, %v", got, err)
		}
	})
}
