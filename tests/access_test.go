package tests

import (
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/boxgate/boxgate/tests/rig"
)

func TestRevokingALinkEndsItsConnections(t *testing.T) {
	g := start(t, rig.Options{})
	for name, revoke := range map[string]func(rig.Box){
		"rotated":      func(b rig.Box) { b.Call("POST", "/services/app/rotate", nil).Want(200) },
		"removed":      func(b rig.Box) { b.Call("DELETE", "/services/app", nil).Want(200) },
		"not web":      func(b rig.Box) { b.Declare(JSON{"name": "app", "port": 5173, "web": false}) },
		"made private": func(b rig.Box) { b.Declare(JSON{"port": 5173, "access": "private"}) },
	} {
		t.Run(name, func(t *testing.T) {
			b := g.For(t).NewBox(JSON{"services": []JSON{rig.App("app", 5173), rig.App("other", 5174)}})
			link := b.Services[0].URL
			socket, scene, other := b.Client.Open(link+"/ws"), b.Client.Open(b.SceneURL+"/ws"), b.Client.Open(b.Services[1].URL+"/ws")
			stream := openStream(t, g, link, url.Values{"text": {"x"}})

			revoke(b)
			socket.AwaitClose()
			scene.AwaitClose()
			if _, err := io.ReadAll(stream.Body); err == nil {
				t.Error("the stream looks complete")
			}
			if status := g.Get(link).Status; status != 404 && status != 401 {
				t.Errorf("the old link gives %d", status)
			}
			other.Echo("untouched")
		})
	}

	b := g.NewAppBox(0)
	share := b.OpenReview("Look", 5173).ShareURL
	frame := frameOf(t, g.Get(share).Body)
	var rotated rig.Service
	b.Call("POST", "/services/app/rotate", nil).Want(200).Into(&rotated)
	g.Get(rotated.URL).Want(200)
	g.Get(b.SceneURL).Want(404)
	g.Get(frame).Want(404)
	g.Get(frameOf(t, g.Get(share).Body)).Want(200)
	g.Get(b.Look().SceneURL).Want(200)
}

func privateMirror(g *rig.Gateway) (rig.Box, string) {
	b := g.NewBox(nil)
	g.Serve(b, 5173, mirror)
	return b, b.Declare(JSON{"port": 5173, "access": "private"}).URL
}

func TestPrivateServiceNeedsItsTeam(t *testing.T) {
	g := start(t, rig.Options{})
	b, link := privateMirror(g)
	frame := frameOf(t, g.Get(b.OpenReview("Look", 5173).ShareURL).Body)
	member, outsider := g.As("human", "").Token, g.As("admin", "others").Token

	b.Freeze()
	for _, entrance := range []string{link, b.SceneURL, frame} {
		g.Get(entrance).WantError(401, "unauthenticated")
		g.Get(entrance, "Authorization", "Bearer "+outsider).Want(401)
		g.Get(entrance, "Cookie", "boxgate-pass=admin.9999999999.forged").Want(401)
	}
	rig.Equal(t, "state", b.Look().State, "frozen")

	rig.Lacks(t, g.Get(link, "Authorization", "Bearer "+member).Want(200).Body, member, "Authorization")
	seen := seenBy(g.Get(link, "Boxgate-Token", member, "Authorization", "Bearer the-apps-own"))
	rig.Equal(t, "seen", fields(seen, "Boxgate-Token", "Authorization"), []string{"", "Bearer the-apps-own"})

	b.Declare(JSON{"port": 5173, "access": "public"})
	rig.Lacks(t, g.Get(link, "Authorization", "bearer "+g.Token, "Boxgate-Token", member).Want(200).Body, g.Token, member)
}

