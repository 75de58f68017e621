package caddymodule

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	caddycmd "github.com/caddyserver/caddy/v2/cmd"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/boxd/program"
	"github.com/boxgate/boxgate/internal/gateway"
	"github.com/boxgate/boxgate/internal/runtime/local"
	"github.com/boxgate/boxgate/internal/shellword"
)

func init() {
	caddycmd.RegisterCommand(caddycmd.Command{
		Name:  "boxd",
		Short: "Runs the daemon inside a box (the gateway starts it)",
		CobraFunc: func(cmd *cobra.Command) {
			cmd.DisableFlagParsing = true
			cmd.Run = func(*cobra.Command, []string) { program.Main() }
		},
	})
	caddycmd.RegisterCommand(caddycmd.Command{
		Name:      appName,
		Short:     "Prepares a host for boxes, and removes them",
		CobraFunc: func(cmd *cobra.Command) { cmd.AddCommand(checkCommand(), appArmorCommand(), stopAllCommand()) },
	})
}

func checkCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "check",
		Short: "Tries a real box, and offers to fix what keeps it from running",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir, err := os.MkdirTemp("", "boxgate-check-")
			if err != nil {
				return err
			}
			defer os.RemoveAll(dir)
			runtime, err := new(Runtime).provision(dir)
			if err != nil {
				return err
			}
			_, err = runtime.Probe(cmd.Context())
			if blocked, ok := errors.AsType[*local.AppArmorError](err); ok && term.IsTerminal(int(os.Stdin.Fd())) {
				return offer(cmd, blocked.Fix)
			}
			if err == nil {
				cmd.Println("This host can run boxes.")
			}
			return err
		},
	}
}

func offer(cmd *cobra.Command, fix []string) error {
	cmd.Printf("This host's AppArmor keeps boxgate from isolating boxes. This installs a profile that allows it:\n\n  %s\n\nRun it now? [y/N] ", shellword.Join(fix...))
	var answer string
	if _, _ = fmt.Scanln(&answer); !strings.HasPrefix(strings.ToLower(answer), "y") {
		return errors.New("boxes cannot run without the profile")
	}
	install := exec.CommandContext(cmd.Context(), fix[0], fix[1:]...)
	install.Stdin, install.Stdout, install.Stderr = os.Stdin, os.Stdout, os.Stderr
	return install.Run()
}

func appArmorCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "apparmor",
		Short: "Installs the AppArmor profile that lets this executable isolate boxes (needs root)",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			path, err := local.InstallAppArmorProfile()
			if err == nil {
				cmd.Println("Installed", path)
			}
			return err
		},
	}
}

func stopAllCommand() *cobra.Command {
	var dataDir string
	cmd := &cobra.Command{
		Use:   "stop-all --data-dir <dir>",
		Short: "Stops every box of a gateway that is not running, and archives its /work",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			stopped, err := stopAll(dataDir)
			if err == nil {
				cmd.Printf("Boxes stopped: %d. Their files are archived in %s; delete it to remove everything.\n", stopped, dataDir)
			}
			return err
		},
	}
	cmd.Flags().StringVar(&dataDir, "data-dir", ".data", "the gateway's data_dir")
	return cmd
}

func stopAll(dataDir string) (int, error) {
	dataDir, err := filepath.Abs(dataDir)
	if err != nil {
		return 0, err
	}
	if _, err := os.Stat(gateway.StoreDir(dataDir)); err != nil {
		return 0, fmt.Errorf("%s is not a gateway's data directory: %w", dataDir, err)
	}
	runtime, err := new(Runtime).provision(dataDir)
	if err != nil {
		return 0, err
	}
	// The operator's own times are not known here, so nothing may expire.
	const never = math.MaxInt64
	log := slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelWarn}))
	g, err := gateway.Open(dataDir, box.Settings{Runtime: runtime, IdleFreeze: never, ExpireAfter: never, KeepArchive: never}, log)
	if err != nil {
		return 0, err
	}
	stopped, err := g.StopBoxes("the operator stopped every box")
	return stopped, errors.Join(err, g.Close())
}
