package bench

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/boxgate/boxgate/tests/rig"
)

// sourceTree fills $1 with 50,000 source files under 1 MiB: GOROOT's first, then the module cache's.
const sourceTree = `set -e
cache=$(go env GOMODCACHE)
{ find "$(go env GOROOT)/src/" -type f -size -1025k | sort; find "$cache" -path "$cache/cache" -prune -o -type f -size -1025k -print | sort; } |
	grep -E '\.(go|s|c|h|js|ts|py|proto|sh|md|txt|json|yaml|yml|html|css|xml|tmpl|wat|wast|rs|java)$' | head -50000 | cut -c2- |
	tar -C / -cf - -T - --mode=u+w | tar -C "$1" -xf - --no-same-owner
git -C "$1" init -q
printf '*.o\n*.log\nnode_modules/\n/dist\n.env\n' > "$1/.gitignore"
find "$1" -name .git -prune -o -type f -print | wc -l`

func startOffline(b *testing.B) *rig.Gateway {
	options := withGuard()
	options.Boxgate += "\negress default deny"
	return rig.Start(b, options)
}

func cli(g *rig.Gateway, args ...string) *exec.Cmd {
	cmd := exec.Command(rig.Bin("boxgate"), args...)
	cmd.Env = []string{"BOXGATE_ENDPOINT=" + g.URL, "BOXGATE_TOKEN=" + g.Token}
	return cmd
}

// inTurns returns each contender's median milliseconds, after a round that warms up.
func inTurns(rounds int, before func(), contenders ...func()) []float64 {
	times, medians := make([][]float64, len(contenders)), make([]float64, len(contenders))
	for range rounds + 1 {
		before()
		for i, run := range contenders {
			times[i] = append(times[i], milliseconds(run))
		}
	}
	for i := range times {
		medians[i] = median(times[i][1:])
	}
	return medians
}

func BenchmarkHealth(b *testing.B) {
	g, curl := startOffline(b), rig.Need(b, "curl")
	ms := inTurns(200, func() {},
		func() { output(b, cli(g, "health")) },
		func() { output(b, exec.Command(curl, "--silent", "--fail", "--noproxy", "*", g.URL+"/health")) })
	report(b, "boxgate health %.1f ms, curl %.1f ms: %.2f times its time", ms[0], ms[1], ms[0]/ms[1])
}

// The tree goes into the box's /work by sync, and the peers read that same copy.
func BenchmarkSourceTree(b *testing.B) {
	rig.NeedRoot(b) // to read the box's files from outside
	rg, grep, rsync := rig.Need(b, "rg"), rig.Need(b, "grep"), rig.Need(b, "rsync")
	g, local := startOffline(b), rig.TempDir(b)
	box := g.NewBox(nil)
	count := strings.TrimSpace(output(b, exec.Command("env", "LC_ALL=C", "bash", "-c", sourceTree, "bash", local)))
	sync := func() { rig.Check(b, cli(g, "--box", box.ID, "files", "sync", local).Run()) }
	report(b, "%s files; the first sync took %.1f s", count, milliseconds(sync)/1000)
	box.Sh("git init -q")
	work := filepath.Join(g.DataDir(), "boxes", box.ID, "work")

	b.Run("sync", func(b *testing.B) {
		copied := rig.TempDir(b)
		theirs := func() { rig.Check(b, exec.Command(rsync, "-a", local+"/", copied).Run()) }
		ms := inTurns(rounds, func() {
			write(b, local+"/changed.txt", time.Now().String()+strings.Repeat(" ", time.Now().Nanosecond()%1000))
		}, sync, theirs)
		want, err := os.ReadFile(local + "/changed.txt")
		rig.Check(b, err)
		rig.Equal(b, "the changed file", box.Download("changed.txt").Body, string(want))
		report(b, "boxgate %.0f ms, rsync -a %.0f ms: %.2f times its time", ms[0], ms[1], ms[0]/ms[1])
	})

	// peer counts the lines that a program prints, so that a search that stops early shows.
	peer := func(b *testing.B, lines *int, args ...string) func() {
		return func() {
			cmd := exec.Command(args[0], args[1:]...)
			cmd.Dir, cmd.Env = work, []string{"LC_ALL=C"}
			printed, err := cmd.Output()
			if cmd.ProcessState.ExitCode() != 1 { // which is no match
				rig.Check(b, err)
			}
			*lines = strings.Count(string(printed), "\n")
		}
	}
	ours := func(b *testing.B, lines *int, tool string, request JSON) func() {
		return func() {
			var result struct {
				Matches, Count int
				Truncated      bool
			}
			box.Client.For(b).Call("POST", "/v1/boxes/"+box.ID+"/fs/"+tool, request).Want(200).Into(&result)
			rig.Equal(b, "truncated", result.Truncated, false)
			*lines = cmp.Or(result.Matches, result.Count)
		}
	}
	b.Run("grep", func(b *testing.B) {
		for _, pattern := range []string{"ErrUnexpectedEOFInHeader", "SetReadDeadline", "(?i)deadline exceeded", `func \(\w+ \*Server\) \w+`, "SIGWINCH|SIGTTOU|SIGVTALRM", "[0-9]{4}-[0-9]{2}-[0-9]{2}T25"} {
			plain, folds := strings.CutPrefix(pattern, "(?i)")
			var found [3]int
			ms := inTurns(5, func() {},
				ours(b, &found[0], "grep", JSON{"pattern": plain, "ignoreCase": folds, "limit": 20000}),
				peer(b, &found[1], rg, "--hidden", "--glob=!.git", "-n", pattern, "."),
				peer(b, &found[2], grep, map[bool]string{false: "-rnIE", true: "-rnIEi"}[folds], "--exclude-dir=.git", plain, "."))
			report(b, "%-32s boxgate %4.0f ms, rg %4.0f ms, grep -r %4.0f ms: %.2f times rg's time, %.1f times faster than grep; lines %v",
				pattern, ms[0], ms[1], ms[2], ms[0]/ms[1], ms[2]/ms[0], found)
		}
	})
	b.Run("glob", func(b *testing.B) {
		for _, pattern := range []string{"**/*.proto", "**/*.{yml,yaml}", "**/http/**/*_test.go"} {
			var found [2]int
			ms := inTurns(rounds, func() {},
				ours(b, &found[0], "glob", JSON{"pattern": pattern, "limit": 100000}),
				peer(b, &found[1], rg, "--files", "--hidden", "--glob", pattern, "--glob=!.git"))
			report(b, "%-32s boxgate %4.0f ms, rg --files %4.0f ms: %.2f times its time; paths %v", pattern, ms[0], ms[1], ms[0]/ms[1], found)
		}
	})
}
