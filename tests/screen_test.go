package tests

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"net/http"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/boxgate/boxgate/tests/rig"
)

var (
	black = color.RGBA{A: 255}
	red   = color.RGBA{R: 255, A: 255}
	blue  = color.RGBA{B: 255, A: 255}
)

func decodePNG(t *testing.T, content []byte) image.Image {
	t.Helper()
	picture, err := png.Decode(bytes.NewReader(content))
	rig.Check(t, err)
	return picture
}

func sample(picture image.Image) color.RGBA {
	return color.RGBAModel.Convert(picture.At(300, 200)).(color.RGBA)
}

func shot(b rig.Box, request JSON) (picture image.Image, takeover bool) {
	t := b.Client.T.(*testing.T)
	t.Helper()
	reply := b.Post("/shot", request)
	content, err := base64.StdEncoding.DecodeString(reply["base64"].(string))
	rig.Check(t, err)
	return decodePNG(t, content), reply["takeover"].(bool)
}

func awaitColour(b rig.Box, want color.RGBA) {
	b.Client.T.Helper()
	rig.Eventually(b.Client.T, fmt.Sprint("the screen shows ", want), func() bool {
		picture, _ := shot(b, JSON{})
		return sample(picture) == want
	})
}

// terminal fills the top left of a display, and writes all that is typed or clicked there to a file.
func terminal(colour string) string {
	return `xterm -bg ` + colour + ` -geometry 80x24+0+0 -e bash -c 'printf "\e[?1000h\e[?1006h"; stty raw -echo; exec cat >/work/typed'`
}

func openTerminal(b rig.Box) {
	b.Client.T.Helper()
	rig.Need(b.Client.T, "Xtigervnc")
	rig.Need(b.Client.T, "xterm")
	b.Exec(JSON{"cmd": terminal("red"), "background": true})
	awaitColour(b, red)
	awaitTyped(b, "")
}

func awaitTyped(b rig.Box, want string) {
	b.Client.T.Helper()
	var got string
	defer func() { rig.Contains(b.Client.T, got, want) }()
	rig.Eventually(b.Client.T, "it has been typed", func() bool {
		reply := b.Download("typed")
		got = reply.Body
		return reply.Status == 200 && strings.Contains(got, want)
	})
}

func TestTheDesktopStartsForItsFirstProgram(t *testing.T) {
	asEachUser(t, withGuard(), func(t *testing.T, g *rig.Gateway) {
		rig.Need(t, "Xtigervnc")
		b := g.NewBox(nil)
		rig.Equal(t, "DISPLAY", b.Sh("echo $DISPLAY"), ":99\n")
		rig.Lacks(t, b.Call("GET", "/exec", nil).Body, "desktop")
		rig.Equal(t, "a program starts past another server's lock", b.Succeeds("touch /tmp/.X99-lock; xterm -e true"), false)
		b.Sh("rm /tmp/.X99-lock")
		for range 2 {
			b.Sh("xterm -e true")
			rig.Equal(t, "ports", b.Look().Ports, []int{})
			b.Call("DELETE", "/exec/desktop?signal=SIGKILL", nil).Want(200)
		}
		b.Call("POST", "/review", JSON{"what": "x", "open": "box"}).WantError(409, "nothing_on_screen", "nothing is on this box's screen for a person to use: ")
		picture, _ := shot(b, JSON{})
		rig.Equal(t, "the empty screen", []any{picture.Bounds().Size(), sample(picture)}, []any{image.Pt(1280, 800), black})
	})
}