func TestBrowserSignsInToAPrivateService(t *testing.T) {
	g := start(t, rig.Options{TLS: true})
	_, link := privateMirror(g)
	_, second := privateMirror(g)
	var issued struct{ ID, Token string }
	g.Call("POST", "/v1/tokens", JSON{"name": "someone", "role": "human"}).Want(201).Into(&issued)
	browser := g.Client
	browser.HTTP = &http.Client{Transport: g.HTTP.Transport}
	browser.HTTP.Jar, _ = cookiejar.New(nil)
	signInLink := func(link string) string {
		page := browser.Get(link, "Accept", "text/html").Want(401).Body
		return html.UnescapeString(regexp.MustCompile(`href="(https[^"]+)"`).FindStringSubmatch(page)[1])
	}
	submit := func(link, token string, header ...string) rig.Reply {
		return browser.Fetch("POST", link, "token="+token, append(header, "Content-Type", "application/x-www-form-urlencoded")...)
	}

	signIn := signInLink(link + "/deep?Mark=kept")
	rig.Lacks(t, signIn, keyOf(link))
	rig.Contains(t, browser.Get(signIn).Want(200).Body, `type="password"`)
	submit(signIn, "wrong").Want(401)
	submit(signIn, issued.Token, "Sec-Fetch-Site", "cross-site").Want(403)
	submit(signIn, g.As("human", "others").Token).Want(404)
	arrived := submit(signIn, issued.Token).Want(200)
	rig.Equal(t, "the page that was asked for", arrived.Header.Get("Mark"), "kept")
	rig.Equal(t, "cookies that the app sees", seenBy(browser.Get(link, "Cookie", "own=1"))["Cookie"], []string{"own=1"})

	browser.Fetch("POST", link, nil, "Origin", link).Want(200)
	browser.Fetch("POST", link, nil, "Origin", second).Want(401)
	browser.Get(link, "Sec-Fetch-Site", "same-site", "Sec-Fetch-Dest", "script").Want(401)
	browser.Get(link, "Sec-Fetch-Site", "cross-site", "Sec-Fetch-Dest", "document").Want(200)
	address, _ := url.Parse(link)
	pass := browser.HTTP.Jar.Cookies(address)[0]
	rig.Equal(t, "the cookie's name", pass.Name, "__Host-boxgate-pass")
	g.Get(second, "Cookie", pass.String()).Want(401)
	browser.Get(signInLink(second)).Want(200) // with no token asked for again

	g.Call("DELETE", "/v1/tokens/"+issued.ID, nil).Want(200)
	browser.Get(link).Want(401)
}

func TestKeysStayOutOfLogs(t *testing.T) {
	g := start(t, rig.Options{Global: "debug", API: "log", Boxes: "log {\noutput file access.log\n}\nencode gzip"})
	b := g.NewAppBox(0)
	link, round := b.Services[0].URL, b.OpenReview("Look", 5173)
	frame := frameOf(t, g.Get(round.ShareURL).Body)
	g.Get(link+"/page?back="+link, "Referer", b.SceneURL).Want(200)
	g.Get(frame).Want(200)
	g.Get(strings.Replace(link, "app-", "typo-", 1)).Want(404)
	g.Open(link + "/ws").Echo("hello")
	g.Fetch("POST", round.ShareURL+"/done", nil).Want(200)
	g.Get(g.URL+"/health", "Origin", link).Want(200)
	b.Declare(JSON{"port": 5173, "access": "private"})
	g.Fetch("POST", g.URL+"/signin?box="+b.ID+"&to=app-"+b.ID, "token="+g.Token, "Content-Type", "application/x-www-form-urlencoded").Want(303)
	g.Fetch("POST", link+"/exit", nil, "Boxgate-Token", g.Token, "Accept-Encoding", "gzip").Want(502)

	var access []byte
	rig.Eventually(t, "the last request is logged", func() bool {
		access, _ = os.ReadFile(g.Dir + "/access.log")
		return strings.Contains(string(access), `"status":502`) && strings.Contains(g.Log(), `"status":303`)
	})
	rig.Contains(t, string(access), `"host":"app-`+b.ID+"."+rig.Domain+`","uri":"/page"`)
	rig.Lacks(t, g.Log()+string(access), keyOf(link), keyOf(b.SceneURL), keyOf(frame), keyOf(round.ShareURL), g.Token)
}

func TestWaitingRequestDoesNotOutliveItsLink(t *testing.T) {
	g := start(t, rig.Options{})
	b := g.NewBox(JSON{"services": []JSON{{"port": 5173, "cmd": "until test -e go; do sleep 0.05; done; exec app serve :5173"}}})
	parked := make(chan rig.Reply)
	go func() { parked <- g.Fetch("POST", b.SceneURL+"/sum", nil) }()
	rig.Eventually(t, "the request waits", func() bool { return len(b.Look().Freeze.BlockedBy) > 0 })
	b.Declare(JSON{"port": 5173, "access": "private"})
	b.Sh("touch go")
	(<-parked).Want(502)
	rig.Contains(t, g.Fetch("POST", b.SceneURL+"/sum", nil, "Boxgate-Token", g.Token).Body, "post 1:")
}
