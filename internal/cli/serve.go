package cli

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"path/filepath"
	"strconv"
	"syscall"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/gateway"
	"github.com/boxgate/boxgate/internal/gitarchive"
	"github.com/boxgate/boxgate/internal/policydev"
	"github.com/boxgate/boxgate/internal/policyset"
	"github.com/boxgate/boxgate/internal/serve"
	"github.com/boxgate/boxgate/internal/workcopy"
)

var serveFlags = []flag{
	{"port", "port", 9000, "the `port` of 127.0.0.1 to listen on; 0 takes a free one"},
	{"policies", "policy", []string{}, "a Wasm policy's `file`; can be repeated"},
	{"config", "policy-config", "", "take policies and spawn rules from this `file`, as \"policy check --config\" does"},
	{"transferCap", "transfer-cap", humanize.IBytes(box.UsualTransferCap), "the most file content in one transfer, as a `size`"},
	{"gitArchive", "git-archive", "", "the `remote` of git-push; with only ENABLE_GIT_ARCHIVE=true, one in the workspace's state"},
}

var serveCommand = command{
	use: "serve", short: "Serve a working copy on this machine as a box, with no isolation",
	long:    `Your own CLI finds its token by itself. "boxgate local" shows, keeps or undoes what changes in it.`,
	example: "boxgate serve --cow-source ~/src/shop\nboxgate --endpoint http://127.0.0.1:9000 bash 'npm test'",
	flags: append([]flag{
		{"source", "cow-source", "", "the `directory` to copy, which is never written to"},
		{"workspaceRoot", "workspace-root", "", "where the copy is (default ~/.boxgate/workspace/<basename>-cow)"},
	}, serveFlags...),
	run: func(c *call) error {
		for field, name := range map[string]string{"source": "cow-source", "workspaceRoot": "workspace-root"} {
			if c.fields[field] == "" { // an unset variable in a script
				return fmt.Errorf("--%s is empty", name)
			}
		}
		return c.serve(func() (workcopy.Workspace, error) {
			return workcopy.Open(c.text("source"), c.text("workspaceRoot"), note)
		})
	},
}

var serveBranchCommand = command{
	use: "serve <name>", short: `Serve a branch, as "boxgate serve" does the root`, example: "boxgate local branch serve plan-a --port 9001",
	flags: append([]flag{workspaceFlag}, serveFlags...),
	run: locally(func(c *call, w workcopy.Workspace) error {
		return c.serve(func() (workcopy.Workspace, error) { return w.Branch(c.text("name")) })
	}),
}

// serve opens the workspace last, so that no mistake in the flags costs a copy.
func (c *call) serve(open func() (workcopy.Workspace, error)) error {
	cfg := serve.Config{Log: slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))}
	var err error
	if cfg.TransferCap, err = box.ParseSize(c.text("transferCap")); err != nil {
		return fmt.Errorf("--transfer-cap: %w", err)
	}
	policies, err := c.loadPolicies(cfg.Log)
	if err != nil {
		return err
	}
	defer policies.Close()
	listener, err := serve.Listen(take[int](c, "port"))
	if err != nil {
		return err
	}
	defer listener.Close()
	w, err := open()
	if err != nil {
		return err
	}
	cfg.Dir, cfg.Guard = w.Dir(), policies.Config
	if cfg.DataDir, err = w.DataDir(); err != nil {
		return err
	}
	if cfg.GitArchive, err = c.gitArchive(cfg.DataDir); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(c.ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	defer stop()
	defer context.AfterFunc(ctx, func() {
		stop()                                  // a second signal ends it at once
		time.AfterFunc(10*time.Second, func() { // the store tries for ever if its directory has gone
			note("the server's state could not be closed")
			os.Exit(int(failed))
		})
	})()
	return serve.Run(ctx, listener, cfg, func(url, tokenFile string) {
		note("commands run as you, and are not isolated: they can reach all your files and the network")
		_ = c.printResult(reply{"endpoint": url, "workspace": cfg.Dir, "tokenFile": tokenFile}, func(r reply) {
			fmt.Printf("Serving %s at %s\nYour CLI needs no token. Other clients' is in %s\n", r.cell("workspace"), url, r.cell("tokenFile"))
		})
	})
}

func (c *call) loadPolicies(log *slog.Logger) (_ *policyset.Loaded, err error) {
	var set policyset.Config
	if source := c.text("config"); source != "" {
		if set, err = policydev.ReadGatewayConfig(c.ctx, source, os.Stdin); err != nil {
			return nil, err
		}
	}
	if len(set.Egress) > 0 {
		note("egress rules do not hold here: commands use this machine's network directly")
	}
	for _, file := range take[[]string](c, "policies") {
		set.Policies = append(set.Policies, policyset.Module{File: file})
	}
	return set.Open(c.ctx, log)
}

func (c *call) gitArchive(dataDir string) (*gitarchive.Remote, error) {
	remote := c.text("gitArchive")
	if enabled, _ := strconv.ParseBool(os.Getenv("ENABLE_GIT_ARCHIVE")); !enabled && remote == "" {
		return nil, nil
	}
	own := filepath.Join(dataDir, "archive.git")
	if remote == "" {
		if err := gitarchive.Init(c.ctx, own); err != nil {
			return nil, err
		}
	}
	return gitarchive.New(cmp.Or(remote, own), gateway.ScratchDir(dataDir))
}
