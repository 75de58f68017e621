package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func project(t *testing.T) Dir {
	return dirWith(t, map[string]string{
		".git/config": "hit", ".git/info/exclude": "mine\n", ".gitignore": "\ufeff*.log\r\n!keep.log\r\ndist/\r\n",
		".env": "hit", "mine": "hit", "a.log": "hit", "keep.log": "hit", "dist/x.log": "hit", "bin": "hit\x00", "link": "-> src",
		"src/a.go": "1\n2\nhit\n4\n5\n6\nHIT(\n", "src/b.log": "hit", "src/c.ts": "\xff\xfeh\x00i\x00t\x00\r\x00\n\x00",
		"src/repo/.git/HEAD": "", "src/repo/d.log": "a hit\r\n",
	})
}

func TestGrep(t *testing.T) {
	d := project(t)
	for _, c := range []struct {
		req  GrepRequest
		want string
	}{
		{GrepRequest{Pattern: "hit$"}, ".env:1:hit|keep.log:1:hit|src/a.go:3:hit|src/c.ts:1:hit|src/repo/d.log:1:a hit"},
		{GrepRequest{Limit: 2}, ".env:1:hit|keep.log:1:hit|…"},
		{GrepRequest{Path: "src", Glob: "*.log"}, "src/repo/d.log:1:a hit"},
		{GrepRequest{Path: "src", Glob: "!*.{log,go}", Limit: 1}, "src/c.ts:1:hit"},
		{GrepRequest{Glob: "src/*.log", IncludeIgnored: true}, "src/b.log:1:hit"},
		{GrepRequest{Path: "dist"}, "dist/x.log:1:hit"},
		{GrepRequest{Path: "a.log"}, "a.log:1:hit"},
		{GrepRequest{Type: "typescript", FilesOnly: true}, "src/c.ts"},
		{GrepRequest{Type: "go", Context: 1, IgnoreCase: true}, "src/a.go-2-2|src/a.go:3:hit|src/a.go-4-4|src/a.go-6-6|src/a.go:7:HIT("},
		{GrepRequest{Pattern: "T(", Fixed: true}, "src/a.go:7:HIT("},
		{GrepRequest{Glob: "*.log", Exclude: []string{d.Root + "/keep.log"}}, "src/repo/d.log:1:a hit"},
	} {
		c.req.Pattern = cmp.Or(c.req.Pattern, "hit")
		result, err := d.Grep(t.Context(), c.req)
		got := strings.ReplaceAll(result.Output, "\n", "|")
		var files []string
		for _, path := range regexp.MustCompile(`(?m)^[^:\n-]+`).FindAllString(result.Output, -1) {
			files = append(files, d.resolve(path))
		}
		if result.Truncated {
			got += "|…"
		}
		if err != nil || got != c.want || !slices.Equal(result.Files, slices.Compact(files)) {
			t.Errorf("%+v: got %s in %q, %v", c.req, got, result.Files, err)
		}
	}
}

func TestGlob(t *testing.T) {
	d := project(t)
	for _, c := range []struct {
		req  GlobRequest
		want string
	}{
		{GlobRequest{Pattern: "*"}, ".env .gitignore bin keep.log link"},
		{GlobRequest{Pattern: "**/*.log"}, "keep.log src/repo/d.log"},
		{GlobRequest{Pattern: "**/*.log", IncludeIgnored: true, Limit: 2}, "a.log dist/x.log …"},
		{GlobRequest{Pattern: "./*.{go,ts}", Path: "src"}, "src/a.go src/c.ts"},
		{GlobRequest{Pattern: "{src/repo,x}/*"}, "src/repo/d.log"},
		{GlobRequest{Pattern: d.Root + "/src/a.go"}, "src/a.go"},
		{GlobRequest{Pattern: "none/**"}, ""},
	} {
		result, err := d.Glob(t.Context(), c.req)
		got := strings.Fields(result.Output)
		if result.Count != len(got) {
			t.Errorf("%+v: counted %d of %q", c.req, result.Count, got)
		}
		if result.Truncated {
			got = append(got, "…")
		}
		if err != nil || strings.Join(got, " ") != c.want {
			t.Errorf("%+v: got %q, %v", c.req, got, err)
		}
	}
}

func TestSearchEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := project(t).Grep(ctx, GrepRequest{Pattern: "hit"}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func joined(parts []string, most int) *rapid.Generator[string] {
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(parts), 1, most), func(s []string) string { return strings.Join(s, "") })
}

