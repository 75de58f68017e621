package tests

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/boxgate/boxgate/tests/rig"
)

const module = "github.com/boxgate/boxgate/"

// layers run from the outside in. A package may import its own layer, and those after it.
var layers = [][]string{
	{"cmd"},
	{"caddy-module", "internal/cli"},
	{"internal/serve", "internal/gateway", "internal/policyset", "internal/policydev", "internal/boxd/program", "internal/conversation", "internal/adapter", "internal/client"},
	{"internal/api", "internal/edge", "internal/web", "internal/egress", "storage", "wasm", "internal/runtime/local", "internal/runtime/direct"},
	{"internal/box", "internal/review", "internal/screen", "internal/space", "internal/webhook", "internal/guard", "internal/audit", "internal/secret", "internal/boxmcp", "internal/gitarchive", "internal/auth", "internal/workcopy"},
	{"internal/boxd", "internal/runtime/local/enter", "policies"},
	{"internal/problem", "internal/ident", "internal/tree", "internal/rawsock", "internal/hostgit", "internal/hostpath", "internal/mask", "internal/runes", "internal/files", "internal/dirsync", "internal/shellword", "internal/version"},
}

// backEnds implement what the domain declares. The faces must not know them.
var backEnds = []string{"storage", "wasm", "internal/runtime"}

// owners are the only packages that may import a library.
var owners = map[string][]string{
	"github.com/caddyserver":        {"caddy-module", "cmd/caddy"},
	"github.com/dgraph-io/badger":   {"storage"},
	"github.com/tetratelabs/wazero": {"wasm"},
}

func under(path string, dirs ...string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return path == dir || strings.HasPrefix(path, dir+"/") })
}

// layerOf goes by the longest name that fits, and gives -1 if none does.
func layerOf(path string) int {
	for ; path != ""; path = path[:max(0, strings.LastIndex(path, "/"))] {
		if i := slices.IndexFunc(layers, func(layer []string) bool { return slices.Contains(layer, path) }); i >= 0 {
			return i
		}
	}
	return -1
}

func goList(t *testing.T, args ...string) string {
	cmd := exec.Command("go", append([]string{"list"}, args...)...)
	cmd.Dir = rig.Root()
	out, err := cmd.Output()
	rig.Check(t, err)
	return strings.ReplaceAll(string(out), module, "")
}

func TestImportsPointInward(t *testing.T) {
	t.Parallel()
	for line := range strings.Lines(goList(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "./...")) {
		words := strings.Fields(line)
		pkg, imports := words[0], words[1:]
		if under(pkg, "tests") {
			continue
		}
		if layerOf(pkg) < 0 {
			t.Errorf("%s is in no layer", pkg)
		}
		for _, imported := range imports {
			if layer := layerOf(imported); layer >= 0 && layer < layerOf(pkg) || under(imported, "tests") ||
				under(pkg, "internal/api", "internal/edge", "internal/web") && under(imported, backEnds...) {
				t.Errorf("%s imports %s", pkg, imported)
			}
			for library, allowed := range owners {
				if under(imported, library) && !under(pkg, allowed...) {
					t.Errorf("%s imports %s, which is for %v alone", pkg, imported, allowed)
				}
			}
		}
	}
}

func TestWhatRunsInABoxOrAPolicyStaysSmall(t *testing.T) {
	t.Parallel()
	rig.Lacks(t, goList(t, "-deps", "./cmd/boxd"), "caddyserver", "badger", "wazero", "net/http\n", "internal/box\n")
	rig.Equal(t, "what the SDK needs beyond the standard library",
		strings.Fields(goList(t, "-deps", "-f", "{{if not .Standard}}{{.ImportPath}}{{end}}", "./policies/sdk")), []string{"policies/abi", "policies/sdk"})
}

func TestTheCLIHoldsNoCaddy(t *testing.T) {
	t.Parallel()
	rig.Lacks(t, goList(t, "-deps", "./cmd/boxgate"), "caddyserver", "internal/runtime/local")
}
