package guard

import (
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/syntax"
	"pgregory.net/rapid"

	"github.com/boxgate/boxgate/internal/problem"
	"github.com/boxgate/boxgate/policies/abi"
)

func mustFind(t rapid.TB, script string) []command {
	t.Helper()
	commands, err := findCommands(Script{Text: script, Dir: "/work"})
	if err != nil {
		t.Fatalf("%s: %v", script, err)
	}
	return commands
}

// show writes words with | between them, globs in [] and unresolved ones in <>.
func show(argv []abi.Word) string {
	var words []string
	for _, word := range argv {
		words = append(words, []string{word.Text, "[" + word.Text + "]", "<" + word.Text + ">"}[word.Kind])
	}
	return strings.Join(words, "|")
}

func findsPush(t *testing.T, script string) bool {
	t.Helper()
	return slices.ContainsFunc(mustFind(t, script), func(c command) bool { return strings.HasPrefix(show(c.argv), "git|push") })
}

func TestFindsACommandWhereverItIs(t *testing.T) {
	for _, script := range []string{
		"git push", "A=1 git push 2>&1", "cd app && git push", "a; b || git push &", "a | git push |& b", "! git push",
		"(git push)", "{ git push; }", "f() { git push; }", "time git push", "coproc git push",
		"if git push; then a; fi", "if a; then b; elif git push; then c; fi", "if a; then b; else git push; fi",
		"while a; do git push; done", "for x in $(git push); do a; done", "for ((i=$(git push);;)); do a; done",
		"case $(git push) in a) ;; esac", "case a in a) git push;; esac", "case a in $(git push)) ;; esac",

		`echo "$(git push)"`, "echo `git push`", "echo `echo \\`git push\\``", "diff <(git push) a", "a > >(git push)",
		"A=$(git push)", "A=($(git push))", "A[$(git push)]=1", "export A=$(git push)", "a >$(git push)", "[[ -n $(git push) ]]",
		"echo ${a:-$(git push)}", "echo ${a:$(git push)}", "echo ${a:0:$(git push)}", "echo ${a/b/$(git push)}",
		"echo ${a[$(git push)]}", "echo $((1 + $(git push)))", "cat <<E\n$(git push)\nE",

		"sh -c 'git push'", `/bin/bash -lc "git push"`, "bash -euo pipefail -c 'git push' name", "bash --norc +x -c -- 'git push'",
		`bash -c "cd $dir && git push"`, `bash -c 'sh -c "git push"'`, "eval 'git push'", "eval git push", "trap 'git push' EXIT",
		"bash <<E\ngit push\nE", "sh -s a <<'E'\necho $a\ngit push\nE", "bash <<-E\n\tcat <<F\n\tF\n\tgit push\n\tE",
		"bash <<E\necho \\$(git push)\nE", "bash <<< 'git push'", "sudo bash <<< 'git push'", "echo 'git push' | sh",
		"cat <<E | bash\ngit push\nE",

		"env -i - A=1 B=$b git push", "env -u A git push", "env -S 'git push'", "sudo -Eu root -- git push", "sudo --user=a A=1 git push",
		"command -p git push", "exec -a x git push", "builtin eval git push", "nohup setsid -f nice -n 5 git push", "nice -5 git push",
		`\time -o out git push`, "timeout -s KILL 5 git push", "stdbuf -oL git push", "flock -w 1 lock git push",
		"flock lock -c 'git push'", "watch -n1 'git push'", "xargs -n 1 git push", "xargs -I{} sh -c 'git push {}'",
		`find . -exec a {} + -exec git push \;`, "npx -y git push", "uv run --with a git push",

		`"git" 'push'`, `g\it pu""sh`, `$'\x67it' $'pu\163h'`, "{git,push}", "{,git} push", "git \\\n push",
	} {
		if !findsPush(t, script) {
			t.Errorf("missed in %q", script)
		}
	}
}

func TestTextThatOnlyMentionsACommandIsNotOne(t *testing.T) {
	for _, script := range []string{
		"", "echo 'git push'", "echo git push", "git stash push", "git commit -m push", "# git push", "echo '$(git push)'",
		"cat <<E\ngit push\nE", "cat <<'E'\n$(git push)\nE", "bash script.sh <<< 'git push'", "bash -c : 'git push'",
		"bash 3<<< 'git push'", "echo 'git push' | sh <file", "command -v git push", "sudo -u git push", "trap -p 'git push' EXIT",
		`bash -c "$X"`, `eval "$(ssh-agent)"`, `eval "$open a; fi"`, "zsh -c 'for a (b c) echo'", "bash -c", "env", "xargs", "find -exec",
	} {
		if findsPush(t, script) {
			t.Errorf("found in %q", script)
		}
	}
}

func TestWordsAreResolvedOrMarked(t *testing.T) {
	for script, want := range map[string]string{
		`a "" 'b c' "\$d\e" \* '*' [ {} {x}`:  `a||b c|$d\e|*|*|[|{}|{x}`,
		`a /work/* "b"/? [cd]`:                "a|[/work/*]|[b/?]|[[cd]]",
		`a $b "c/${d:-e}"/* $((1+1)) ~ ~root`: "a|<$b>|<c/${d:-e}/*>|<$((1+1))>|<~>|<~root>",
		`a b{1..3} {c,$d} "{e,f}"`:            "a|b1|b2|b3|c|<$d>|{e,f}",
		`a {1..99999999}`:                     "a|<{1..99999999}>",
		`$a b`:                                "<$a>|b",
		`sh -c "a '$b' c"`:                    "a|<$b>|c",
		`sh -c "$a ("`:                        "<$a (>",
		`xargs a b`:                           "a|b|<>",
		`xargs -I % a b/%`:                    "a|<b/%>",
		`find -exec a + {} +`:                 "a|+|<{}>",
	} {
		commands := mustFind(t, script)
		if got := show(commands[len(commands)-1].argv); got != want {
			t.Errorf("%s: got %s, want %s", script, got, want)
		}
	}
}

