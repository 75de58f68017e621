package bench

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/boxgate/boxgate/tests/rig"
)

// A space's time runs until its box has answered a command.
func BenchmarkSecondSpace(b *testing.B) {
	for _, size := range []struct{ files, turns int }{{100, 15}, {50000, 5}} {
		b.Run(fmt.Sprint(size.files), func(b *testing.B) {
			g, w := rig.Start(b, withGuard()), &workbench{B: b, top: rig.TempDir(b)}
			w.run("", "mkdir", "source")
			count := w.run("", "bash", "-c", strings.Replace(sourceTree, "head -50000", fmt.Sprint("head -", size.files), 1), "bash", "source")
			rig.Check(b, w.command("source", "bash", "-ec", "git add -Af; git -c gc.auto=0 commit -qm first; git repack -adq").Run())
			g.Register(JSON{"name": "app", "path": filepath.Join(w.top, "source")}, nil)
			last, _ := g.NewSpace(JSON{"repos": []string{"app"}})
			var spaces, worktrees, ratios []float64
			for turn := range size.turns {
				w.run("", "sync")
				spaces = append(spaces, milliseconds(func() {
					var box rig.Box
					last, box = g.NewSpace(JSON{"repos": []string{"app"}})
					box.Sh("test -d app/.git")
				}))
				w.run("", "sync")
				worktrees = append(worktrees, milliseconds(func() { w.run("source", "git", "worktree", "add", "--quiet", fmt.Sprint("../tree-", turn)) }))
				ratios = append(ratios, spaces[turn]/worktrees[turn])
			}
			own, err := filepath.Rel(w.top, filepath.Join(g.DataDir(), "default/spaces", last.ID, "repos/app/.git/objects"))
			rig.Check(b, err)
			report(b, "%s files: a space %.0f ms, git worktree add %.0f ms: %.2f times (%.2f to %.2f). Objects: %d KiB of its own, %d KiB in the repo",
				strings.TrimSpace(count), median(spaces), median(worktrees), median(ratios), quantile(ratios, 0), quantile(ratios, 0.99), w.kibibytes(own), w.kibibytes("source/.git/objects"))
		})
	}
}
