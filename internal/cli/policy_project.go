package cli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/boxgate/boxgate/internal/policydev"
	"github.com/boxgate/boxgate/internal/shellword"
)

func (a *author) newCommand() *cobra.Command {
	return &cobra.Command{
		Use: "new <directory>", Short: "Start a policy in Go",
		Long:    "Writes a project that builds with no network: a policy, its tests and a copy of the SDK.\nIt overwrites nothing.",
		Example: "  boxgate policy new mine",
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name one directory, as in: boxgate policy new mine")
			}
			dir := args[0]
			if err := policydev.Scaffold(dir); err != nil {
				return err
			}
			return a.print(cmd, map[string]string{"directory": dir}, func(w io.Writer) {
				fmt.Fprintf(w, "Edit %s and %s, then:\n  boxgate policy test %[3]s\n  boxgate policy build %[3]s\n",
					filepath.Join(dir, "main.go"), filepath.Join(dir, policydev.TableName), shellword.Join(dir))
			})
		},
	}
}

func (a *author) buildCommand() *cobra.Command {
	var file string
	cmd := &cobra.Command{
		Use: "build [directory]", Short: "Build a Go policy into a .wasm file",
		Long: `Builds the project and checks that the module loads, with --set or else the first
settings in its ` + policydev.TableName + `. Only then does it replace the file, in one step, so a
gateway that has the file loaded changes over by itself.`,
		Example: "  boxgate policy build mine\n  boxgate policy build -o /etc/boxgate/mine.wasm --set 'deny terraform'",
		Args:    cobra.MaximumNArgs(1),
		RunE:    func(cmd *cobra.Command, args []string) error { return a.build(cmd, targetOf(args), file) },
	}
	cmd.Flags().StringVarP(&file, "out", "o", "", "the `file` to write (default <directory>/<its name>.wasm)")
	a.addSettingFlag(cmd)
	return cmd
}

func (a *author) build(cmd *cobra.Command, dir, file string) error {
	if info, err := os.Stat(dir); err == nil && !info.IsDir() {
		return fmt.Errorf("%s is a file; name the project's directory", dir)
	}
	name, err := policydev.ModuleName(dir)
	if err != nil {
		return err
	} else if file == "" {
		file = filepath.Join(dir, name)
	}
	settings, err := a.settingsFor(dir)
	if err != nil {
		return err
	}
	if err := policydev.Build(cmd.Context(), dir, file, settings, policyLog(cmd)); err != nil {
		return err
	}
	if file, err = filepath.Abs(file); err != nil {
		return err
	}
	return a.print(cmd, map[string]string{"file": file}, func(w io.Writer) {
		fmt.Fprintf(w, "Built. To enforce it, have this in the Caddyfile's boxgate block:\n  policy %s\n", caddyfileWord(file))
	})
}

func caddyfileWord(text string) string {
	if strings.ContainsAny(text, " \t") {
		return `"` + text + `"`
	}
	return text
}

// settingsFor returns those of --set, or else the first in the project's table.
func (a *author) settingsFor(target string) (policydev.Settings, error) {
	if info, err := os.Stat(target); err != nil || !info.IsDir() || len(a.settings) > 0 {
		return a.givenSettings()
	}
	table, err := policydev.ReadTable(tableOf(target), a.caller())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return table.Settings(), nil
}

// tableOf returns the table in a project, or beside a module.
func tableOf(target string) string {
	if info, err := os.Stat(target); err == nil && !info.IsDir() {
		target = filepath.Dir(target)
	}
	return filepath.Join(target, policydev.TableName)
}

func (a *author) testCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "test [directory | file.wasm] [table...]", Short: "Run a table of actions and expected verdicts",
		Long: `Runs tables on a module in any language, or on a Go project, which it builds aside.
The default table is ` + policydev.TableName + ` in the directory, or beside the module. Its lines are:

  # a comment
  allow ls -la                   a verdict (allow, prompt or deny) and an action
  deny  git push --force
    because new branch           a part of the reason for the case before it
  set programs make "npm test"   a setting; after a case, it starts the module afresh
                                 with only the settings from there on
  with role human                the actor, role, team, box or cwd from there on

An action is a command for bash, or one of

` + policydev.ActionForms,
		Example: "  boxgate policy test mine\n  boxgate policy test policy.wasm cases.txt more.txt",
		RunE: func(cmd *cobra.Command, args []string) error {
			files := []string{tableOf(targetOf(args))}
			if len(args) > 1 {
				files = args[1:]
			}
			return a.test(cmd, targetOf(args), files)
		},
	}
	a.addCallerFlags(cmd)
	return cmd
}

func (a *author) test(cmd *cobra.Command, target string, files []string) error {
	report := policydev.Report{Misses: []policydev.Miss{}}
	err := policydev.WithModule(cmd.Context(), target, func(module string) error {
		for _, file := range files {
			table, err := policydev.ReadTable(file, a.caller())
			if err != nil {
				return err
			}
			if err := table.Run(cmd.Context(), module, &report, policyLog(cmd)); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	err = a.print(cmd, report, func(w io.Writer) {
		for _, miss := range report.Misses {
			fmt.Fprintf(w, "%s:%d: %s\n  want %s\n  got  %s\n", miss.File, miss.Line, miss.Action, miss.Want, miss.Got)
		}
		fmt.Fprintf(w, "%d of %d cases pass\n", report.Cases-len(report.Misses), report.Cases)
	})
	if err == nil && len(report.Misses) > 0 {
		return exitCode(1)
	}
	return err
}
