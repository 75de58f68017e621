package tests

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/coder/websocket"

	"github.com/boxgate/boxgate/tests/rig"
)

// mirror answers with the request's header, and sets the response fields that the query names.
func mirror(w http.ResponseWriter, r *http.Request) {
	maps.Copy(w.Header(), r.URL.Query())
	r.Header.Set("Host", r.Host)
	_ = json.NewEncoder(w).Encode(r.Header)
}

func seenBy(reply rig.Reply) (header http.Header) {
	reply.Want(200).Into(&header)
	return header
}

func fields(header http.Header, names ...string) (values []string) {
	for _, name := range names {
		values = append(values, strings.Join(header[name], " | "))
	}
	return values
}

func TestAppSeesALocalVisitor(t *testing.T) {
	g := start(t, rig.Options{TLS: true})
	b := g.NewBox(nil)
	link, sibling := g.Serve(b, 5173, mirror), b.Declare(JSON{"port": 4000}).URL
	stranger := g.NewBox(nil).Declare(JSON{"port": 5173}).URL
	const local = "localhost:5173"
	for name, c := range map[string]struct{ origin, referer, forwardedHost, proto, seenOrigin, seenReferer string }{
		"no origin":       {"", link + "/a?b", hostOf(link), "https", "", "http://" + local + "/a?b"},
		"its own":         {link, link + "/", local, "http", "http://" + local, "http://" + local + "/"},
		"a sibling":       {sibling, sibling + "/x", local, "http", "http://localhost:4000", "http://localhost:4000/x"},
		"another box":     {stranger, stranger + "/", hostOf(link), "https", stranger, stranger + "/"},
		"another site":    {"https://evil.test", "https://evil.test/" + link, hostOf(link), "https", "https://evil.test", "https://evil.test/" + link},
		"a look-alike":    {link + "0", link + ".evil.test/", hostOf(link), "https", link + "0", link + ".evil.test/"},
		"its own, no TLS": {"http://" + hostOf(link), "x", hostOf(link), "https", "http://" + hostOf(link), "x"},
		"an opaque one":   {"null", "x", hostOf(link), "https", "null", "x"},
	} {
		req := g.Request("POST", link, "body", "Referer", c.referer)
		if c.origin != "" {
			req.Header.Set("Origin", c.origin)
		}
		rig.Equal(t, name, fields(seenBy(g.Send(req)), "Host", "X-Forwarded-Host", "X-Forwarded-Proto", "Origin", "Referer"),
			[]string{local, c.forwardedHost, c.proto, c.seenOrigin, c.seenReferer})
	}

	b.Declare(JSON{"port": 5173, "host": "preserve"})
	reply := g.Fetch("POST", link+"?Location=http://localhost:4000/", nil, "Origin", link, "Referer", link+"/")
	rig.Equal(t, "preserved", fields(seenBy(reply), "Host", "X-Forwarded-Host", "Origin", "Referer"), []string{hostOf(link), hostOf(link), link, link + "/"})
	rig.Equal(t, "preserved Location", reply.Header.Get("Location"), "http://localhost:4000/")
}

func TestWebSocketToAnAppThatWantsLocalhost(t *testing.T) {
	g := start(t, rig.Options{})
	link := g.Serve(g.NewBox(nil), 5173, func(w http.ResponseWriter, r *http.Request) {
		if r.Host != "localhost:5173" {
			w.WriteHeader(http.StatusForbidden)
		} else if conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{Subprotocols: []string{"second"}}); err == nil {
			_ = conn.Close(websocket.StatusNormalClosure, "")
		}
	})
	socket, status := g.Dial(link, http.Header{"Origin": {link}}, "first", "second")
	rig.Equal(t, "status", status, 101)
	rig.Equal(t, "subprotocol", socket.Subprotocol(), "second")
	_, status = g.Dial(link, http.Header{"Origin": {"http://evil.test"}})
	rig.Equal(t, "status for another site", status, 403)
}

func TestResponseFieldsAreMappedBack(t *testing.T) {
	g := start(t, rig.Options{})
	b := g.NewBox(JSON{"services": []JSON{{"name": "db", "port": 5432}}})
	link, sibling := g.Serve(b, 5173, mirror), b.Declare(JSON{"port": 4000}).URL
	const unchanged = ""
	for _, c := range [][3]string{
		{"Location", "http://localhost:4000/cb?x=1", sibling + "/cb?x=1"},
		{"Location", "http://127.0.0.1:5173", link},
		{"Location", "https://LOCALHOST:5173/a%2Fb#c", link + "/a%2Fb#c"},
		{"Location", "//[::1]:4000?x", sibling + "?x"},
		{"Location", "http://localhost:5432/", unchanged},
		{"Location", "http://localhost.evil.test:5173/", unchanged},
		{"Location", "https://idp.test/?next=http://localhost:5173/", unchanged},
		{"Location", "/next?u=//localhost:5173/", unchanged},
		{"Access-Control-Allow-Origin", "http://localhost:4000", sibling},
		{"Access-Control-Allow-Origin", "http://localhost:9999", unchanged},
		{"Set-Cookie", "a=1; Domain=" + rig.Domain + "; Path=/", "a=1; Path=/"},
		{"Set-Cookie", "a=1;domain = .EXAMPLE.test;Secure;Domain=localhost", "a=1;Secure"},
		{"Set-Cookie", "domain=example.test; Domain=other.test", unchanged},
		{"Referrer-Policy", "no-referrer", unchanged},
		{"Server", "the app's own", unchanged},
	} {
		name, sent, want := c[0], c[1], c[2]
		if want == unchanged {
			want = sent
		}
		reply := g.Get(link+"?"+url.Values{name: {sent}}.Encode(), "Origin", sibling)
		rig.Equal(t, name+": "+sent, reply.Header[name], []string{want})
	}
	rig.Equal(t, "defaults", fields(g.Get(link).Header, "Referrer-Policy", "X-Robots-Tag"), []string{"same-origin", "noindex, nofollow"})
}

func TestHopByHopAndForwardingFieldsDoNotPass(t *testing.T) {
	g := start(t, rig.Options{})
	link := g.Serve(g.NewBox(nil), 5173, mirror)
	reply := g.Get(link+"?Connection=X-Private&X-Private=1&Keep-Alive=timeout%3D5&X-Public=1",
		"Connection", "X-Secret, X-Forwarded-For", "X-Secret", "1", "Keep-Alive", "1", "Proxy-Authorization", "Basic x", "Upgrade", "h2c", "Te", "gzip",
		"Forwarded", "for=forged", "X-Forwarded-For", "forged", "X-Forwarded-Host", "forged", "X-Forwarded-Port", "1", "X-Real-Ip", "forged",
		"Via", "1.1 earlier", "User-Agent", "test", "Accept", "a", "Accept", "b")
	rig.Equal(t, "what the app sees", seenBy(reply), http.Header{
		"Host": {"localhost:5173"}, "User-Agent": {"test"}, "Accept": {"a", "b"}, "Via": {"1.1 earlier", "1.1 boxgate"},
		"X-Forwarded-For": {"127.0.0.1"}, "X-Forwarded-Host": {hostOf(link)}, "X-Forwarded-Proto": {"http"},
	})
	rig.Equal(t, "what the client sees", fields(reply.Header, "X-Private", "Keep-Alive", "X-Public"), []string{"", "", "1"})
}
