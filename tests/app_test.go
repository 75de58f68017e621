package tests

import (
	"fmt"
	"html"
	"image/color"
	"image/png"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/boombuler/barcode/qr"

	"github.com/boxgate/boxgate/tests/rig"
)

// A visitor keeps cookies and follows redirects, as a browser without scripts does.
type visitor struct{ rig.Client }

func newVisitor(g *rig.Gateway) visitor {
	v := visitor{g.Client}
	v.HTTP = &http.Client{Transport: g.HTTP.Transport}
	v.HTTP.Jar, _ = cookiejar.New(nil)
	return v
}

func signedInAs(g *rig.Gateway, as rig.Client) visitor {
	v := newVisitor(g)
	v.Fetch("POST", signInLink(as), nil).Want(200)
	return v
}

func signInLink(as rig.Client) string {
	var link struct{ URL string }
	as.Call("POST", "/v1/signin-links", nil).Want(201).Into(&link)
	return link.URL
}

func (v visitor) page(path string) rig.Reply { return v.Get(v.URL + path) }

func (v visitor) submit(path, form string, header ...string) rig.Reply {
	return v.Fetch("POST", v.URL+path, form, append(header, "Content-Type", "application/x-www-form-urlencoded")...)
}

func firstMatch(pattern, page string) string {
	return html.UnescapeString(regexp.MustCompile(pattern).FindStringSubmatch(page)[1])
}

func TestASignInLinkWorksOnce(t *testing.T) {
	g := start(t, rig.Options{API: "log"})
	var issued struct{ ID, Token string }
	g.Call("POST", "/v1/tokens", JSON{"name": "someone", "role": "human"}).Want(201).Into(&issued)
	person, v := g.Client, newVisitor(g)
	person.Token = issued.Token

	link := signInLink(person)
	rig.Contains(t, v.Get(link).Want(200).Body, "someone") // a chat app's preview
	rig.Contains(t, v.page("/app/").Body, "Your token")
	v.Fetch("POST", link, nil, "Sec-Fetch-Site", "same-site").Want(403)
	rig.Contains(t, v.Fetch("POST", link, nil, "Referer", link).Want(200).Body, "Waiting for you", "someone")
	newVisitor(g).Fetch("POST", link, nil).Want(404)
	v.page("/app/assets/nothing.js").Want(404)
	rig.Eventually(t, "the last request is logged", func() bool { return strings.Contains(g.Log(), "nothing.js") })
	rig.Lacks(t, g.Log(), link[strings.Index(link, "=")+1:])

	oldest, others := signInLink(person), signInLink(g.Client)
	kept := signInLink(person)
	for range 9 {
		signInLink(person)
	}
	v.Get(oldest).Want(404)
	v.Get(kept).Want(200)
	g.Call("DELETE", "/v1/tokens/"+issued.ID, nil).Want(200)
	v.Fetch("POST", kept, nil).Want(404)
	v.Get(others).Want(200)
}

func TestSigningOutAlsoClosesPrivateServices(t *testing.T) {
	g := start(t, rig.Options{})
	_, link := privateMirror(g)
	leaver, stayer := signedInAs(g, g.Client), signedInAs(g, g.Client)
	for _, v := range []visitor{leaver, stayer} {
		v.Get(firstMatch(`href="(http[^"]+)"`, v.Get(link, "Accept", "text/html").Want(401).Body)).Want(200)
		v.Get(link).Want(200)
	}
	address, _ := url.Parse(g.URL)
	copied := leaver.HTTP.Jar.Cookies(address)
	leaver.submit("/app/signout", "").Want(200)
	leaver.Get(link).Want(401)

	g.Signal(syscall.SIGKILL)
	g.Run()
	leaver.Get(link).Want(401)
	leaver.HTTP.Jar.SetCookies(address, copied)
	rig.Contains(t, leaver.page("/app/").Body, "Your token")
	rig.Contains(t, stayer.page("/app/").Body, "Waiting for you")
	stayer.Get(link).Want(200)
}

