package sdk

import (
	"errors"

	"github.com/boxgate/boxgate/policies/abi"
)

// A guest answers the host's messages. An instance serves one call at a time.
type guest struct {
	policy  Policy
	request Request
	reply   []byte // referenced here so that it outlives the call
}

var module guest

func (g *guest) start(msg string) []byte {
	var manifest abi.Manifest
	if err := g.configure(msg); err != nil {
		manifest.Error = err.Error()
	}
	for _, action := range abi.Actions {
		if g.policy.judgeOf(action) != nil {
			manifest.Actions = append(manifest.Actions, action)
		}
	}
	g.reply = manifest.Append(g.reply[:0])
	return g.reply
}

func (g *guest) configure(msg string) error {
	settings, err := abi.DecodeSettings(msg)
	if err != nil {
		return err
	}
	for _, setting := range settings {
		apply, ok := g.policy.Settings[setting.Name]
		if !ok {
			return errors.New(`unknown setting "` + setting.Name + `"`)
		}
		if err := apply(setting.Values); err != nil {
			return errors.New(`setting "` + setting.Name + `": ` + err.Error())
		}
	}
	if g.policy.Start == nil {
		return nil
	}
	return g.policy.Start(&g.policy)
}

// plainAllow is the commonest reply, encoded once.
var plainAllow = Allow().Append(nil)

func (g *guest) judge(msg string) []byte {
	if err := g.request.Decode(msg); err != nil {
		return g.refuse("the request is malformed: ", err.Error())
	}
	judge := g.policy.judgeOf(g.request.Action)
	if judge == nil {
		return g.refuse("the policy does not judge ", string(g.request.Action))
	}
	v := judge(&g.request)
	if v.Decision == abi.Allow && v.Reason == "" && !v.Descendants && v.Status == 0 && v.Headers == nil {
		return plainAllow
	}
	g.reply = v.Append(g.reply[:0])
	return g.reply
}

func (g *guest) refuse(reason, detail string) []byte {
	g.reply = Deny(reason + detail).Append(g.reply[:0])
	return g.reply
}
