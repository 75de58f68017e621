package workcopy

import (
	"bytes"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// A model is a workspace as plain maps. Its working copies go by branch, with "" for the root.
type model struct {
	root                        Workspace
	source                      string
	origin                      contents
	now, baselines, checkpoints map[string]contents
	named                       int
}

// For other runs: go test -run Model -rapid.seed=0 -rapid.checks=1000
func init() {
	_ = flag.Set("rapid.seed", "1") // rapid has declared them
	_ = flag.Set("rapid.checks", "40")
}

func TestRandomEditsAndCommandsAgreeWithAModel(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		m := newModel(t)
		t.Repeat(map[string]func(*rapid.T){
			"": m.agrees, "edit": m.edit, "edit more": m.edit, "edit again": m.edit, "status": m.status,
			"apply": m.apply, "discard": m.discard,
			"checkpoint": m.checkpoint, "restore": m.restore, "delete checkpoint": m.deleteCheckpoint,
			"branch": m.branch, "delete branch": m.deleteBranch,
		})
		for _, name := range slices.Sorted(maps.Keys(m.now)) {
			m.patchesSource(t, name)
		}
		for _, name := range slices.Sorted(maps.Keys(m.checkpoints)) {
			must(m.root.RestoreCheckpoint(name))
			holds(t, m.root.Dir(), m.checkpoints[name])
		}
	})
}

func newModel(t *rapid.T) *model {
	top := tempDir(t)
	source := filepath.Join(top, "source")
	check(t, os.Mkdir(source, 0o755))
	for range rapid.IntRange(0, 20).Draw(t, "first edits") {
		edit(t, source)
	}
	sh(t, source, "chmod -R u+rwX .") // what cannot be read in a source is left out
	first := read(t, source)
	return &model{
		root: must(Open(source, filepath.Join(top, "work"), t.Logf)), source: source, origin: first,
		now: map[string]contents{"": first}, baselines: map[string]contents{"": first}, checkpoints: map[string]contents{},
	}
}

func (m *model) agrees(t *rapid.T) {
	holds(t, m.source, m.origin)
	for name, want := range m.now {
		holds(t, m.root.at(name).Dir(), want)
	}
	equal(t, "checkpoints", len(must(m.root.ListCheckpoints())), len(m.checkpoints))
}

func pick(t *rapid.T, from map[string]contents) string {
	if len(from) == 0 {
		t.Skip("there is none")
	}
	return rapid.SampledFrom(slices.Sorted(maps.Keys(from))).Draw(t, "name")
}

func (m *model) someCopy(t *rapid.T) Workspace { return m.root.at(pick(t, m.now)) }

func (m *model) newName() string {
	m.named++
	return fmt.Sprint("n", m.named)
}

func (m *model) edit(t *rapid.T) {
	w := m.someCopy(t)
	for range rapid.IntRange(1, 4).Draw(t, "edits") {
		edit(t, w.Dir())
	}
	m.now[w.branch] = read(t, w.Dir())
}

func (m *model) status(t *rapid.T) {
	w := m.someCopy(t)
	equal(t, "status", status(t, w, Comparison{}), differences(m.baselines[w.branch], m.now[w.branch]))
	equal(t, "status since the first copy", status(t, w, Comparison{Source: true}), differences(m.origin, m.now[w.branch]))
}

func differences(before, after contents) string {
	statuses := map[string]string{}
	compare := func(one, other contents, alone string) {
		for path, e := range one {
			counterpart, paired := other[path]
			paired = paired && counterpart.mode.IsDir() == e.mode.IsDir()
			if e.mode.IsDir() {
				path += "/"
			}
			if paired && e != counterpart {
				statuses[path] = "modified"
			} else if !paired && (!e.mode.IsDir() || !hasBelow(one, path)) {
				statuses[path] = alone
			}
		}
	}
	compare(before, after, "deleted")
	compare(after, before, "added")
	var lines []string
	for _, path := range slices.Sorted(maps.Keys(statuses)) {
		lines = append(lines, statuses[path]+" "+path)
	}
	return strings.Join(lines, ", ")
}

func hasBelow(c contents, prefix string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(c)), func(path string) bool { return strings.HasPrefix(path, prefix) })
}

// overwritten checks that a working copy was kept if, and only if, it would be nowhere else.
func (m *model) overwritten(t *rapid.T, branch, kept string, elsewhere ...contents) {
	saved := slices.ContainsFunc(slices.AppendSeq(append(elsewhere, m.origin), maps.Values(m.checkpoints)),
		func(c contents) bool { return maps.Equal(c, m.now[branch]) })
	if equal(t, "whether it took a checkpoint", kept != "", !saved); kept != "" {
		m.checkpoints[kept] = m.now[branch]
	}
}

func (m *model) apply(t *rapid.T) {
	w := m.someCopy(t)
	now := m.now[w.branch]
	m.overwritten(t, "", must(w.Apply()), now)
	m.now[""], m.baselines[""], m.baselines[w.branch] = now, now, now
}

func (m *model) discard(t *rapid.T) {
	w := m.someCopy(t)
	m.overwritten(t, w.branch, must(w.Discard()), m.baselines[w.branch])
	m.now[w.branch] = m.baselines[w.branch]
}

func (m *model) checkpoint(t *rapid.T) {
	w := m.someCopy(t)
	m.checkpoints[must(w.CreateCheckpoint(m.newName())).Name] = m.now[w.branch]
}

func (m *model) restore(t *rapid.T) {
	name, w := pick(t, m.checkpoints), m.someCopy(t)
	m.overwritten(t, w.branch, must(w.RestoreCheckpoint(name)), m.baselines[w.branch])
	m.now[w.branch] = m.checkpoints[name]
}

func (m *model) deleteCheckpoint(t *rapid.T) {
	name := pick(t, m.checkpoints)
	check(t, m.someCopy(t).DeleteCheckpoints(name))
	delete(m.checkpoints, name)
}

func (m *model) branch(t *rapid.T) {
	from := pick(t, m.checkpoints)
	name := must(m.someCopy(t).CreateBranch(from, m.newName())).Name
	m.now[name], m.baselines[name] = m.checkpoints[from], m.checkpoints[from]
}

func (m *model) deleteBranch(t *rapid.T) {
	w := m.someCopy(t)
	if w.branch == "" {
		t.Skip("it is the root")
	}
	m.overwritten(t, w.branch, must(m.root.DeleteBranch(w.branch)), m.baselines[""])
	equal(t, "whether its directory exists", exists(w.Dir()), false)
	delete(m.now, w.branch)
}

// patchesSource has git apply a working copy's changes to a copy of the source.
func (m *model) patchesSource(t *rapid.T, branch string) {
	w, patched := m.root.at(branch), tempDir(t)
	sh(t, patched, "cp -a "+shellQuoted(m.source)+"/. .; find . -mindepth 1 \\( -type p -o -type d -empty \\) -delete")
	if patch := must(w.Diff(Comparison{Source: true})); len(patch) > 0 {
		apply := exec.Command("git", "apply", "-")
		apply.Dir, apply.Stdin = patched, bytes.NewReader(patch)
		if out, err := apply.CombinedOutput(); err != nil {
			t.Fatalf("git apply: %v\n%s\n%.3000s", err, out, patch)
		}
	}
	alike(t, "the patched source", asGitSees(read(t, patched)), asGitSees(m.now[branch]))
}

func asGitSees(all contents) contents {
	seen := contents{}
	for path, e := range all {
		if !e.mode.IsDir() {
			seen[path] = entry{e.mode & (fs.ModeSymlink | 0o100), e.data}
		}
	}
	return seen
}
