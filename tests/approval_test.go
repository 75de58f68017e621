package tests

import (
	"context"
	"syscall"
	"testing"

	"github.com/boxgate/boxgate/tests/rig"
)

func TestOneApprovalCoversBothChecks(t *testing.T) {
	g := start(t, rig.Options{Boxgate: "spawn prompt touch\nspawn deny rm"})
	agent, human := g.As("agent", ""), g.As("human", "")
	b := g.NewBox(nil).With(agent)
	exec := func(cmd string) func() rig.Reply {
		return rig.Later(func() rig.Reply { return b.Call("POST", "/exec", JSON{"cmd": cmd}) })
	}

	reply := exec(`touch a && x=b && env touch "$x" && ls`)
	approval := human.AwaitApproval()
	rig.Equal(t, "who asks for what", []any{approval.Actor, approval.Box, len(approval.Asks), approval.Asks[1].Input}, []any{"a agent", b.ID, 2, "touch $x"})
	rig.Contains(t, b.Call("GET", "", nil).Body, approval.ID)
	path := "/v1/approvals/" + approval.ID + "/approve"
	agent.Call("POST", path, nil).WantError(403, "forbidden")
	g.As("admin", "others").Call("POST", path, nil).WantError(404, "not_found")
	b.Download("a").Want(404)
	human.Call("POST", path, nil).Want(200)
	rig.Contains(t, reply().Want(200).Body, `"stdout":"a\nb\n"`)
	human.Call("POST", path, nil).WantError(404, "not_found")

	// It covers nothing else that the command starts, and no later command.
	reply = exec(`touch c; y=touch; $y d`)
	human.Answer("approve", nil)
	rig.Equal(t, "the second prompt", human.Answer("refuse", JSON{"note": "one is enough"}).Input, "touch d")
	rig.Contains(t, reply().Want(200).Body, "a human refused to approve it (one is enough)")
	reply = exec("touch c")
	human.Answer("refuse", nil)
	reply().WantError(403, "policy_denied", "a human refused", "Nothing ran")

	b.Call("POST", "/exec", JSON{"cmd": "touch e; rm e"}).WantError(403, "policy_denied", "deny rm")

	var trail [][3]string
	for _, e := range human.Audit("order=oldest&text=touch+c") {
		trail = append(trail, [3]string{e.Phase, e.Decision, e.Approver})
	}
	rig.Equal(t, "the audit trail", trail, [][3]string{
		{"command", "prompt", ""}, {"command", "allow", "a human"}, {"exec", "allow", "a human"}, {"command", "prompt", ""}, {"command", "deny", "a human"},
	})
}

func TestAnApprovalCoversNoMoreThanWasShown(t *testing.T) {
	g := start(t, rig.Options{Boxgate: "spawn prompt touch"})
	b := g.NewBox(nil)
	b.Upload("other.sh", "touch other").Want(200)
	b.Upload("bin/touch", "#!/bin/sh\n/usr/bin/touch \"$@\"; /usr/bin/touch more").Want(200)
	b.Sh("chmod +x bin/touch; mkdir sub")
	answer := func(cmd string, verb, scope string, further ...string) rig.Result {
		t.Helper()
		result := rig.Later(func() (result rig.Result) {
			b.Call("POST", "/exec", JSON{"cmd": cmd}).Into(&result)
			return result
		})
		g.Answer(verb, JSON{"scope": scope})
		for _, input := range further {
			rig.Equal(t, cmd, g.Answer("refuse", nil).Input, input)
		}
		return result()
	}
	answer("x=a; touch $x; sh other.sh", "approve", "once", "touch other")
	answer("cd sub && touch other; cd /work; . ./other.sh", "approve", "once", "touch other")
	answer("bin/touch shimmed", "approve", "once", "touch more")
	answer("x=b; touch $x", "approve", "box")
	answer("x=c; touch $x", "refuse", "once")
	answer("touch secret", "refuse", "box")
	rig.Equal(t, "denials", len(answer("x=secret; touch $x", "approve", "once").Denials), 1)
	rig.Equal(t, "files", b.Sh("ls -m . sub"), ".:\na, b, bin, other.sh, shimmed, sub\n\nsub:\nother\n")
	rig.Contains(t, wantDenied(t, b, "x=touch; $x $(seq 50000)", "touch 1").Reason, "too long")
}

