package tests

import (
	"testing"

	"github.com/boxgate/boxgate/tests/rig"
)

func TestFileToolsWorkInABox(t *testing.T) {
	g := start(t, rig.Options{})
	b := g.NewBox(nil)
	b.Sh(`mkdir src dist; printf 'one\r\ntwo\r\ntwo\r\n' > src/a.sh; chmod 750 src/a.sh; echo dist > .gitignore; echo two > dist/b.sh; printf 'two\0' > c.bin`)
	call := func(name string, request JSON) rig.Reply { return b.Call("POST", "/fs/"+name, request) }

	rig.Equal(t, "lines", b.Post("/fs/read", JSON{"path": "src/a.sh", "offset": 2, "limit": 1})["content"], "2: two")
	call("edit", JSON{"path": "src/a.sh", "oldString": "two", "newString": "2"}).WantError(400, "invalid", "lines 2, 3")
	call("edit", JSON{"path": "src/a.sh", "oldString": "three", "newString": "3"}).WantError(400, "invalid", "oldString")
	rig.Contains(t, b.Post("/fs/edit", JSON{"path": "src/a.sh", "oldString": "one\ntwo", "newString": "1\n2"})["diff"].(string), "-one", "+2")
	rig.Equal(t, "the file after an edit", b.Sh("stat -c %a src/a.sh; cat src/a.sh"), "750\n1\r\n2\r\ntwo\r\n")
	rig.Equal(t, "matches", b.Post("/fs/grep", JSON{"pattern": "tw."})["output"], "src/a.sh:3:two")
	rig.Equal(t, "paths", b.Post("/fs/glob", JSON{"pattern": "**/*.sh"})["output"], "src/a.sh")

	rig.Equal(t, "created", b.Post("/fs/write", JSON{"path": "new/x.txt", "content": "é"})["created"], true)
	b.Post("/fs/mkdir", JSON{"path": "empty/dir"})
	b.Post("/fs/move", JSON{"from": "new/x.txt", "to": "empty/y.txt"})
	rig.Equal(t, "size", b.Post("/fs/stat", JSON{"path": "empty/y.txt"})["size"], 2.0)
	rig.Contains(t, call("ls", JSON{"path": "empty"}).Body, `"name":"dir"`, `"name":"y.txt"`)
	call("remove", JSON{"path": "empty"}).WantError(400, "invalid", "recursive")
	b.Post("/fs/remove", JSON{"path": "empty", "recursive": true})
	call("read", JSON{"path": "empty"}).WantError(404, "not_found", "empty")
	call("read", JSON{"path": "~/x"}).WantError(400, "invalid", "/home/box")
	call("write", JSON{"path": "/usr/x", "content": ""}).WantError(400, "invalid", "read-only")
	call("read", JSON{"path": g.DataDir() + "/admin.token"}).WantError(404, "not_found")
}

func TestFileToolsShowNothingThatMayNotLeave(t *testing.T) {
	g := start(t, withCurious(t))
	b := g.NewBox(nil)
	b.Sh("echo KEY=hidden > .env; echo KEY=shown > example")
	b.Call("POST", "/fs/read", JSON{"path": ".env"}).WantError(403, "policy_denied")
	rig.Equal(t, "matches", b.Post("/fs/grep", JSON{"pattern": "KEY"})["output"], "example:1:KEY=shown")
	rig.Lacks(t, b.Call("POST", "/fs/edit", JSON{"path": ".env", "oldString": "KEY", "newString": "K"}).Want(200).Body, "hidden")
	b.Call("POST", "/links", JSON{"path": "."}).WantError(403, "policy_denied", ".env")
	b.Call("POST", "/sync/pack", JSON{"paths": []string{"example", ".env"}}).WantError(403, "policy_denied", ".env")
	b.Call("POST", "/sync", tarball("fine", "", ".github/ci.yml", "")).WantError(403, "policy_denied", "workflows")
	rig.Lacks(t, b.Call("POST", "/fs/write", JSON{"path": ".env", "content": ""}).Want(200).Body, "hidden")
	rig.Equal(t, "files", b.Sh("ls -A"), ".env\nexample\n")
}

func TestWatchReportsChanges(t *testing.T) {
	g := start(t, rig.Options{})
	b := g.NewBox(nil)
	b.Sh("mkdir src")
	events := rig.Lines[struct{ Type, Name, Code string }](b, "/fs/watch?recursive=true")
	b.Sh("echo > src/a; rm src/a")
	var seen []string
	for event := range events {
		if seen = append(seen, event.Type+event.Code+" "+event.Name); event.Type == "remove" {
			b.Call("DELETE", "", nil).Want(200)
		}
	}
	rig.Equal(t, "events", seen, []string{"create src/a", "write src/a", "remove src/a", "box_stopped "})
}

