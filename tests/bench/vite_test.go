package bench

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/boxgate/boxgate/tests/rig"
)

const viteServer = `
import http from "node:http";
import { createServer } from "vite";
const vite = await createServer({ logLevel: "error", cacheDir: ".cache", server: { middlewareMode: true, ws: false, allowedHosts: true } });
for (const fd of [3, 4]) http.createServer({ keepAliveTimeout: 1000 }, vite.middlewares).listen({ fd });
`

// Each load is by a new Chromium with an empty cache. The server hangs up between loads, so no pool is warm.
func BenchmarkProxyViteColdLoad(b *testing.B) {
	const modules = 1000
	f := newField(b, true)
	var imports strings.Builder
	for i := range modules {
		write(b, fmt.Sprintf("%s/m%d.js", f.dir, i), fmt.Sprintf("export const text = %q;", strings.Repeat(fmt.Sprint(i), 300)))
		fmt.Fprintf(&imports, "import './m%d.js';\n", i)
	}
	write(b, f.dir+"/main.js", imports.String()+"document.title = `loaded in ${performance.now()}`;")
	write(b, f.dir+"/index.html", `<!doctype html><script type="module" src="/main.js"></script>`)
	rig.Check(b, os.Symlink(rig.NodeModules(b), f.dir+"/node_modules"))
	server := f.inherit(exec.Command(rig.Need(b, "node"), write(b, f.dir+"/server.mjs", viteServer)), f.inBox, f.onHost)
	server.Dir = f.dir
	daemon(b, server)

	f.race("modules", "page load", func(c contender) (float64, float64) {
		args := []string{"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
			"--disable-component-update", "--disable-sync", "--ignore-certificate-errors", "--user-data-dir=" + rig.TempDir(b),
			"--host-resolver-rules=MAP *.example.test " + f.g.IP() + ", MAP * ~NOTFOUND", "--dump-dom", "https://" + c.host}
		if os.Geteuid() == 0 {
			args = append(args, "--no-sandbox")
		}
		return modules, f.number(`loaded in ([\d.]+)`, output(b, exec.Command(rig.Need(b, "chromium"), args...)))
	})
}
