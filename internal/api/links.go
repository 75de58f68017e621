package api

import (
	"cmp"
	"context"
	"net/http"
	"net/url"
	"path"
	"strings"
	"time"

	"github.com/boxgate/boxgate/internal/auth"
	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/boxd/wire"
	"github.com/boxgate/boxgate/internal/dirsync"
	"github.com/boxgate/boxgate/internal/files"
	"github.com/boxgate/boxgate/internal/ident"
	"github.com/boxgate/boxgate/internal/problem"
	"github.com/boxgate/boxgate/policies/abi"
)

// LinkPath is where signed links lead. Their query is a secret.
const LinkPath = "/download"

const linkLife = 15 * time.Minute

// LinkRequest describes a download link.
type LinkRequest struct {
	Path           string `json:"path" doc:"A file, or a directory, which comes as a tar.gz without .git"`
	ExpiresSec     int    `json:"expiresSec,omitempty" minimum:"0" maximum:"604800" doc:"Default: 900"`
	IncludeIgnored bool   `json:"includeIgnored,omitempty" doc:"Also pack what the directory's .gitignore leaves out"`
}

// A Link needs no token. It ends early with the token that made it.
type Link struct {
	URL       string    `json:"url"`
	Archive   bool      `json:"archive" doc:"It is a directory, as a tar.gz"`
	Bytes     int64     `json:"bytes" doc:"Its size now. The link gives it as it is when it is fetched"`
	ExpiresAt time.Time `json:"expiresAt"`
}

// A linked is what a link leads to. Its fields are the link's query, all of which is signed.
type linked struct {
	box, path string
	kind      string // one of the three below
	judged    string // a digest of the paths that the policies have let out
}

const (
	linkedFile    = "file"
	linkedTree    = "tree"
	linkedAllTree = "all" // with what .gitignore leaves out
)

func (l linked) query() url.Values {
	return url.Values{"box": {l.box}, "path": {l.path}, "kind": {l.kind}, "judged": {l.judged}}
}

// open has the policies judge a directory's paths. Those of the link's making need no second approval.
func (l *linked) open(ctx context.Context, c call, docket docket) (*box.Download, error) {
	if l.kind == linkedFile {
		return c.box.Download(ctx, l.path)
	}
	paths, err := box.OnFiles(ctx, c.box, wire.Paths, l.path, l.kind == linkedAllTree)
	if err == nil {
		digest := ident.Derive(strings.Join(paths, "\x00"))
		docket.who.Approved = digest == l.judged
		l.judged, err = digest, docket.transferAll(ctx, abi.Download, l.path, paths)
	}
	if err != nil {
		return nil, err
	}
	archive, err := c.box.Pack(ctx, l.path, dirsync.PackRequest{Paths: paths, Gzip: true})
	return inMemory(archive, path.Base(l.path)+".tar.gz"), err
}

var createLink = operation[withBody[LinkRequest], Link]{
	name: "createLink", summary: "Make a link that downloads a file or a directory without a token",
	method: http.MethodPost, path: "/v1/boxes/{id}/links",
	roles: everyone,
	check: func(in *withBody[LinkRequest]) error { return box.CheckPath("path", in.Body.Path) },
	judge: func(ctx context.Context, c call, in *withBody[LinkRequest]) error {
		return c.docket().transfer(ctx, abi.Download, in.Body.Path)
	},
	run: func(ctx context.Context, c call, in *withBody[LinkRequest]) (Link, error) {
		l := linked{box: in.ID, path: c.box.Root().Abs(in.Body.Path), kind: linkedFile}
		info, err := box.OnFiles(ctx, c.box, wire.Stat, "", files.StatRequest{Path: l.path})
		if err != nil {
			return Link{}, err
		}
		if info.Type == files.Directory {
			l.kind = map[bool]string{false: linkedTree, true: linkedAllTree}[in.Body.IncludeIgnored]
		}
		content, err := l.open(ctx, c, c.docket())
		if err != nil {
			return Link{}, err
		}
		content.Close()
		life := cmp.Or(time.Duration(in.Body.ExpiresSec)*time.Second, linkLife)
		return Link{c.signLink(l.query(), life), l.kind != linkedFile, content.Size, time.Now().Add(life).UTC().Truncate(time.Second)}, nil
	},
}

func (c call) signLink(query url.Values, life time.Duration) string {
	query.Set("pass", c.Tokens.Pass(c.who, LinkPath+query.Encode(), life))
	return c.Settings().Origin + LinkPath + "?" + query.Encode()
}

// honourLink returns who signed the link of a request, if they signed just that query.
func (g *Gateway) honourLink(r *http.Request, query url.Values) (auth.Identity, error) {
	who, ok := g.Tokens.Honour(r.URL.Query().Get("pass"), LinkPath+query.Encode())
	if !ok {
		return who, problem.NotFound.New("Check that the whole link was copied, or ask for a new one.", "this link is wrong, or has expired")
	}
	return who, nil
}

func (g *Gateway) serveLink(w http.ResponseWriter, r *http.Request) error {
	if r.URL.Query().Has("review") {
		return g.sendAttachment(w, r)
	}
	download, err := g.followLink(r)
	if err == nil {
		SendDownload(w, download)
	}
	return err
}

// followLink opens what a signed link leads to, as whoever made it.
func (g *Gateway) followLink(r *http.Request) (_ *box.Download, err error) {
	query := r.URL.Query()
	l := linked{query.Get("box"), query.Get("path"), query.Get("kind"), query.Get("judged")}
	who, err := g.honourLink(r, l.query())
	if err != nil {
		return nil, err
	}
	c := call{Gateway: g, who: who}
	if c.box, err = g.Fleet.Find(who.Team, l.box); err != nil {
		return nil, err
	}
	docket := c.docket()
	docket.who.Unattended, docket.who.Approved = true, true
	if err := docket.transfer(r.Context(), abi.Download, l.path); err != nil { // the policies may have changed
		return nil, err
	}
	return l.open(r.Context(), c, docket)
}