func TestBatchGivesAResultForEachCall(t *testing.T) {
	g := start(t, rig.Options{})
	b := g.NewBox(nil)
	calls := []JSON{
		{"tool": "write", "arguments": JSON{"path": "a", "content": "text"}},
		{"tool": "bash", "arguments": JSON{"command": "cat a; exit 1"}},
		{"tool": "read", "arguments": JSON{"path": "absent"}},
		{"tool": "read", "arguments": JSON{"file": "a"}},
		{"tool": "unknown"},
	}
	run := func(b rig.Box, stop bool) (statuses []int, skipped int) {
		var all struct {
			Results []struct{ Status int }
			Skipped int
		}
		b.Call("POST", "/batch", JSON{"calls": calls, "stopOnError": stop}).Want(200).Into(&all)
		for _, result := range all.Results {
			statuses = append(statuses, result.Status)
		}
		return statuses, all.Skipped
	}
	statuses, _ := run(b, false)
	rig.Equal(t, "statuses", statuses, []int{0, 0, 404, 400, 404})
	_, skipped := run(b, true)
	rig.Equal(t, "calls skipped after the command failed", skipped, 3)
	statuses, _ = run(b.With(g.As("human", "")), false)
	rig.Equal(t, "statuses for a person", statuses, []int{403, 403, 404, 400, 404})
	b.Call("POST", "/batch", JSON{"calls": []JSON{{"tool": "batch"}}}).WantError(400, "invalid", "cannot hold")
}

func TestABatchEndsWithItsToken(t *testing.T) {
	g := start(t, rig.Options{})
	var issued struct{ ID, Token string }
	g.Call("POST", "/v1/tokens", JSON{"name": "ci", "role": "agent"}).Want(201).Into(&issued)
	b := g.NewBox(nil)
	revoked := b
	revoked.Client.Token = issued.Token
	reply := rig.Later(func() rig.Reply {
		return revoked.Call("POST", "/batch", JSON{"calls": []JSON{
			{"tool": "bash", "arguments": JSON{"command": "touch began; until test -e go; do sleep 0.05; done"}},
			{"tool": "remove", "arguments": JSON{"path": "began"}},
		}})
	})
	b.Sh("until test -e began; do sleep 0.05; done")
	g.Call("DELETE", "/v1/tokens/"+issued.ID, nil).Want(200)
	b.Sh("touch go")
	reply().WantError(401, "unauthenticated")
	b.Sh("test -e began")
}

func TestToolServerHasItsOwnShapes(t *testing.T) {
	g := start(t, rig.Options{})
	b := g.NewBox(nil)
	tool := func(name string, args JSON) JSON { return b.Post("/api/tools/"+name, args)["result"].(JSON) }
	ran := tool("bash", JSON{"command": "echo out; echo err >&2; sleep 600", "timeout": 2000})
	rig.Equal(t, "bash", []any{ran["output"], ran["timedOut"], ran["truncated"]}, []any{"out\nerr\n", true, false})
	tool("files_upload", JSON{"path": "a.bin", "contentBase64": "AP8="})
	rig.Equal(t, "download", tool("files_download", JSON{"path": "a.bin"})["contentBase64"], "AP8=")
	rig.Equal(t, "directory", tool("read", JSON{"path": "."})["entries"], any([]any{"a.bin"}))

	pid := tool("pty_create", JSON{"cmd": "sh", "args": []string{"-c", `read x; echo "$0 $x"; exit 4`, "a b"}, "cols": 80, "rows": 24})["pid"]
	tool("pty_send_input", JSON{"pid": pid, "inputBase64": "aGkK"})
	screen, page := "", JSON{"nextSeq": 0}
	rig.Eventually(t, "it has exited", func() bool {
		page = tool("pty_read_output", JSON{"pid": pid, "afterSeq": page["nextSeq"]})
		for _, event := range page["events"].([]any) {
			screen += event.(JSON)["data"].(string)
		}
		return page["exited"] == true
	})
	rig.Equal(t, "terminal", []any{screen, page["exitCode"]}, []any{"hi\r\na b hi\r\n", 4.0})
	rig.Equal(t, "killed", tool("pty_kill", JSON{"pid": tool("pty_create", nil)["pid"]})["exitCode"] != nil, true)

	rig.Contains(t, b.Call("POST", "/api/tools/read", JSON{"path": "absent"}).WantError(404, "not_found").Body, `"success":false`)
	b.Call("POST", "/api/tools/read", "[]").WantError(400, "invalid", "JSON object")
	b.Call("POST", "/api/tools/cat", nil).WantError(404, "not_found", "read")
	b.With(g.As("agent", "others")).Call("POST", "/api/tools/secrets_list", nil).WantError(404, "not_found")
	g.Fetch("POST", g.URL+"/v1/boxes/"+b.ID+"/api/tools/ls", nil).WantError(401, "unauthenticated")
}