func TestTheAppGivesNoMoreThanTheToken(t *testing.T) {
	g := start(t, rig.Options{Boxgate: "spawn prompt touch"})
	b := g.NewAppBox(0)
	page, human, agent, outsider := "/app/boxes/"+b.ID, signedInAs(g, g.As("human", "")), signedInAs(g, g.As("agent", "")), signedInAs(g, g.As("admin", "others"))
	b.OpenReview("Look", 5173)
	reply := rig.Later(func() rig.Reply { return b.Call("POST", "/exec", JSON{"cmd": "touch a"}) })
	approval := "/app/approvals/" + g.AwaitApproval().ID

	rig.Lacks(t, agent.page(page).Want(200).Body, "Take over", "Approve", "Audit log")
	agent.page("/app/audit").Want(403)
	rig.Lacks(t, outsider.page("/app/").Want(200).Body, b.ID, "touch a")
	for _, path := range []string{"", "/qr", "/review", "/screen"} {
		outsider.page(page + path).Want(404)
	}
	for _, path := range []string{approval + "/approve", approval + "/refuse", page + "/takeover", page + "/handback"} {
		agent.submit(path, "").Want(403)
		outsider.submit(path, "").Want(404)
		human.submit(path, "", "Sec-Fetch-Site", "same-site").Want(403)
		human.submit(path, "", "Origin", b.Services[0].URL).Want(403)
	}
	rig.Contains(t, human.page(page).Header.Get("Content-Security-Policy"), "frame-ancestors 'none'", "script-src 'self';")

	long := strings.Repeat("n", 501)
	rig.Contains(t, human.submit(approval+"/refuse", "note="+long).Want(400).Body, long)
	rig.Contains(t, human.submit(approval+"/refuse", "note=No.", "Referer", g.URL+page).Want(200).Body, "Services")
	reply().WantError(403, "policy_denied", "No.")
	rig.Contains(t, human.submit(approval+"/approve", "").Want(404).Body, "no longer waits")
}

func TestSignInLeadsOnlyToTheApp(t *testing.T) {
	g := start(t, rig.Options{})
	for next, want := range map[string]string{"/app/audit?box=a": "/app/audit?box=a", "//elsewhere.test/app/": "/app/", `/app/../\elsewhere.test`: "/app/"} {
		reply := visitor{g.Client}.submit("/signin?next="+url.QueryEscape(next), "token="+g.Token).Want(303)
		rig.Equal(t, next, reply.Header.Get("Location"), want)
	}
	rig.Equal(t, "where / leads", g.Get(g.URL+"/").Want(302).Header.Get("Location"), "/app/")

	g.API = `respond / "the site's own"`
	_, err := g.Reload()
	rig.Check(t, err)
	rig.Equal(t, "/ with a handler", g.Get(g.URL+"/").Want(200).Body, "the site's own")
}

func TestHomePagesItsBoxesAndShowsEveryCard(t *testing.T) {
	g := start(t, rig.Options{})
	for i := range 25 {
		g.NewBox(JSON{"name": fmt.Sprint("early-", i)})
	}
	last := g.NewAppBox(0)
	round, v := last.OpenReview("On the second page", 5173), signedInAs(g, g.Client)
	first := v.page("/app/").Want(200).Body
	rig.Contains(t, first, "On the second page", "early-24")
	rig.Lacks(t, first, "box-"+last.ID)
	second := v.page(firstMatch(`href="([^"]+)" rel="next"`, first)).Want(200).Body
	rig.Contains(t, second, "box-"+last.ID, last.Services[0].URL)
	rig.Lacks(t, second, "early-")

	address := firstMatch(`src="([^"]+/qr[^"]+)"`, first)
	rig.Lacks(t, address, keyOf(round.ShareURL))
	shown, err := png.Decode(strings.NewReader(v.page(address).Want(200).Body))
	rig.Check(t, err)
	want, err := qr.Encode(round.ShareURL, qr.M, qr.Auto)
	rig.Check(t, err)
	side := want.Bounds().Dx()
	for i, scale := 0, shown.Bounds().Dx()/side; i < side*side; i++ {
		x, y := i%side, i/side
		if color.GrayModel.Convert(shown.At(x*scale, y*scale)) != color.GrayModel.Convert(want.At(x, y)) {
			t.Fatalf("the picture differs from the share link's code at %d, %d", x, y)
		}
	}

	last.Call("DELETE", "", nil).Want(200)
	rig.Contains(t, v.page("/app/?state=stopped").Body, "box-"+last.ID)
	rig.Contains(t, v.page("/app/boxes/"+last.ID).Want(200).Body, "stopped by admin", "On the second page")
}
