package tests

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/boxgate/boxgate/tests/rig"
)

// Each route with a body that it accepts, and the roles besides admin that may call it.
var routes = map[string]struct {
	body  any
	roles string
}{
	"GET /v1/boxes":                                 {nil, "agent human"},
	"POST /v1/boxes":                                {nil, "agent"},
	"GET /v1/boxes/{id}":                            {nil, "agent human"},
	"DELETE /v1/boxes/{id}":                         {nil, "agent"},
	"POST /v1/boxes/{id}/freeze":                    {nil, "agent"},
	"POST /v1/boxes/{id}/wake":                      {nil, "agent human"},
	"PUT /v1/boxes/{id}/deadline":                   {JSON{}, "agent"},
	"POST /v1/boxes/{id}/takeover":                  {nil, "human"},
	"DELETE /v1/boxes/{id}/takeover":                {nil, "human"},
	"POST /v1/boxes/{id}/services":                  {JSON{"port": 1}, "agent"},
	"POST /v1/boxes/{id}/services/{name}/rotate":    {nil, "agent"},
	"DELETE /v1/boxes/{id}/services/{name}":         {nil, "agent"},
	"POST /v1/boxes/{id}/exec":                      {JSON{"cmd": "true"}, "agent"},
	"GET /v1/boxes/{id}/exec/{execId}":              {nil, "agent human"},
	"PUT /v1/boxes/{id}/files":                      {"x", "agent"},
	"GET /v1/boxes/{id}/files":                      {nil, "agent human"},
	"POST /v1/boxes/{id}/review":                    {JSON{"what": "x", "open": "web", "port": 1, "waitSec": 0}, "agent"},
	"POST /v1/boxes/{id}/review/done":               {nil, "human"},
	"GET /v1/boxes/{id}/reviews":                    {nil, "agent human"},
	"POST /v1/boxes/{id}/scene":                     {JSON{"script": "1"}, "agent"},
	"POST /v1/boxes/{id}/takeover/handback":         {JSON{}, "human"},
	"POST /v1/boxes/{id}/takeover/request":          {JSON{"what": "x", "waitSec": 0}, "agent"},
	"POST /v1/boxes/{id}/shot":                      {nil, "agent human"},
	"POST /v1/boxes/{id}/input":                     {JSON{"steps": []JSON{{"action": "key", "key": "a"}}}, "agent"},
	"GET /v1/boxes/{id}/device":                     {nil, "agent human"},
	"POST /v1/boxes/{id}/device":                    {JSON{"name": "x"}, "agent"},
	"DELETE /v1/boxes/{id}/device":                  {nil, "agent"},
	"GET /v1/inbox":                                 {nil, "agent"},
	"POST /v1/reports/{reportId}/read":              {nil, "agent"},
	"GET /v1/reports/{reportId}":                    {nil, "agent human"},
	"GET /v1/waiting":                               {nil, "agent human"},
	"POST /v1/repos":                                {JSON{"name": "x"}, ""},
	"GET /v1/repos":                                 {nil, "agent human"},
	"GET /v1/repos/{repo}":                          {nil, "agent human"},
	"DELETE /v1/repos/{repo}":                       {nil, ""},
	"PUT /v1/repos/{repo}/scripts":                  {JSON{}, ""},
	"POST /v1/repos/{repo}/runs":                    {JSON{"kind": "setup"}, ""},
	"GET /v1/repos/{repo}/runs":                     {nil, "agent human"},
	"GET /v1/repos/{repo}/runs/stream":              {nil, "agent human"},
	"POST /v1/spaces":                               {JSON{"repos": []string{"none"}}, "agent"},
	"GET /v1/spaces":                                {nil, "agent human"},
	"GET /v1/spaces/{spaceId}":                      {nil, "agent human"},
	"DELETE /v1/spaces/{spaceId}":                   {nil, "agent"},
	"POST /v1/spaces/{spaceId}/retry":               {nil, "agent human"},
	"POST /v1/spaces/{spaceId}/merged":              {nil, "agent human"},
	"DELETE /v1/spaces/{spaceId}/kept":              {nil, "human"},
	"GET /v1/approvals":                             {nil, "agent human"},
	"POST /v1/approvals/{approvalId}/approve":       {nil, "human"},
	"POST /v1/approvals/{approvalId}/refuse":        {nil, "human"},
	"GET /v1/audit":                                 {nil, "human"},
	"GET /v1/policies":                              {nil, ""},
	"POST /v1/tokens":                               {JSON{"name": "x", "role": "agent"}, ""},
	"GET /v1/about":                                 {nil, "agent human"},
	"GET /v1/boxes/{id}/health":                     {nil, "agent human"},
	"GET /v1/boxes/{id}/preview/ports":              {nil, "agent human"},
	"GET /v1/boxes/{id}/preview/ports/{port}":       {nil, "agent human"},
	"GET /v1/boxes/{id}/exec":                       {nil, "agent human"},
	"DELETE /v1/boxes/{id}/exec/{execId}":           {nil, "agent"},
	"GET /v1/boxes/{id}/exec/{execId}/log":          {nil, "agent human"},
	"GET /v1/boxes/{id}/exec/{execId}/output":       {nil, "agent human"},
	"GET /v1/boxes/{id}/exec/{execId}/stream":       {nil, "agent human"},
	"POST /v1/boxes/{id}/exec/{execId}/input":       {JSON{}, "agent"},
	"POST /v1/boxes/{id}/exec/{execId}/resize":      {JSON{"cols": 1, "rows": 1}, "agent"},
	"POST /v1/boxes/{id}/fs/read":                   {JSON{"path": "x"}, "agent human"},
	"POST /v1/boxes/{id}/fs/write":                  {JSON{"path": "x", "content": ""}, "agent"},
	"POST /v1/boxes/{id}/fs/edit":                   {JSON{"path": "x", "oldString": "a", "newString": "b"}, "agent"},
	"POST /v1/boxes/{id}/fs/ls":                     {JSON{}, "agent human"},
	"POST /v1/boxes/{id}/fs/glob":                   {JSON{"pattern": "*"}, "agent human"},
	"POST /v1/boxes/{id}/fs/grep":                   {JSON{"pattern": "x"}, "agent human"},
	"POST /v1/boxes/{id}/fs/stat":                   {JSON{"path": "x"}, "agent human"},
	"POST /v1/boxes/{id}/fs/mkdir":                  {JSON{"path": "x"}, "agent"},
	"POST /v1/boxes/{id}/fs/move":                   {JSON{"from": "x", "to": "y"}, "agent"},
	"POST /v1/boxes/{id}/fs/remove":                 {JSON{"path": "x"}, "agent"},
	"GET /v1/boxes/{id}/fs/watch":                   {nil, "agent human"},
	"POST /v1/boxes/{id}/batch":                     {JSON{"calls": []JSON{{"tool": "ls"}}}, "agent human"},
	"PUT /v1/boxes/{id}/files/parts":                {"x", "agent"},
	"GET /v1/boxes/{id}/files/parts":                {nil, "agent human"},
	"POST /v1/boxes/{id}/links":                     {JSON{"path": "x"}, "agent human"},
	"POST /v1/boxes/{id}/git-push":                  {JSON{"message": "x"}, "agent"},
	"POST /v1/boxes/{id}/sync":                      {tarball(), "agent"},
	"POST /v1/boxes/{id}/sync/digests":              {JSON{}, "agent human"},
	"POST /v1/boxes/{id}/sync/entries":              {JSON{"dirs": []string{}}, "agent human"},
	"POST /v1/boxes/{id}/sync/inspect":              {JSON{}, "agent human"},
	"POST /v1/boxes/{id}/sync/amend":                {JSON{}, "agent"},
	"POST /v1/boxes/{id}/sync/pack":                 {JSON{"paths": []string{}}, "agent human"},
	"GET /v1/secrets":                               {nil, "agent human"},
	"POST /v1/secrets":                              {JSON{"dotenv": "A=value"}, "agent human"},
	"PUT /v1/secrets/{name}":                        {JSON{"value": "value"}, "agent human"},
	"DELETE /v1/secrets/{name}":                     {nil, "agent human"},
	"PUT /v1/boxes/{id}/secrets":                    {JSON{"names": []string{}}, "agent"},
	"GET /v1/boxes/{id}/mcp-servers":                {nil, "agent human"},
	"POST /v1/boxes/{id}/mcp-servers":               {JSON{"mcpServers": JSON{}}, "agent"},
	"DELETE /v1/boxes/{id}/mcp-servers":             {nil, "agent"},
	"GET /v1/boxes/{id}/mcp-servers/{server}/tools": {nil, "agent"},
	"POST /v1/boxes/{id}/mcp-servers/{server}/call": {JSON{"tool": "x"}, "agent"},
	"POST /v1/boxes/{id}/mcporter":                  {JSON{}, "agent"},
	"POST /v1/signin-links":                         {nil, "agent human"},
	"GET /v1/tokens":                                {nil, ""},
	"DELETE /v1/tokens/{id}":                        {nil, ""},
}

