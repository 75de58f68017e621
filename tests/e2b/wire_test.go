package e2b

import (
	"bufio"
	"encoding/binary"
	"io"
	"strings"
	"testing"

	"github.com/boxgate/boxgate/tests/rig"
)

// These are requests that the SDK cannot be made to send.

// admitted returns the headers of a data call on a new sandbox.
func admitted(c rig.Client) []string {
	var s struct{ SandboxID, EnvdAccessToken string }
	c.Fetch("POST", c.URL+"/e2b/v2/sandboxes", nil, "X-API-KEY", c.Token).Want(201).Into(&s)
	return []string{"E2b-Sandbox-Id", s.SandboxID, "X-Access-Token", s.EnvdAccessToken}
}

func framed(message string) []byte {
	return append(binary.BigEndian.AppendUint32([]byte{0}, uint32(len(message))), message...)
}

func TestAPassIsForOneBoxAndEndsWithItsToken(t *testing.T) {
	g := start(t, rig.Options{})
	var issued struct{ ID, Token string }
	g.Call("POST", "/v1/tokens", rig.JSON{"name": "ci", "role": "agent"}).Want(201).Into(&issued)
	agent := g.Client
	agent.Token = issued.Token
	own, other := admitted(agent), admitted(agent)
	health := func(header ...string) rig.Reply { return g.Get(g.URL+"/e2b/health", header...) }
	health(own...).Want(204)
	health(own[:2]...).Want(401)
	health(other[0], other[1], own[2], own[3]).Want(401)
	health(own[0], own[1], own[2], agent.Token).Want(401)
	g.Get(g.URL+"/e2b/v2/sandboxes", "X-API-KEY", own[3]).Want(401)
	g.Get(g.URL+"/v1/boxes", "Authorization", "Bearer "+own[3]).Want(401)

	resp, err := g.HTTP.Do(g.Request("POST", g.URL+"/e2b/filesystem.Filesystem/WatchDir", framed(`{"path":"."}`),
		append(own, "Content-Type", "application/connect+json", "Keepalive-Ping-Interval", "1")...))
	rig.Check(t, err)
	defer resp.Body.Close()
	stream, opening := bufio.NewReader(resp.Body), string(framed(`{"start":{}}`))+string(framed(`{"keepalive":{}}`))
	got, err := stream.Peek(len(opening))
	rig.Check(t, err)
	rig.Equal(t, "an idle stream", string(got), opening)

	g.Call("DELETE", "/v1/tokens/"+issued.ID, nil).Want(200)
	health(own...).Want(401)
	rest, err := io.ReadAll(stream)
	rig.Check(t, err)
	rig.Contains(t, string(rest), `"code":"unauthenticated"`)
}

func TestBadMessagesAreRefused(t *testing.T) {
	g := start(t, rig.Options{})
	header := admitted(g.Client)
	const startPath, stream, plain = "process.Process/Start", "application/connect+json", "application/json"
	for _, c := range []struct {
		path, kind string
		body       any
		want       string
	}{
		{startPath, stream, framed(`{"process":{"cmd":"/bin/ls"}}`), "a process other than /bin/bash"},
		{startPath, stream, framed(`{"process":{"cmd":"/bin/bash","args":["-i","-l"]}}`), "a process other than /bin/bash"},
		{startPath, stream, framed(`{"tag":"x"}`), `the option \"tag\" is not supported`},
		{startPath, stream, framed("{\"process\":{\"cmd\":\"\xff\"}}"), "not UTF-8"},
		{startPath, stream, framed("{}")[:6], "not one uncompressed message"},
		{startPath, stream, "", "not one uncompressed message"},
		{"process.Process/StreamInput", stream, framed("{}"), "is not supported"},
		{"process.Process/SendSignal", plain, `{"process":{"pid":1},"signal":"SIGNAL_X"}`, "is not supported"},
		{"filesystem.Filesystem/CreateWatcher", plain, "{}", `"code":"invalid_argument"`},
		{"filesystem.Filesystem/Stat", plain, `{"path":1}`, "cannot be read"},
		{"filesystem.Filesystem/Stat", plain, strings.Repeat(" ", 1<<20+1), "413 request_too_large"},
		{"files?path=a&mode=1", "application/octet-stream", "x", `the parameter \"mode\" is not supported`},
		{"files", "multipart/form-data; boundary=b", "--b--\r\n", "the form has no file"},
		{"files", "multipart/form-data; boundary=b", "--b\r\nContent-Disposition: form-data; name=\"file\"; filename=\"a\"\r\n\r\ncut", "could not be read to its end"},
	} {
		rig.Contains(t, g.Fetch("POST", g.URL+"/e2b/"+c.path, c.body, append(header, "Content-Type", c.kind)...).Body, c.want)
	}
	g.Get(g.URL+"/e2b/files?path=a", header...).Want(404)
}