func TestInputReachesARealProgram(t *testing.T) {
	g := start(t, rig.Options{})
	b := g.NewBox(nil)
	openTerminal(b)
	b.Freeze()
	var han strings.Builder
	for r := range rune(50) { // more than the keyboard has spare keys
		han.WriteRune('一' + r)
	}
	text := "Hello, <World>! é É ß Ж ж 🎉 " + han.String()
	b.Post("/input", JSON{"steps": []JSON{
		{"action": "click", "x": 5, "y": 5},
		{"action": "scroll", "x": 5, "y": 5, "dy": 2},
		{"action": "type", "text": text + "\r\n"},
		{"action": "key", "key": "Ctrl+A"},
		{"action": "key", "key": "ArrowLeft", "count": 2},
	}})
	awaitTyped(b, "\x1b[<0;1;1M\x1b[<0;1;1m\x1b[<65;1;1M\x1b[<65;1;1M"+text+"\r\x01\x1b[D\x1b[D")

	before := b.Download("typed").Body
	for cause, step := range map[string]JSON{
		"outside the screen": {"action": "click", "x": 1280, "y": 0},
		"needs x and y":      {"action": "click"},
		"neither a char":     {"action": "key", "key": "ctrl+banana"},
		"cannot be typed":    {"action": "type", "text": "\x00"},
		"5000 characters":    {"action": "type", "text": strings.Repeat("x", 5000)},
	} {
		b.Call("POST", "/input", JSON{"steps": []JSON{{"action": "type", "text": "no"}, step}}).WantError(400, "invalid", cause)
	}
	b.Call("POST", "/takeover", nil).Want(200)
	b.Call("POST", "/input", JSON{"steps": []JSON{{"action": "type", "text": "no"}}}).Want(423)
	picture, takeover := shot(b, JSON{})
	rig.Equal(t, "a shot in a takeover", []any{sample(picture), takeover}, []any{red, true})
	rig.Equal(t, "what refused steps typed", b.Download("typed").Body, before)
}

func TestPicturesOfPages(t *testing.T) {
	g := start(t, rig.Options{Boxgate: withGuard().Boxgate + "\negress default deny"})
	rig.Need(t, "chromium")
	b := g.As("agent", "").NewBox(nil)
	g.Serve(b, 3000, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `<!doctype html><script>setTimeout(() => document.documentElement.style.background = %q, 500)</script>`, map[bool]string{true: "red", false: "blue"}[r.URL.Path == "/"])
	})
	b.OpenReview("Look", 3000)
	card := g.Get(b.Look().Review.ShotURL).Want(200)
	rig.Equal(t, "the card's picture", sample(decodePNG(t, []byte(card.Body))), red)

	b.With(g.Client).Call("POST", "/takeover", nil).Want(200)
	result, err := rig.ConnectMCP(t, b.Client.MCPAt("/mcp"), "").CallTool(t.Context(), &mcp.CallToolParams{
		Name: "sandbox_shot", Arguments: JSON{"id": b.ID, "url": "http://localhost:3000/it's $(here)", "width": 600, "height": 500},
	})
	rig.Check(t, err)
	rig.Equal(t, "the text", result.Content[0].(*mcp.TextContent).Text, `{"mime":"image/png","width":600,"height":500,"takeover":true}`+"\n")
	rig.Equal(t, "the page", sample(decodePNG(t, result.Content[1].(*mcp.ImageContent).Data)), blue)

	b.Call("POST", "/shot", JSON{"url": "http://localhost:4444"}).WantError(502, "no_answer", "picture: net::ERR_CONNECTION_REFUSED")
	b.Call("POST", "/shot", JSON{"url": "file:///etc/passwd"}).WantError(400, "invalid", "url")
	b.With(g.As("human", "")).Call("POST", "/shot", JSON{"url": "http://localhost:3000"}).Want(403)
	rig.Contains(t, g.Call("GET", "/v1/audit?action=networkEgress", nil).Body, `"entries":[]`)
}

