package rule

import (
	"slices"
	"strings"

	"github.com/boxgate/boxgate/policies/abi"
)

// GitValued are all the options before git's subcommand whose value can be the next word.
var GitValued = []string{"-C", "-c", "--git-dir", "--work-tree", "--namespace", "--config-env", "--attr-source"}

// valued has the options that most often stand before a subcommand, with a value.
var valued = map[string][]string{
	"aws":     {"--profile", "--region", "--output"},
	"cargo":   {"-C", "-Z", "--config"},
	"docker":  {"-H", "--host", "--context", "--config"},
	"gh":      {"-R", "--repo"},
	"git":     GitValued,
	"go":      {"-C"},
	"helm":    {"-n", "--namespace", "--kube-context", "--kubeconfig"},
	"kubectl": {"-n", "--namespace", "--context", "--kubeconfig"},
	"make":    {"-C", "-f"},
	"npm":     {"-w", "--workspace", "--prefix", "--registry"},
	"pnpm":    {"-C", "-F", "--dir", "--filter"},
	"python":  {"-m", "-c", "-W", "-X"},
	"yarn":    {"--cwd"},
}

// valuedOf takes python3.11 and python* for python.
func valuedOf(program string) []string { return valued[strings.TrimRight(program, "0123456789.*")] }

// takesValue says whether the word after an option is its value.
func takesValue(req *abi.Request, option string) fit {
	switch {
	case slices.Contains(valuedOf(req.Name()), option), slices.Contains(valuedOf(req.TargetName()), option):
		return surely
	case option == "--", strings.Contains(option, "="), req.Is("git"),
		option == "--silent", option == "--quiet", strings.HasPrefix(option, "--no-"):
		return no
	}
	return perhaps
}