func TestIgnoringAgreesWithGit(t *testing.T) {
	rule := rapid.Custom(func(t *rapid.T) string {
		return rapid.SampledFrom([]string{"", "", "", "!", "!", "/", "**/", "#"}).Draw(t, "start") +
			joined([]string{"a", "b", "a", "b", "/", "*", "*", "?", "/**/", "/**", ".c", "[a-b]", "[!a]", "[^-a]", "[]a]", "[[:digit:]]", "{a,b}", `\ `, `\#`}, 3).Draw(t, "glob") +
			rapid.SampledFrom([]string{"", "", "", "/", " ", "\r"}).Draw(t, "end")
	})
	dirs, tree := []string{"", "a/", "b/", "a/a/", "a/b/", "b/a/", "a/b/a/"}, map[string]string{}
	for _, dir := range dirs {
		for _, name := range []string{"ab", "a.c", "b.c", "1", "a ", "#", "{a,b}"} {
			tree[dir+name] = ""
		}
	}
	d := dirWith(t, tree)
	git := func(t fataler, args ...string) string {
		cmd := exec.Command("git", append([]string{"-C", d.Root, "-c", "core.excludesFile=" + os.DevNull}, args...)...)
		cmd.Env = []string{"GIT_CONFIG_NOSYSTEM=1"}
		out, err := cmd.Output()
		check(t, err)
		return string(out)
	}
	git(t, "init")
	rapid.Check(t, func(t *rapid.T) {
		for _, file := range []string{".git/info/exclude", ".gitignore", "a/.gitignore", "a/b/.gitignore"} {
			fill(t, d.Root, map[string]string{file: strings.Join(rapid.SliceOfN(rule, 0, 3).Draw(t, file), "\n") + "\n"})
		}
		want := strings.FieldsFunc(git(t, "ls-files", "-z", "--others", "--exclude-standard"), func(r rune) bool { return r == 0 })
		got, err := d.Glob(t.Context(), GlobRequest{Pattern: "**"})
		if err != nil || got.Output != strings.Join(want, "\n") {
			t.Fatalf("got %q, %v\nwant %q", got.Output, err, strings.Join(want, "\n"))
		}
		for _, path := range slices.Sorted(maps.Keys(tree)) {
			if d.Tree("").Ignores(path, false) == slices.Contains(want, path) {
				t.Fatalf("git disagrees on %q", path)
			}
		}
	})
}

// compareWithRegexp searches text, and expects what package regexp finds line by line.
func compareWithRegexp(t fataler, pattern, text string, around int) {
	t.Helper()
	prog, needles, err := compile(GrepRequest{Pattern: pattern})
	if enc, isText := sniff([]byte(text)); err != nil || enc != "" || !isText {
		return
	}
	re, lines := regexp.MustCompile(pattern), slices.Collect(strings.Lines(text))
	matches := make([]bool, len(lines))
	for i, line := range lines {
		lines[i] = strings.TrimSuffix(line, "\n")
		matches[i] = re.MatchString(strings.TrimSuffix(lines[i], "\r"))
	}
	var got, want []string
	for i, line := range lines {
		if slices.Contains(matches[max(i-around, 0):min(i+around+1, len(lines))], true) {
			want = append(want, fmt.Sprint(i+1, matches[i], line, "\n"))
		}
	}
	check(t, newSearcher(prog, needles).search(context.Background(), strings.NewReader(text), around, func(line foundLine) bool {
		got = append(got, fmt.Sprint(line.number, line.isMatch, string(line.text)))
		return true
	}))
	if !slices.Equal(got, want) {
		t.Fatalf("%q: got %d lines, want %d\n%.40q\n%.40q", pattern, len(got), len(want), got[:min(len(got), 9)], want[:min(len(want), 9)])
	}
}

func TestSearchAgreesWithRegexp(t *testing.T) {
	patterns := joined([]string{"zq", "k", "sk", "é", "Z", "(?i)", "(?i:zk)", "|", "*", "+", "?", ".", "^", "$", `\b`, `\B`, `\s`, `\w`, "[^z]", "(zq|qk)", "{2}", "\ufffd"}, 5)
	texts := joined([]string{"zq", "z", "q", "k", "K", "\u212a", "\u017f", "s", "é", "É", "Z", " ", "\n", "\n", "\r\n", "\r", "\xff"}, 30)
	rapid.Check(t, func(t *rapid.T) {
		for range 10 {
			compareWithRegexp(t, patterns.Draw(t, "pattern"), texts.Draw(t, "text"), rapid.IntRange(0, 2).Draw(t, "around"))
		}
	})
}

func TestSearchOutlastsItsBuffers(t *testing.T) {
	var text strings.Builder
	for i := range 12000 {
		fmt.Fprintf(&text, "%b %d\n", uint64(i)*0x9e3779b97f4a7c15, i)
	}
	text.WriteString(strings.Repeat("x", 2*searchBuffer) + "77\nlast")
	for _, pattern := range []string{"77$", "[05]$", "^last", "1[01]{14} "} { // the last has more states than are kept
		compareWithRegexp(t, pattern, text.String(), 3)
	}
	d := dirWith(t, map[string]string{"f": strings.Repeat("x", 2*maxSearchedLine) + "\nhit"})
	if got, err := d.Grep(t.Context(), GrepRequest{Pattern: "hit"}); err != nil || got.Output != "f:2:hit" {
		t.Errorf("got %+v, %v", got, err)
	}
}

func FuzzSearch(f *testing.F) {
	f.Add(`(?i)\bfoo(bar|baz)+$`, "a\r\nFOOBAZ\r\nb", uint8(1))
	f.Fuzz(func(t *testing.T, pattern, text string, around uint8) {
		compareWithRegexp(t, pattern, text, int(around%4))
	})
}

func FuzzIgnoreRule(f *testing.F) {
	f.Add("**/a*.[ch]", "b/ab.c")
	f.Add(`a/**/b\ `, "a/b ")
	f.Fuzz(func(t *testing.T, line, path string) {
		rule, ok := parseIgnoreRule(line)
		if !ok || !fs.ValidPath(path) || !utf8.ValidString(line) || strings.Contains(line, "\ufffd") {
			return
		}
		plain := rule
		plain.prefix, plain.suffix = "", ""
		ignores := func(rule ignoreRule) bool { return (&ignoreFile{rules: []ignoreRule{rule}}).ignores(path, true) }
		if ignores(rule) != ignores(plain) {
			t.Errorf("the literal ends of %+v change the answer", rule)
		}
	})
}
