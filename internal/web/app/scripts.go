package app

import (
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/boxgate/boxgate/internal/api"
	"github.com/boxgate/boxgate/internal/problem"
	"github.com/boxgate/boxgate/internal/space"
)

// shownOutput is how many bytes of each output a page has, since it is fetched again and again.
const shownOutput = 8 << 10

type repoPage struct {
	api.Repo
	Runs      []space.Run
	Editors   []editor // for an admin
	Secrets   []secretChoice
	Approvals int // that wait in the team
}

type editor struct{ Kind, Title, About, Example, Script string }

type secretChoice struct {
	Name  string
	Given bool
}

func (v *visit) showRepo() error {
	repo, err := do[api.Repo](v, "getRepo", v.ofRepo())
	if err != nil {
		return err
	}
	runs, err := do[api.RunList](v, "listRuns", v.ofRepo())
	if err != nil {
		return err
	}
	content := repoPage{Repo: repo, Runs: runs.Runs}
	if content.Approvals, err = v.countApprovals(); err != nil {
		return err
	}
	if scripts := repo.Scripts; scripts != nil {
		content.Editors = []editor{
			{"setup", "Setup", "Runs once in each new checkout. If it fails, so does the space.", "npm ci", scripts.Setup},
			{"archive", "Archive", "Runs just before a checkout is destroyed. A failure does not hold that up.", "make drop-db", scripts.Archive},
		}
		if content.Secrets, err = v.secretChoices(scripts.Secrets); err != nil {
			return err
		}
	}
	v.show(http.StatusOK, "repo.html", page{Title: repo.Name, Live: true, Content: content})
	return nil
}

// secretChoices has the team's secrets, and any that is still given though it has been deleted.
func (v *visit) secretChoices(given []string) (choices []secretChoice, _ error) {
	list, err := do[api.SecretList](v, "listSecrets", nil)
	names := slices.Clone(given)
	for _, secret := range list.Secrets {
		names = append(names, secret.Name)
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		choices = append(choices, secretChoice{name, slices.Contains(given, name)})
	}
	return choices, err
}

func (v *visit) saveScript() error {
	kind, args := v.r.Form.Get("kind"), v.ofRepo()
	if kind != "setup" && kind != "archive" {
		return problem.Invalid.New("Load the page again.", "kind: it is neither setup nor archive")
	}
	args[kind] = v.r.Form.Get("script")
	return v.act("setScripts", args)
}

func (v *visit) testScript() error {
	args, script := v.ofRepo(), v.r.Form.Get("script")
	if strings.TrimSpace(script) == "" { // the saved one would run, which the person does not see
		return problem.Invalid.New("Write one first.", "there is no script to test")
	}
	args["kind"], args["script"] = v.r.Form.Get("kind"), script
	return v.act("testScript", args)
}

func (v *visit) chooseSecrets() error {
	args := v.ofRepo()
	args["secrets"] = append([]string{}, v.r.Form["secrets"]...)
	return v.act("setScripts", args)
}

func (v *visit) showOutput() error {
	list, err := do[api.RunList](v, "listRuns", v.ofRepo())
	if err != nil {
		return err
	}
	i := slices.IndexFunc(list.Runs, func(run space.Run) bool { return run.ID == v.r.PathValue("id") })
	if i < 0 {
		return problem.NotFound.New("", "that run is no longer among the repo's latest")
	}
	v.w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	_, _ = io.WriteString(v.w, legible(list.Runs[i].Output)) // fails only if the visitor has left
	return nil
}

// A tail is the end of a script's output.
type tail struct {
	Text string
	Cut  bool
}

func tailOf(output string) tail {
	start := max(0, len(output)-shownOutput)
	return tail{legible(strings.ToValidUTF8(output[start:], "")), start > 0}
}

var (
	colours  = regexp.MustCompile(`\x1b\[[0-9;]*[mK]`)
	lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")
)

// legible drops the colours that were meant for a terminal.
func legible(output string) string {
	return visible(lineEnds.Replace(colours.ReplaceAllString(output, "")))
}

func took(ms int64) string {
	span := time.Duration(ms) * time.Millisecond
	if span > time.Second {
		span = span.Round(100 * time.Millisecond)
	}
	return span.String()
}
