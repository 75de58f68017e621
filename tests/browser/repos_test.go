package browser

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/boxgate/boxgate/tests/rig"
)

func (tab *tab) valueOf(selector string) string {
	tab.t.Helper()
	return eval[string](tab, fmt.Sprintf("document.querySelector(%q).value", selector))
}

// awaitIn waits until a part of the page shows the text.
func (tab *tab) awaitIn(selector, text string) {
	tab.t.Helper()
	tab.await(fmt.Sprintf("!!document.querySelector(%q)?.innerText.includes(%q)", selector, text))
}

// press waits for a button that may have just appeared, in a form that may be at work.
func (tab *tab) press(selector string) {
	tab.t.Helper()
	tab.await(fmt.Sprintf(`document.querySelector(%q)?.closest("[aria-disabled], [aria-busy]") === null`, selector))
	tab.click(selector)
}

func (tab *tab) buttons() []string {
	tab.t.Helper()
	return eval[[]string](tab, `[...document.querySelectorAll("main :is(button, summary)")].filter((b) => b.checkVisibility()).map((b) => b.innerText)`)
}

func addShop(t *testing.T, g *rig.Gateway, setup string) (source string) {
	source = rig.NewGitRepo(t)
	g.Register(JSON{"name": "shop", "path": source}, JSON{"setup": setup})
	return source
}

func setScripts(g *rig.Gateway, scripts JSON) {
	g.Call("PUT", "/v1/repos/shop/scripts", scripts).Want(200)
}

func savedScripts(g *rig.Gateway) JSON {
	var repo struct{ Scripts JSON }
	g.Call("GET", "/v1/repos/shop", nil).Want(200).Into(&repo)
	return repo.Scripts
}

func TestARepoIsAddedTestedAndRemoved(t *testing.T) {
	g, tab := start(t, rig.Options{})
	source := rig.NewGitRepo(t)
	g.Call("PUT", "/v1/secrets/NPM_TOKEN", JSON{"value": "hunter2hunter2"}).Want(200)
	tab.signInToApp(g.Client, "/app/repos")
	tab.typeInto("[name=source]", source+"/missing")
	tab.typeInto("[name=name]", "shop\r")
	tab.awaitIn("#add .complaint", "")
	tab.wantFitForEachScreen()
	rig.Equal(t, "the source, once refused", tab.valueOf("[name=source]"), source+"/missing")
	tab.typeInto("[name=source]", "\b\b\b\b\b\b\b\b\r")
	tab.awaitText("No script has run yet")

	tab.withoutPageLoad(func() {
		tab.click("#secrets summary")
		tab.click("[value=NPM_TOKEN]")
		tab.click("#secrets button")
		tab.awaitText("Secrets (1)")
		tab.typeInto("#setup-script", `seq 5000; printf '\e[32m<b>商店</b>\e[0m %s\n' $NPM_TOKEN; until test -e "$CC_ROOT_PATH/go"; do sleep 0.02; done; exit 3`)
		tab.click("#setup [formaction]")
		tab.awaitIn("#runs .output", "5000\n<b>商店</b> [secret NPM_TOKEN]")
		tab.awaitIn("#runs", "Running")
		rig.Check(t, os.WriteFile(filepath.Join(source, "go"), nil, 0o644))
		tab.awaitIn("#runs", "Failed with 3")
	})
	tab.awaitIn("#setup", "Not saved")
	rig.Equal(t, "the saved script, after a test", savedScripts(g)["setup"], any(""))
	rig.Contains(t, eval[string](tab, `fetch(document.querySelector(".whole").href).then((reply) => reply.text())`), "1\n2\n3\n4\n")

	var repo struct{ Webhook struct{ URL, Secret string } }
	g.Call("GET", "/v1/repos/shop", nil).Want(200).Into(&repo)
	rig.Lacks(t, eval[string](tab, "document.body.innerText"), repo.Webhook.Secret)
	tab.click("#webhook summary")
	tab.click("#variables summary")
	rig.Contains(t, eval[string](tab, "document.body.innerText"), repo.Webhook.URL, repo.Webhook.Secret)
	tab.wantFitForEachScreen()

	tab.click("[popovertarget=remove]")
	tab.wantAccessible()
	must(tab, chromedp.KeyEvent("\r")) // Cancel has the focus
	tab.await(`!document.querySelector(":popover-open")`)
	g.Call("GET", "/v1/repos/shop", nil).Want(200)
	tab.click("[popovertarget=remove]")
	tab.click("#remove .danger")
	tab.awaitText("No repos yet")
}