func TestEveryRouteChecksItsCaller(t *testing.T) {
	g := start(t, rig.Options{Boxgate: "chunked_transfers\ngit_archive archive.git\nspaces {\nrepo_root /var/tmp\n}"})
	routes["POST /v1/repos"].body.(JSON)["path"] = newRepo(g)
	rig.Check(t, exec.Command("git", "init", "--bare", g.Dir+"/archive.git").Run())
	var schema struct{ Paths map[string]map[string]any }
	g.Get(g.URL + "/openapi.json").Want(200).Into(&schema)
	delete(schema.Paths, "/health")
	callers := map[string]rig.Client{"agent": g.As("agent", ""), "human": g.As("human", ""), "admin": g.As("admin", "")}
	outsider := g.As("admin", "others")

	for pattern, methods := range schema.Paths {
		for method := range methods {
			method = strings.ToUpper(method)
			route, known := routes[method+" "+pattern]
			if !known {
				t.Fatalf("%s %s has no row", method, pattern)
			}
			b := g.NewBox(nil)
			path := strings.NewReplacer("{id}", b.ID, "{port}", "1", "{", "", "}", "").Replace(pattern)
			if strings.HasPrefix(pattern, "/v1/boxes/") {
				path += "?path=x&names=x&size=2&sha256=" + strings.Repeat("0", 64)
			} else if pattern == "/v1/inbox" {
				path += "?conversation=x"
			}
			g.Fetch(method, g.URL+path, route.body).WantError(401, "unauthenticated")
			if strings.HasPrefix(pattern, "/v1/boxes/") {
				outsider.Call(method, path, route.body).WantError(404, "not_found", "there is no box")
			}
			for role, caller := range callers {
				reply := caller.Call(method, path, route.body)
				allowed := role == "admin" || strings.Contains(route.roles, role)
				if allowed == (reply.Status == 403) || reply.Status >= 500 || reply.Status == 400 {
					t.Errorf("%s %s as %s: %d %s", method, pattern, role, reply.Status, reply.Body)
				}
			}
		}
	}
}

