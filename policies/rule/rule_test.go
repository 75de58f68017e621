package rule

import (
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/boxgate/boxgate/policies/abi"
)

// fill adds lines such as "deny git push", with semicolons between them.
func fill(t *testing.T, list *List, lines string) *List {
	for line := range strings.SplitSeq(lines, "; ") {
		word, text, _ := strings.Cut(line, " ")
		decision, err := abi.ParseDecision(word)
		if err != nil || list.Add(decision, text, "") != nil {
			t.Fatalf("%s is refused", line)
		}
	}
	return list
}

func spawn(text string) *abi.Request {
	req := &abi.Request{Phase: abi.PhaseCommand, Flags: abi.Rechecked}
	for word := range strings.FieldsSeq(text) {
		if req.Argv = append(req.Argv, abi.Word{Text: word}); word[0] == '$' {
			req.Argv[len(req.Argv)-1].Kind = abi.Unresolved
		}
	}
	if req.Argv[0].Kind == abi.Literal {
		req.Program = req.Argv[0].Text
	}
	return req
}

func TestCommands(t *testing.T) {
	for lines, cases := range map[string]map[string]string{
		"deny git push": {
			"deny":  "git push; /usr/bin/git -C app -c a=b --no-pager push origin; git --git-dir=x push",
			"allow": "git; git stash push; git commit -m push; git -C push status; git --no-pager stash push; echo git push; git $x; gitk push",
		},
		"deny tool drop table": {
			"deny":  "tool drop table x; tool --db prod drop --yes table; tool --yes drop table; tool -- drop table",
			"allow": "tool drop; tool list drop table; tool --db=prod x drop table",
		},
		"deny rm -rf; deny git push --force; deny find -delete; deny curl http://*": {
			"deny":  "rm -rf a; rm a -fr; rm -r -v -f a; git push a --force; git push --force=1; find . -delete; curl -s http://a/b",
			"allow": "rm -r a; rm -- -rf; rm --r --f; git push; find . -depth -name a -ls; curl https://a",
		},
		"deny kubectl delete -n prod; deny git checkout -- .; deny python* -m pip": {
			"deny":  "kubectl delete -n prod pod; kubectl -n=prod delete pod; git checkout -- .; python3.11 -u -m pip x; python -mpip",
			"allow": "kubectl delete -n test pod; python3 -m pytest pip",
		},
		"deny *; allow python3 -m pytest; allow npm test": {
			"allow": "python3 -m pytest -x; npm --silent test",
			"deny":  "python3 -m pip; python3 other.py -m pytest; npm --loglevel test install",
		},
		"deny *; allow kubectl get; allow python*; allow git; prompt git push; deny git push --force": {
			"allow":  "kubectl get pods; kubectl -n prod get pods; python3.11 a; git status; $x; kubectl $x",
			"prompt": "git push",
			"deny":   "ls; ls $x; kubectl; kubectl -n get delete; kubectl --as get delete; kubectl --as get; git push --force",
		},
	} {
		list := fill(t, Spawns(), lines)
		for want, commands := range cases {
			for command := range strings.SplitSeq(commands, "; ") {
				if got := list.Judge(spawn(command)); got.Decision.String() != want {
					t.Errorf("with %s, %s got %v", lines, command, got)
				}
			}
		}
	}
}

func TestEveryRuleMatchesItsOwnText(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		text := rapid.StringMatching(`(git|make|python3|tool)( (-C|-m|-rf|--|--a=b|--long|x|y)){0,5}`).Draw(r, "text")
		if fill(t, Spawns(), "deny "+text).Judge(spawn(text)).Decision != abi.Deny ||
			fill(t, Spawns(), "deny *; allow "+text).Judge(spawn(text)).Decision != abi.Allow {
			r.Fatal("it does not")
		}
	})
}

func TestARuleSeesThroughLinks(t *testing.T) {
	req := spawn("/work/g push")
	req.Phase, req.Executable = abi.PhaseExec, "/usr/bin/git"
	for lines, want := range map[string]abi.Decision{
		"deny git push": abi.Deny, "deny g": abi.Deny, "deny /usr/*": abi.Deny, "deny /work/*": abi.Deny, "deny /opt/git": abi.Allow,
		"deny *; allow /usr/bin/*": abi.Allow, "deny *; allow /opt/git": abi.Deny,
	} {
		if got := fill(t, Spawns(), lines).Judge(req); got.Decision != want {
			t.Errorf("%s: got %v", lines, got)
		}
	}
}

func TestDestinations(t *testing.T) {
	list := fill(t, Destinations(), "deny *; allow *.Example.com; allow a.test.:443; allow 10.0.0.0/8; allow [fd00::1]:22; allow ::/0; deny bad.example.com")
	for _, c := range []struct {
		host           string
		port           int
		allowed, named bool
	}{
		{"a.b.example.com", 80, true, false}, {"example.com", 80, false, false}, {"bad.example.com", 80, false, false},
		{"a.example.com.test", 80, false, false}, {"a.test", 443, true, true}, {"a.test", 80, false, false},
		{"10.1.2.3", 1, true, true}, {"11.1.2.3", 1, false, false}, {"fd00::1", 22, true, true}, {"fd00::1", 23, true, false},
	} {
		req := &abi.Request{Host: c.host, Port: c.port}
		if allowed := list.Judge(req).Decision == abi.Allow; allowed != c.allowed || list.Names(req) != c.named {
			t.Errorf("%+v: allowed %v, named %v", c, allowed, list.Names(req))
		}
	}
	for _, text := range []string{"https://a.test", "a.test/path", "a.test:0", ".a.test", "10.*", "10.0.0.0/33", "bücher.test", "a b", ""} {
		if Destinations().Add(abi.Deny, text, "") == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestGlobAgreesWithARegularExpression(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pattern, text := rapid.StringMatching(`[ab*]{0,6}`).Draw(t, "pattern"), rapid.StringMatching(`[ab]{0,8}`).Draw(t, "text")
		if want := regexp.MustCompile("^" + strings.ReplaceAll(pattern, "*", ".*") + "$").MatchString(text); Glob(pattern, text) != want {
			t.Errorf("want %v", want)
		}
	})
}

// A rule that allows must never fit more than the same rule would deny.
func FuzzPatterns(f *testing.F) {
	f.Add("git push -f", "git -C a push -fu")
	f.Add("[::1]:80", "::1")
	f.Fuzz(func(t *testing.T, pattern, text string) {
		for _, list := range []func() *List{Spawns, Destinations} {
			denying, allowing := list(), list()
			if len(strings.Fields(text)) == 0 || denying.Add(abi.Deny, pattern, "") != nil || allowing.Add(abi.Allow, pattern, "") != nil {
				continue
			}
			_ = allowing.Add(abi.Deny, "*", "") // the pattern may be that too
			req := spawn(text)
			req.Flags, req.Host = 0, text
			if allowing.Judge(req).Decision == abi.Allow && denying.Judge(req).Decision != abi.Deny {
				t.Error("allowed by a pattern that would not deny it")
			}
		}
	})
}