func TestFollowsTheDirectory(t *testing.T) {
	for want, scripts := range map[string][]string{
		"/work": {
			"here", "(cd a); here", "cd a | here", "cd a & here", "echo $(cd a); here", "sh -c 'cd a'; here", "env cd a; here",
			"cd a; cd ..; here", "f() { cd a; }; here", "if x; then cd a; else here; fi", "x && y; here", "env -C a x; here",
		},
		"/work/a": {
			"cd a && here", "cd -P -- a; here", "cd a || exit; here", "x && cd a && here", "{ cd a; }; here", "pushd a; here",
			"eval cd a; here", "command cd a; here", "cd a; sh -c here", "env -C a here", "cd $x; cd /work/a; here", "cd a && x; here",
		},
		"": {
			"cd; here", "cd -; here", "cd ~; here", "cd $x; here", "cd a*; here", "cd $x; cd a; here", "popd; here",
			"x && cd a; here", "cd a || here", "x || cd a && here", "if x; then cd a; fi; here", "for x in y; do cd a; done; here",
			"case x in y) cd a;; esac; here", "f() { here; }", "f() { cd a; }; f; here", "trap here EXIT", `find -execdir here \;`,
		},
	} {
		for _, script := range scripts {
			commands := mustFind(t, script)
			if last := commands[len(commands)-1]; last.program() != "here" || last.dir != want {
				t.Errorf("%s: %s runs in %q, want %q", script, last.program(), last.dir, want)
			}
		}
	}
}

// fill repeats open and its closer, around a command, to the size of the largest script.
func fill(open, closer string) string {
	n := (128 << 10) / (len(open) + len(closer))
	return strings.Repeat(open, n) + "a" + strings.Repeat(closer, n)
}

func TestRefusesWhatItCannotRead(t *testing.T) {
	for want, scripts := range map[string][]string{
		"the command does not parse as bash: 2:6":       {"a\necho 'b"},
		"the text given to sh does not parse as bash: ": {`sh -c 'git push; ('`},
		"levels deep": {
			fill("( ", ")"), fill("(", ""), fill("{ ", ";}"), fill(`"$(`, `)"`), fill("${a:-", "}"), "echo $((" + fill("(", ")") + "))",
			"echo $((" + fill("1+", "") + "))", "[[ " + fill("! ", "") + " ]]", fill("f() ", ""), strings.Repeat("eval ", 300),
		},
		"20000 commands": {fill("a;", ""), fill("a|", ""), fill("a&&", "")},
		"2 MiB":          {fill("env ", ""), fill("eval ", ""), fill("find -exec ", ""), fill("a {1..999};", "")},
	} {
		for _, script := range scripts {
			if _, err := findCommands(Script{Text: script, Dir: "/work"}); !problem.Is(err, problem.Invalid) || !strings.Contains(err.Error(), want) {
				t.Errorf("%.40s: got %v, want %q", script, err, want)
			}
		}
	}
}

func TestLargeScriptsAreWithinTheLimits(t *testing.T) {
	for _, script := range []string{
		fill("mkdir -p dir && ", ""), fill("cd dirname\n", ""), fill("a ", ""), "a " + fill("{a,", "}"),
		"sudo env A=1 timeout 9 bash -c '" + fill("echo hello\n", "") + "'",
		"if a; then b; " + strings.Repeat("elif a; then b; ", 1000) + "fi",
		strings.Repeat(`a "$(`, maxNesting-1) + fill("a ", "")[:2000] + strings.Repeat(`)"`, maxNesting-1),
	} {
		if _, err := findCommands(Script{Text: script, Dir: "/work"}); err != nil {
			t.Errorf("%.40s: %v", script, err)
		}
	}
}

func TestAQuotedCommandIsFoundThroughAnyNesting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		quote := func(text string) string {
			quoted, err := syntax.Quote(text, syntax.LangBash)
			if err != nil {
				t.Skip(err)
			}
			return quoted
		}
		script, want := "target", []abi.Word{{Text: "target"}}
		for _, arg := range rapid.SliceOfN(rapid.String(), 0, 4).Draw(t, "args") {
			script, want = script+" "+quote(arg), append(want, abi.Word{Text: arg})
		}
		for _, layer := range rapid.SliceOfN(rapid.SampledFrom([]string{
			"eval %q", "bash -c %q", "sudo sh -ec %q", "sh <<< %q", "trap %q EXIT", `echo "$( %s )"`, "a && { %s; } | b", "f() ( %s )",
		}), 0, 4).Draw(t, "layers") {
			script = strings.NewReplacer("%q", quote(script), "%s", script).Replace(layer)
		}
		if !slices.ContainsFunc(mustFind(t, script), func(c command) bool { return slices.Equal(c.argv, want) }) {
			t.Fatalf("missed %q in %s", show(want), script)
		}
	})
}

func FuzzFindCommands(f *testing.F) {
	for _, seed := range []string{
		"cd a && sudo -u b env C=$d sh -c 'e {f,g} `h`' <<-E | xargs -I% i\n\t$(j)\nE",
		`f() { case $1 in *) find ~ -exec eval $'\x61' "${b[1]:2}" {} +;; esac; }; trap f 0`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, script string) {
		commands, err := findCommands(Script{Text: script, Dir: "/work"})
		if err != nil && !problem.Is(err, problem.Invalid) {
			t.Error(err)
		}
		for _, c := range commands {
			if len(c.argv) == 0 || c.dir != "" && c.dir[0] != '/' {
				t.Errorf("found %+v", c)
			}
		}
	})
}