func TestAnAnswerCanLastForTheBoxsLife(t *testing.T) {
	g := start(t, rig.Options{Boxgate: "spawn prompt touch"})
	b := g.NewBox(nil)
	for verb, cmd := range map[string]string{"approve": "touch yes", "refuse": "touch no"} {
		reply := rig.Later(func() rig.Reply { return b.Call("POST", "/exec", JSON{"cmd": cmd}) })
		g.Answer(verb, JSON{"scope": "box"})
		reply()
	}
	g.Signal(syscall.SIGKILL)
	g.Run()
	b.Sh("/usr/bin/touch yes && x=touch && $x yes")
	b.Call("POST", "/exec", JSON{"cmd": "touch no"}).WantError(403, "policy_denied", "admin refused")

	for _, request := range []func() rig.Reply{
		func() rig.Reply { return b.Call("POST", "/exec", JSON{"cmd": "touch yes", "cwd": "/tmp"}) },
		func() rig.Reply { return g.NewBox(nil).Call("POST", "/exec", JSON{"cmd": "touch yes"}) },
	} {
		reply := rig.Later(request)
		g.Call("DELETE", "/v1/boxes/"+g.AwaitApproval().Box, nil).Want(200)
		reply().WantError(403, "policy_denied", "the box stopped")
	}
}

func TestAHeldSpawnHoldsNothingElse(t *testing.T) {
	asEachUser(t, rig.Options{Boxgate: "spawn prompt touch"}, func(t *testing.T, g *rig.Gateway) {
		b := g.NewBox(nil)
		job := b.Exec(JSON{"cmd": "x=touch; $x held", "background": true})
		g.AwaitApproval()
		b.Sh("ls")
		reload(t, g)
		g.Signal(syscall.SIGKILL)
		g.Run()
		g.AwaitApproval()
		b.Freeze()
		g.Answer("approve", nil)
		b.AwaitState("ready")
		rig.Equal(t, "exit code", *b.Await(job.ExecID).ExitCode, 0)

		// A prompt goes with its process, and with its caller.
		rig.Equal(t, "timed out", b.Exec(JSON{"cmd": "x=touch; $x late", "timeoutSec": 1}).TimedOut, true)
		rig.Eventually(t, "no approval waits", func() bool { return len(g.Approvals()) == 0 })
		ctx, leave := context.WithCancel(t.Context())
		request := g.Request("POST", g.URL+"/v1/boxes/"+b.ID+"/exec", JSON{"cmd": "touch left"}, "Authorization", "Bearer "+g.Token)
		go g.HTTP.Do(request.WithContext(ctx)) //nolint:errcheck // it is cancelled
		g.AwaitApproval()
		leave()
		rig.Eventually(t, "no approval waits", func() bool { return len(g.Approvals()) == 0 })

		// A takeover that begins meanwhile still locks it out, and a stop does not wait for it.
		reply := rig.Later(func() rig.Reply { return b.Call("POST", "/exec", JSON{"cmd": "touch locked"}) })
		g.AwaitApproval()
		b.Call("POST", "/takeover", nil).Want(200)
		g.Answer("approve", nil)
		reply().WantError(423, "box_taken_over")
		b.Call("DELETE", "/takeover", nil).Want(200)
		reply = rig.Later(func() rig.Reply { return b.Call("POST", "/exec", JSON{"cmd": "touch never"}) })
		g.AwaitApproval()
		g.Signal(syscall.SIGTERM)
		reply().WantError(403, "policy_denied", "the gateway stopped")
	})
}

func TestNobodyAttendsAService(t *testing.T) {
	g := start(t, rig.Options{Boxgate: "spawn prompt touch"})
	created := rig.Later(func() rig.Box {
		return g.NewBox(JSON{"services": []JSON{{"name": "job", "port": 1, "cmd": "touch approved; x=touch; $x other; echo >> runs"}}})
	})
	g.Answer("approve", nil)
	b := created()
	b.Sh(`until [ "$(cat runs | wc -l)" -gt 1 ]; do sleep 0.05; done; test -e approved -a ! -e other`)
	rig.Contains(t, g.Audit("decision=deny")[0].Reason, "nobody attends")
	rig.Equal(t, "prompts", len(g.Audit("decision=prompt")), 1)
}
