package cli

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/boxgate/boxgate/internal/client"
)

const runsPath = "/v1/repos/{repo}/runs"

var runFields = []string{"id", "startedAt", "kind", "status", "exitCode", "durationMs", "test", "spaceName"}

func testScript(c *call) error {
	if err := c.readScript("file", "script"); err != nil {
		return err
	}
	defer c.mentionTeamsApprovals()()
	started, err := ask[reply](c, "POST "+runsPath)
	if err != nil {
		return err
	}
	return c.followRun("spaceId", started.text("spaceId"))
}

func printRuns(c *call) error {
	runID, follow := take[string](c, "runId"), take[bool](c, "follow")
	switch {
	case runID != "":
		return c.printRun(runID, follow)
	case follow:
		return c.followRuns()
	default:
		return command{route: "GET " + runsPath, show: table("runs", runFields...)}.send(c)
	}
}

func (c *call) printRun(runID string, follow bool) error {
	list, err := ask[reply](c, "GET "+runsPath)
	if err != nil {
		return err
	}
	runs := list.rows("runs")
	switch i := slices.IndexFunc(runs, func(run reply) bool { return run["id"] == runID }); {
	case i < 0:
		return fmt.Errorf("the repo's latest runs have none with the id %q", runID)
	case follow:
		return c.followRun("id", runID)
	case c.json():
		printJSON(runs[i])
	default:
		fmt.Print(forStdout(runs[i].text("output")))
		if reason := runs[i].text("reason"); reason != "" {
			note("%s", reason)
		}
	}
	return nil
}

// watchRuns gives each of the repo's runs, and then each again whenever it changes.
func (c *call) watchRuns() (iter.Seq2[reply, error], error) {
	c.fields = map[string]any{"repo": c.text("repo")}
	req, err := c.request("GET " + runsPath + "/stream")
	if err != nil {
		return nil, err
	}
	stream, err := c.gateway.Open(c.ctx, req)
	return client.Feed[reply](stream), err
}

// followRuns prints a line for each change of status, or in JSON for each change.
func (c *call) followRuns() error {
	runs, err := c.watchRuns()
	if err != nil {
		return err
	}
	note("watching; Ctrl-C ends it")
	told := map[string]string{}
	for run, err := range runs {
		switch id, status := run.text("id"), run.text("status"); {
		case err != nil:
			return err
		case c.json():
			printJSON(run)
		case told[id] != status:
			told[id] = status
			fmt.Printf("%s  %s  %-7s  %-9s  %s\n", run.cell("id"), run.cell("startedAt"), run.cell("kind"), run.cell("status"), run.cell("spaceName"))
		}
	}
	return nil
}

// followRun prints the output of the run that has a value in a field, and returns its code.
func (c *call) followRun(field, value string) error {
	runs, err := c.watchRuns()
	if err != nil {
		return err
	}
	var printed string
	for run, err := range runs {
		if err != nil {
			return err
		}
		if run[field] != value {
			continue
		}
		ended := run["status"] != "running"
		switch news, follows := strings.CutPrefix(run.text("output"), printed); {
		case c.json() && ended:
			printJSON(run)
		case c.json():
		case follows:
			printed += news
			fmt.Print(forStdout(news))
		case ended: // the gateway keeps only the output's end, which no longer joins what was printed
			note("the output is longer than the gateway keeps; its end follows")
			fmt.Print(forStdout(run.text("output")))
		}
		if ended {
			return exitAsRun(run)
		}
	}
	return nil
}

func exitAsRun(run reply) error {
	if run["status"] == "succeeded" {
		return nil
	}
	note("the %s script did not succeed: %s", run.text("kind"), run.text("reason"))
	if run["status"] == "timed_out" {
		return timedOut
	}
	code, _ := run["exitCode"].(float64)
	return cmp.Or(exitCode(code), failed)
}