func TestATypedScriptOutlivesRefusalsAndOthersChanges(t *testing.T) {
	g, tab := start(t, rig.Options{Boxgate: "spawn deny shred\nspawn prompt mkfifo"})
	addShop(t, g, "\necho '</textarea>'\n")
	tab.signInToApp(g.Client, "/app/repos/shop")
	rig.Equal(t, "the script", tab.valueOf("#setup-script"), "\necho '</textarea>'\n")

	tab.typeInto("#archive-script", "shred 文件")
	tab.click("#archive .primary")
	tab.awaitIn("#archive .complaint", "shred")
	setScripts(g, JSON{"setup": "echo theirs", "archive": "echo theirs too"})
	tab.await(`document.querySelector("#setup-script").value === "echo theirs"`)
	tab.click("#archive summary")
	tab.awaitIn("#archive .overtaken", "echo theirs too")
	tab.awaitIn("#archive .complaint", "shred")
	rig.Equal(t, "what was typed", tab.valueOf("#archive-script"), "shred 文件")
	tab.wantFitForEachScreen()

	eval[bool](tab, `document.querySelector("#archive-script").select(), true`)
	tab.typeInto("#archive-script", "echo mine\rmkfifo pipe")
	tab.click("#archive .primary")
	tab.awaitIn("#archive", "An approval waits")
	g.Answer("approve", nil)
	tab.awaitText("Saved.")
	saved := savedScripts(g)
	rig.Equal(t, "the scripts", []any{saved["setup"], saved["archive"]}, []any{"echo theirs", "echo mine\nmkfifo pipe"})
	tab.await(`!/Not saved|Someone has saved|shred/.test(document.body.innerText)`)
	setScripts(g, JSON{"archive": "echo later"})
	tab.await(`document.querySelector("#archive-script").value === "echo later"`)
}

func TestAFailedSpaceIsRetriedRemovedAndRestored(t *testing.T) {
	g, tab := start(t, rig.Options{})
	addShop(t, g, "echo '<i>no such package</i>'; exit 1")
	tab.signInToApp(g.Client, "/app/repos")
	space, b := g.NewSpace(JSON{"name": "<i>修复</i> login", "repos": []string{"shop"}})
	card := "#space-" + space.ID
	tab.awaitIn(card+" .output", "<i>no such package</i>")
	tab.awaitIn(card, "<i>修复</i> login")
	tab.wantFitForEachScreen()

	setScripts(g, JSON{"setup": "true"})
	tab.press(card + " .primary")
	tab.awaitIn(card, "Ready")
	rig.Equal(t, "the link", eval[string](tab, `document.querySelector(".space a").pathname`), "/app/boxes/"+b.ID)
	b.Sh("echo unpushed > shop/notes")

	tab.click(card + " [popovertarget]")
	tab.wantFitForEachScreen()
	tab.click(card + " .danger")
	tab.awaitIn("#kept", "修复")
	tab.press("#kept form button")
	tab.awaitIn("#spaces", "Ready")
	tab.wantFitForEachScreen()
	tab.click("#kept [popovertarget]")
	tab.click("#kept .danger")
	tab.await(`!document.querySelector("#kept")`)
}

func TestSpacesAreNewestFirstAndPaged(t *testing.T) {
	g, tab := start(t, rig.Options{})
	rig.Check(t, os.RemoveAll(addShop(t, g, ""))) // so that each fails at once
	for i := range 26 {
		g.Call("POST", "/v1/spaces", JSON{"name": fmt.Sprint(i), "repos": []string{"shop"}}).Want(201)
	}
	tab.signInToApp(g.Client, "/app/repos")
	const names = `[...document.querySelectorAll(".space .name")].map((name) => name.textContent).join()`
	tab.await("/^25,24,.*,2,1$/.test(" + names + ")")
	tab.await(`!document.querySelector(".space .accent")`) // until then the link moves
	tab.click("[rel=next]")
	tab.await(names + ` === "0"`)
}

func TestEachRoleSeesOnlyTheButtonsThatItMayPress(t *testing.T) {
	t.Parallel()
	for role, buttons := range map[string][]string{"human": {"Retry", "Delete"}, "agent": {"Retry", "Remove", "Restore"}} {
		t.Run(role, func(t *testing.T) {
			g, tab := start(t, rig.Options{})
			addShop(t, g, `test "$CC_SPACE_NAME" != broken # private`)
			space, b := g.NewSpace(JSON{"name": "old", "repos": []string{"shop"}})
			b.Sh("echo unpushed > shop/notes")
			g.Call("DELETE", "/v1/spaces/"+space.ID, nil).Want(200)
			g.NewSpace(JSON{"name": "broken", "repos": []string{"shop"}})

			tab.signInToApp(g.As(role, ""), "/app/repos")
			tab.awaitText("Kept work")
			rig.Equal(t, "the buttons", tab.buttons(), buttons)
			tab.click("#repo-list a")
			tab.awaitText("For broken")
			rig.Equal(t, "a repo's buttons", tab.buttons(), []string{})
			rig.Lacks(t, tab.textContent("main"), "private")
			tab.wantFitForEachScreen()
		})
	}
}