func TestADeviceStandsInForTheDesktop(t *testing.T) {
	const server = "Xtigervnc :1 -geometry 400x700 -SecurityTypes None "
	show := " & until DISPLAY=:1 " + terminal("blue") + "; do sleep 0.1; done"
	g := start(t, rig.Options{Boxgate: "device phone {\nstart `" + server + "-rfbport 5901" + show + "`\nready `test -e /work/booted`\nvnc localhost:5901\n}\n" +
		"device tablet {\nstart `" + server + "-rfbport -1 -rfbunixpath /tmp/tablet" + show + "`\nvnc /tmp/tablet\n}"})
	rig.Need(t, "Xtigervnc")
	b := g.NewBox(nil)
	b.Call("POST", "/device", JSON{"name": "watch"}).WantError(404, "not_found", "phone, tablet")
	b.Declare(JSON{"port": 5901})
	b.Call("POST", "/device", JSON{"name": "phone"}).WantError(409, "conflict", "web-5901")
	b.Call("DELETE", "/services/web-5901", nil).Want(200)

	rig.Equal(t, "ready", b.Post("/device", JSON{"name": "phone"})["ready"], any(false))
	b.Call("POST", "/review", JSON{"what": "x", "open": "box"}).WantError(409, "nothing_on_screen", "phone is not ready")
	b.Sh("touch booted")
	rig.Contains(t, b.Call("GET", "/device?waitSec=60", nil).Body, `"ready":true`)
	awaitColour(b, blue)
	b.Call("POST", "/services", JSON{"port": 5901}).WantError(409, "cannot_expose_port", "VNC")
	b.Call("POST", "/review", JSON{"what": "x", "open": "web", "port": 5901}).WantError(409, "cannot_expose_port")

	round := b.Post("/review", JSON{"what": "x", "open": "box", "waitSec": 0})
	rig.Equal(t, "productUrl", round["productUrl"], round["shareUrl"])
	rig.Equal(t, "the card's picture", decodePNG(t, []byte(g.Get(b.Look().Review.ShotURL).Body)).Bounds().Size(), image.Pt(400, 700))
	awaitTyped(b, "")
	b.Freeze()
	b.Post("/input", JSON{"steps": []JSON{{"action": "move", "x": 9, "y": 9}, {"action": "type", "text": "awake"}}})
	awaitTyped(b, "awake")

	rig.Equal(t, "ready", b.Post("/device", JSON{"name": "tablet", "waitSec": 60})["ready"], any(true))
	awaitColour(b, blue)
	b.Call("DELETE", "/device", nil).Want(200)
	awaitColour(b, black)
	b.Declare(JSON{"port": 5901})
}

func TestPlaywrightRunsInADefaultBox(t *testing.T) {
	rig.Need(t, "chromium")
	tools := rig.NodeForBoxes(t)
	b := start(t, rig.Options{Boxgate: withGuard().Boxgate, Runtime: "mount " + tools}).NewAppBox(0)
	b.Upload("test.cjs", `(async () => {
		for (const headless of [true, false]) {
			const browser = await require("`+tools+`/node_modules/playwright-core").chromium.launch({ executablePath: "/usr/bin/chromium", headless });
			const page = await browser.newPage();
			await page.goto("http://localhost:5173/");
			console.log(await page.innerText("body"));
			await browser.close();
		}
	})()`).Want(200)
	rig.Equal(t, "pages that name the box", strings.Count(b.Sh("node test.cjs"), b.ID), 2)
}

func TestAMissingProgramIsNamedAndAllElseWorks(t *testing.T) {
	t.Parallel()
	rig.NeedRoot(t)
	g := rig.Prepare(t, rig.Options{})
	cmd := g.Command("run")
	cmd.Path, cmd.Args = rig.Need(t, "unshare"), append([]string{"unshare", "--mount", "sh", "-ec",
		`mount --bind /dev/null "$0"; mount -t tmpfs none /usr/share/novnc; exec "$@"`, rig.Need(t, "Xtigervnc")}, cmd.Args...)
	g.RunCommand(cmd)
	b := g.NewBox(JSON{"env": JSON{"PATH": "/work/bin"}})
	rig.Equal(t, "DISPLAY", b.Sh("/bin/mkdir bin; /bin/ln -s /usr/bin/{mktemp,env,rm} bin; echo $DISPLAY"), "\n")
	b.Call("POST", "/shot", nil).WantError(409, "not_installed", "tigervnc-standalone-server")
	b.Call("POST", "/review", JSON{"what": "x", "open": "box"}).WantError(409, "nothing_on_screen", "tigervnc-standalone-server")
	b.Call("POST", "/shot", JSON{"url": "http://localhost:3000"}).WantError(409, "not_installed", "package chromium")
	rig.Contains(t, g.Get(g.URL+"/app/boxes/"+b.ID, "Cookie", sessionOf(g)).Body, "package novnc")

	b.Declare(JSON{"port": 3000, "cmd": "PATH=" + rig.Bin("../tools/bin") + " exec app serve 127.0.0.1:3000"})
	g.Get(b.OpenReview("Look", 3000).ShareURL).Want(200)
	rig.Equal(t, "picture", b.Look().Review.ShotURL, "")
}

func sessionOf(g *rig.Gateway) string {
	cookie, _, _ := strings.Cut(g.Fetch("POST", g.URL+"/signin", "token="+g.Token, "Content-Type", "application/x-www-form-urlencoded").Header.Get("Set-Cookie"), ";")
	return cookie
}