func TestTokensAreHashedAndRevocable(t *testing.T) {
	g := start(t, rig.Options{})
	var issued struct{ ID, Token, Team string }
	g.Call("POST", "/v1/tokens", JSON{"name": "ci", "role": "agent"}).Want(201).Into(&issued)
	rig.Equal(t, "team", issued.Team, "default")
	revoked, kept, teamAdmin := g.Client, g.As("agent", ""), g.As("admin", "blue")
	revoked.Token = issued.Token
	revoked.Call("GET", "/v1/boxes", nil).Want(200)
	rig.Lacks(t, g.Call("GET", "/v1/tokens", nil).Body, issued.Token, "hash")

	teamAdmin.Call("POST", "/v1/tokens", JSON{"name": "x", "role": "admin", "team": "default"}).WantError(403, "forbidden")
	rig.Contains(t, teamAdmin.Call("POST", "/v1/tokens", JSON{"name": "x", "role": "agent"}).Want(201).Body, `"team":"blue"`)
	teamAdmin.Call("DELETE", "/v1/tokens/"+issued.ID, nil).WantError(404, "not_found")
	rig.Lacks(t, teamAdmin.Call("GET", "/v1/tokens", nil).Body, issued.ID)

	g.Call("DELETE", "/v1/tokens/"+issued.ID, nil).Want(200)
	revoked.Call("GET", "/v1/boxes", nil).WantError(401, "unauthenticated")
	g.Signal(syscall.SIGKILL)
	g.Run()
	revoked.Call("GET", "/v1/boxes", nil).Want(401)
	kept.Call("GET", "/v1/boxes", nil).Want(200)

	g.Signal(syscall.SIGINT)
	files, err := filepath.Glob(g.DataDir() + "/store/*")
	rig.Check(t, err)
	var stored strings.Builder
	for _, file := range files {
		content, err := os.ReadFile(file)
		rig.Check(t, err)
		stored.Write(content)
	}
	rig.Contains(t, stored.String(), `"role":"agent"`)
	rig.Lacks(t, stored.String(), kept.Token, g.Token)
}

