package policydev

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"unicode"

	"github.com/boxgate/boxgate/policies/abi"
)

// TableName is the table that a project has.
const TableName = "cases.txt"

// A Table is actions and the verdicts that they should get.
type Table struct {
	file     string
	sections []*section
}

// A section is the cases that one load of the module judges.
type section struct {
	line     int
	settings Settings
	cases    []testCase
}

type testCase struct {
	line                   int
	who                    Caller
	want, action, inReason string
}

// ReadTable reads a table whose cases are who's until it says otherwise.
func ReadTable(file string, who Caller) (*Table, error) {
	content, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	t := &Table{file, []*section{{line: 1, settings: Settings{}}}}
	for i, line := range strings.Split(strings.TrimPrefix(string(content), "\ufeff"), "\n") {
		if err := t.add(i+1, line, &who); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", file, i+1, err)
		}
	}
	return t, nil
}

func cutWord(line string) (word, rest string) {
	line = strings.TrimSpace(line)
	if end := strings.IndexFunc(line, unicode.IsSpace); end >= 0 {
		return line[:end], strings.TrimSpace(line[end:])
	}
	return line, ""
}

func (t *Table) add(number int, line string, who *Caller) error {
	current := t.sections[len(t.sections)-1]
	switch word, rest := cutWord(line); {
	case word == "" || word[0] == '#':
		return nil
	case word == "set":
		if len(current.cases) > 0 {
			current = &section{settings: Settings{}}
			t.sections = append(t.sections, current)
		}
		if len(current.settings) == 0 {
			current.line = number
		}
		return current.settings.Add(rest)
	case word == "with":
		name, value := cutWord(rest)
		field := map[string]*string{"actor": &who.Actor, "role": &who.Role, "team": &who.Team, "box": &who.Box, "cwd": &who.Cwd}[name]
		if field == nil || value == "" {
			return errors.New("with takes actor, role, team, box or cwd, and a value")
		}
		*field = value
		return nil
	case word == "because":
		if len(current.cases) == 0 || current.cases[len(current.cases)-1].inReason != "" || rest == "" {
			return errors.New("because takes a part of the reason, once, after a case")
		}
		current.cases[len(current.cases)-1].inReason = rest
		return nil
	default:
		if _, err := abi.ParseDecision(word); err != nil {
			return fmt.Errorf("a line starts with allow, prompt, deny, because, set or with, not %q", word)
		}
		current.cases = append(current.cases, testCase{line: number, who: *who, want: word, action: rest})
		_, err := parseRequest(rest, who.Cwd)
		return err
	}
}

// Settings returns those of the table's first cases.
func (t *Table) Settings() Settings { return t.sections[0].settings }

// A Miss is a case that did not get its verdict.
type Miss struct {
	File   string `json:"file"`
	Line   int    `json:"line"`
	Action string `json:"action"`
	Want   string `json:"want"`
	Got    string `json:"got"`
}

// A Report is how a module did on some tables.
type Report struct {
	Cases  int    `json:"cases"`
	Misses []Miss `json:"misses"`
}

// Run tries each case on a module, and adds to the report.
func (t *Table) Run(ctx context.Context, module string, report *Report, log *slog.Logger) error {
	if len(t.sections[0].cases) == 0 {
		return fmt.Errorf("%s has no cases; write lines such as: deny git push --force", t.file)
	}
	for _, s := range t.sections {
		trial, err := Open(ctx, OneModule(module, s.settings), log)
		if err != nil {
			return fmt.Errorf("%s:%d: %w", t.file, s.line, err)
		}
		for _, c := range s.cases {
			report.Cases++
			if got, missed := c.try(ctx, trial); missed {
				report.Misses = append(report.Misses, Miss{t.file, c.line, c.action, c.wanted(), got})
			}
		}
		if err := trial.Close(); err != nil {
			return err
		}
	}
	return nil
}

// try never takes a policy's failure for the deny that was wanted.
func (c testCase) try(ctx context.Context, trial Trial) (got string, missed bool) {
	outcome, err := trial.Try(ctx, c.who, c.action)
	if err != nil {
		return "no verdict: " + err.Error(), true
	}
	return outcome.String(), outcome.Failed || outcome.Decision != c.want || !strings.Contains(outcome.Reason, c.inReason)
}

func (c testCase) wanted() string {
	if c.inReason == "" {
		return c.want
	}
	return fmt.Sprintf("%s, with %q in the reason", c.want, c.inReason)
}
