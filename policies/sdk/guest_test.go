package sdk

import (
	"errors"
	"slices"
	"testing"

	"github.com/boxgate/boxgate/policies/abi"
)

func denyList() *guest {
	var denied []string
	return &guest{policy: Policy{
		Settings: map[string]func([]string) error{"deny": func(values []string) error {
			if denied = values; len(values) == 0 {
				return errors.New("name a program")
			}
			return nil
		}},
		ProcessSpawn: func(req *Request) Verdict {
			if slices.Contains(denied, req.Name()) {
				return Deny("listed")
			}
			return Allow()
		},
	}}
}

func TestStartReportsBadSettingsByName(t *testing.T) {
	for name, want := range map[string]string{
		"deny":  `setting "deny": name a program`,
		"allow": `unknown setting "allow"`,
	} {
		manifest, err := abi.DecodeManifest(denyList().start(string(abi.Settings{{Name: name}}.Append(nil))))
		if err != nil || manifest.Error != want {
			t.Errorf("got %q, %v; want %q", manifest.Error, err, want)
		}
	}
}

func TestJudgeAllowsOnlyWhatThePolicyAllows(t *testing.T) {
	g := denyList()
	g.start(string(abi.Settings{{Name: "deny", Values: []string{"curl"}}}.Append(nil)))
	for msg, want := range map[string]abi.Decision{
		string(Command("ls").Append(nil)):               abi.Allow,
		string(Command("/usr/bin/curl").Append(nil)):    abi.Deny,
		string((&Request{Action: "other"}).Append(nil)): abi.Deny,
		"\x01": abi.Deny,
	} {
		if got, err := abi.DecodeVerdict(g.judge(msg)); err != nil || got.Decision != want {
			t.Errorf("%q: got %+v, %v; want decision %d", msg, got, err, want)
		}
	}
}
