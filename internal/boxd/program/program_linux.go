// Package program is the boxd executable, which is also built into Caddy as
// "caddy boxd". One file plays several parts, each named by an argument.
package program

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/boxgate/boxgate/internal/boxd"
	"github.com/boxgate/boxgate/internal/runtime/local/enter"
	"github.com/boxgate/boxgate/internal/version"
)

// Main runs the part that the command line names, and exits.
func Main() {
	if err := run(os.Args); err != nil {
		fmt.Fprintln(os.Stderr, "boxd:", err)
		os.Exit(1)
	}
	os.Exit(0)
}

func run(args []string) error {
	last := len(args) - 1
	if last > 2 && args[last-2] == boxd.ConnectPart {
		return boxd.Connect(args[last-1], args[last])
	}
	switch args[last] {
	case enter.Part:
		return enter.Run(slices.Concat([]string{"boxd"}, args[1:last], []string{"init"}))
	case "init":
		return boxd.Init(slices.Concat([]string{enter.Executable}, args[1:last]))
	case boxd.SpawnerPart:
		return boxd.Spawner()
	case "--version":
		_, err := fmt.Println("boxd", version.String())
		return err
	}
	return errors.New("this is the daemon inside a box; the gateway starts it")
}
