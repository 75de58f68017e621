package tests

import (
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/boxgate/boxgate/tests/rig"
)

const secretValue = "sk-live-4eC39HqLyjWDarjt"

func TestSecretsReachCommandsAndNothingElse(t *testing.T) {
	g := start(t, rig.Options{Boxgate: "spawn deny curl", API: "log"})
	g.Call("PUT", "/v1/secrets/API_KEY", JSON{"value": secretValue}).Want(200)
	plain, given := g.NewBox(nil), g.NewBox(JSON{"secrets": []string{"API_KEY"}})
	rig.Equal(t, "without it", plain.Sh("echo ${#API_KEY}"), "0\n")
	rig.Equal(t, "for one command", plain.Exec(JSON{"cmd": "echo ${#API_KEY} $API_KEY", "secrets": []string{"API_KEY"}}).Stdout, "24 [secret API_KEY]\n")
	plain.Call("POST", "/exec", JSON{"cmd": "true", "secrets": []string{"ABSENT"}}).WantError(400, "invalid", "ABSENT")
	outsider := g.As("agent", "others")
	outsider.Call("POST", "/v1/boxes", JSON{"secrets": []string{"API_KEY"}}).WantError(400, "invalid", "API_KEY")
	rig.Lacks(t, outsider.Call("GET", "/v1/secrets", nil).Body, "API_KEY")

	job := given.Exec(JSON{"cmd": `printf "a ${API_KEY:0:9}"; read; echo "${API_KEY:9}"; printf ${API_KEY:0:3}`, "background": true, "keepStdin": true})
	var streamed strings.Builder
	for p := range rig.Lines[piece](given, "/exec/"+job.ExecID+"/stream") {
		if streamed.WriteString(p.Text); p.Text == "a " {
			given.Post("/exec/"+job.ExecID+"/input", JSON{"text": "\n"})
		}
	}
	rig.Equal(t, "split across writes", streamed.String(), "a [secret API_KEY]\nsk-")
	shell := given.Exec(JSON{"cmd": "echo $API_KEY", "terminal": JSON{"cols": 80, "rows": 24}})
	awaitOutput(given, shell.ExecID, "[secret API_KEY]")
	denied := given.Call("POST", "/exec", JSON{"cmd": `c=curl; $c -H "Key: $API_KEY" localhost`}).Want(200).Body
	rig.Contains(t, denied, "Key: [secret API_KEY]")
	given.Call("POST", "/exec", JSON{"cmd": "echo " + secretValue}).Want(200)
	given.Sh("echo KEY=$API_KEY > .env")
	rig.Equal(t, "as a model reads it", given.Post("/fs/read", JSON{"path": ".env"})["content"], "1: KEY=[secret API_KEY]")
	given.Call("POST", "/fs/write", JSON{"path": ".env", "content": "KEY=[secret API_KEY]"}).WantError(400, "invalid", "would be lost")
	given.Call("POST", "/fs/edit", JSON{"path": ".env", "oldString": "KEY=", "newString": "B=[secret API_KEY]\nKEY="}).WantError(400, "invalid", "newString")
	given.Sh("rm .env")
	late := given.Exec(JSON{"cmd": `read; c=curl; $c -u "$API_KEY" localhost`, "background": true, "keepStdin": true})
	g.Call("PUT", "/v1/secrets/API_KEY", JSON{"value": strings.ToUpper(secretValue)}).Want(200)
	given.Post("/exec/"+late.ExecID+"/input", JSON{"end": true})
	rig.Contains(t, given.Await(late.ExecID).Denials[0].Input, "-u", "[secret API_KEY]")

	audit := g.Call("GET", "/v1/audit", nil).Want(200).Body
	rig.Contains(t, audit, "Key: [secret API_KEY]", "echo [secret API_KEY]")
	rig.Lacks(t, denied+audit+g.Log()+g.Call("GET", "/v1/secrets", nil).Body+given.Call("GET", "", nil).Body+given.Call("GET", "/exec", nil).Body, secretValue)
	g.Signal(syscall.SIGINT)
	found, _ := exec.Command("grep", "-rlF", "-D", "skip", secretValue, g.Dir).Output()
	rig.Equal(t, "files that hold the value", string(found), "")
	g.Run()
	rig.Equal(t, "after a restart", given.Sh("echo ${#API_KEY}"), "24\n")
}

func TestChangedSecretsReachTheNextStart(t *testing.T) {
	g := start(t, rig.Options{})
	rig.Contains(t, g.Call("POST", "/v1/secrets", JSON{"dotenv": "\uFEFF# keys\r\n\r\nexport ONE=\"first $value\"\r\nTWO = 'second' # note\r\n"}).Want(200).Body, "ONE", "TWO")
	g.Call("POST", "/v1/secrets", JSON{"dotenv": "ONE=changed\nno equals sign"}).WantError(400, "invalid", "line 2")
	g.Call("PUT", "/v1/secrets/BASH_ENV", JSON{"value": "/work/x"}).WantError(400, "invalid", "BASH_ENV")
	b := g.NewBox(JSON{"services": []JSON{{"name": "app", "port": 1, "cmd": "echo $ONE > seen; echo $$ > pid; exec sleep 600"}}})
	b.Call("PUT", "/secrets", JSON{"names": []string{"ONE", "TWO"}}).Want(200)
	b.Sh(`test "$ONE/$TWO" = 'first $value/second'`)

	b.Freeze()
	g.Call("PUT", "/v1/secrets/ONE", JSON{"value": "renewed"}).Want(200)
	g.Call("DELETE", "/v1/secrets/TWO", nil).Want(200)
	rig.Equal(t, "state", b.Look().State, "frozen")
	b.Sh(`test "$ONE/$TWO" = renewed/; until test -s pid; do sleep 0.05; done; kill $(<pid)`)
	rig.Eventually(t, "the service has the new value", func() bool { return b.Succeeds("grep -qx renewed seen") })
}
