package browser

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/boxgate/boxgate/tests/rig"
)

// A project is a stock app in testdata. None has a setting for the gateway.
type project struct {
	name  string
	port  int
	setup string // a script that runs before the app's files arrive
	cmd   string
	// connected is in the tab's journal once the page listens for changes.
	connected string
}

// linkModules stands in for npm install, since a box has no network.
const linkModules = `mkdir node_modules && ln -s "$(dirname "$(command -v node)")"/../node_modules/{*,.bin} node_modules`

var (
	vite = project{
		name: "vite", port: 5173, setup: linkModules,
		cmd:       "node_modules/.bin/vite",
		connected: `received {"type":"connected"`,
	}
	next = project{
		name: "next", port: 3000, setup: linkModules,
		cmd:       "NEXT_TELEMETRY_DISABLED=1 node_modules/.bin/next dev",
		connected: `sent {"type":"turbopack-subscribe"`,
	}
	nextWithWebpack = project{
		name: next.name, port: next.port, setup: next.setup,
		cmd:       next.cmd + " --webpack",
		connected: `received {"type":"sync"`,
	}
	django = project{
		name: "django", port: 8000, setup: "django-admin startproject mysite .",
		cmd: "python3 manage.py runserver",
	}
)

func withNode(t *testing.T) rig.Options {
	t.Helper()
	return rig.Options{Runtime: "mount " + rig.NodeForBoxes(t)}
}

// run starts the project's dev server in a box, and returns its URL once it serves the page.
func (p project) run(b rig.Box) string {
	t := b.Client.T
	t.Helper()
	b.Sh(p.setup)
	files := os.DirFS(filepath.Join("testdata", p.name))
	rig.Check(t, fs.WalkDir(files, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(files, path)
		b.Upload(path, content).Want(200)
		return err
	}))
	url := b.Declare(JSON{"name": p.name, "port": p.port, "web": true, "cmd": p.cmd + " >>/tmp/server.log 2>&1"}).URL
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the dev server's output:\n%s", b.Download("/tmp/server.log").Body)
		}
	})
	rig.Eventually(t, p.name+" serves its page", func() bool { return b.Client.Get(url).Status == 200 })
	return url
}

// edit changes a file as an agent does.
func edit(b rig.Box, path, from, to string) {
	b.Client.T.Helper()
	b.Upload(path, strings.ReplaceAll(b.Download(path).Want(200).Body, from, to)).Want(200)
}