func TestListingIsPagedAndPerTeam(t *testing.T) {
	g := start(t, rig.Options{})
	var want []string
	for range 5 {
		want = append(want, g.NewBox(nil).ID)
	}
	g.As("agent", "others").NewBox(nil)
	stopped := g.NewBox(nil)
	stopped.Call("DELETE", "", nil).Want(200)

	list := func(query string) (ids []string) {
		for after := ""; ; {
			var page struct {
				Boxes []rig.Status
				Next  string
			}
			g.Call("GET", "/v1/boxes?limit=2&after="+after+query, nil).Want(200).Into(&page)
			for _, b := range page.Boxes {
				ids = append(ids, b.ID)
			}
			if after = page.Next; after == "" {
				return ids
			}
		}
	}
	rig.Equal(t, "boxes", list(""), want)
	rig.Equal(t, "stopped boxes", list("&state=stopped"), []string{stopped.ID})
}

func TestBadRequestsGetClearErrors(t *testing.T) {
	g := start(t, rig.Options{})
	for cause, body := range map[string]any{
		"unexpected end":    `{"name":`,
		"not UTF-8":         "{\"name\": \"caf\xe9\"}",
		"expose":            JSON{"expose": "all"},
		"services[0].port":  JSON{"services": []JSON{{"port": 70000}}},
		"host name":         JSON{"services": []JSON{{"port": 1, "name": "My App"}}},
		"23 characters":     JSON{"services": []JSON{{"port": 1, "name": strings.Repeat("a", 24)}}},
		"declared twice":    JSON{"services": []JSON{{"port": 1, "name": "a"}, {"port": 2, "name": "a"}}},
		"kept for the port": JSON{"services": []JSON{{"port": 1, "name": "web-2"}}},
		"max depth":         strings.Repeat("[", 100_000),
	} {
		g.Call("POST", "/v1/boxes", body).WantError(400, "invalid", cause)
	}
	g.Call("POST", "/v1/boxes", JSON{"name": strings.Repeat("x", 3<<20)}).WantError(413, "request_too_large")
	g.Call("PUT", "/v1/boxes", nil).WantError(405, "method_not_allowed")
	g.Call("GET", "/v1/nothing", nil).WantError(404, "not_found")
	rig.Contains(t, g.Call("GET", "/v1/boxes", nil).Body, `"boxes":[]`)

	g.Call("POST", "/v1/boxes", "\uFEFF{\r\n\"name\": \"saved on Windows\"\r\n}\r\n", "Content-Type", "application/x-www-form-urlencoded").Want(201)
}

func TestRefusalDoesNotWaitForTheBody(t *testing.T) {
	g := start(t, rig.Options{})
	b := g.NewBox(nil)
	head := fmt.Sprintf("PUT /v1/boxes/%s/files?path=f HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\nContent-Length: 7000000\r\n", b.ID, g.Addr, g.Token)
	rig.Contains(t, rawExchange(t, g, head+"Expect: 100-continue\r\n\r\n"), "HTTP/1.1 413 ")
	rig.Contains(t, rawExchange(t, g, head+"\r\n"), "HTTP/1.1 413 ")
}

func TestRestOfARefusedBodyIsNeverARequest(t *testing.T) {
	g := start(t, rig.Options{})
	body := strings.Repeat("\n", 1<<20) + strings.Repeat("GET /health HTTP/1.1\r\nHost: "+g.Addr+"\r\n\r\n", 20_000)
	answers := rawExchange(t, g, fmt.Sprintf("POST /v1/boxes HTTP/1.1\r\nHost: %s\r\nAuthorization: Bearer %s\r\nContent-Length: %d\r\n\r\n%s", g.Addr, g.Token, len(body), body))
	rig.Contains(t, answers, "HTTP/1.1 413 ")
	rig.Equal(t, "responses", strings.Count(answers, "HTTP/1.1 "), 1)
}
