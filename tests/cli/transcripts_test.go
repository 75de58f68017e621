package cli

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/text/encoding/unicode"

	"github.com/boxgate/boxgate/tests/rig"
)

// Each transcript has a team, an admin's token and a box of its own.
func TestTranscripts(t *testing.T) {
	t.Parallel()
	rig.Need(t, "jq")
	archive := t.TempDir()
	rig.Check(t, exec.Command(rig.Need(t, "git"), "init", "--quiet", "--bare", archive).Run())
	source := rig.NewGitRepo(t)
	g := rig.Start(t, options("transfer_cap 64KiB", "spawn deny shred", "spawn prompt mkfifo", "git_archive "+archive, "spaces {\nrepo_root "+source+"\n}"))
	testscript.Run(t, testscript.Params{
		Dir: "testdata", RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			admin := g.As("admin", strings.TrimPrefix(filepath.Base(env.WorkDir), "script-"))
			env.Setenv("PATH", rig.Bin("")+string(filepath.ListSeparator)+os.Getenv("PATH"))
			env.Setenv("BOXGATE_ENDPOINT", g.URL)
			env.Setenv("BOXGATE_TOKEN", admin.Token)
			env.Setenv("BOXGATE_BOX", admin.NewBox(nil).ID)
			env.Setenv("NOWHERE", "http://"+rig.FreeAddr(t))
			env.Setenv("ARCHIVE", archive)
			env.Setenv("SOURCE", source)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// keep puts the last output in a variable.
			"keep": func(ts *testscript.TestScript, _ bool, args []string) {
				ts.Setenv(args[0], strings.TrimSpace(ts.ReadFile("stdout")))
			},
			// powershell saves a file as its > does.
			"powershell": func(ts *testscript.TestScript, _ bool, args []string) {
				text, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(ts.ReadFile(args[0]), "\n", "\r\n"))
				ts.Check(err)
				ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(text), 0o600))
			},
		},
	})
}

func TestEachCommandHasAnExampleAndIsInTheManual(t *testing.T) {
	t.Parallel()
	manual, err := os.ReadFile(filepath.Join(rig.Root(), "docs", "cli.md"))
	rig.Check(t, err)
	u, row := &user{t: t}, regexp.MustCompile(`(?m)^  ([a-z-]+) `)
	var visit func(path ...string)
	visit = func(path ...string) {
		help := u.run(0, append(path, "--help")...)
		rig.Contains(t, help, "\nExamples:\n  ")
		_, children, _ := strings.Cut(help, "Available Commands:")
		if children == "" {
			rig.Contains(t, string(manual), "`"+strings.Join(path, " "))
		}
		for _, child := range row.FindAllStringSubmatch(children, -1) {
			if name := child[1]; name != "help" && name != "completion" && name != "policy" {
				visit(append(path, name)...)
			}
		}
	}
	visit()
}
