package space

import (
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/boxgate/boxgate/internal/hostpath"
	"github.com/boxgate/boxgate/internal/problem"
)

// scpLike is git's short form of an ssh URL.
var scpLike = regexp.MustCompile(`^[\w.-]+@\w[\w.-]*:[^:]`)

// setSource puts a registration's path or URL in a repo, if its registrar may use that.
func (y *Yard) setSource(r *Repo, req Registration) (err error) {
	u, urlErr := url.Parse(req.URL)
	if urlErr == nil && u.Scheme == "file" && req.Path == "" {
		req.Path, req.URL = u.Path, ""
	}
	switch {
	case (req.Path == "") == (req.URL == ""):
		return problem.Invalid.New("Give one of them.", "a repo needs either a path or a url")
	case req.Path != "":
		if !filepath.IsAbs(req.Path) {
			return problem.Invalid.New("Begin it with /. It is on the gateway's host.", "path: %.200q is not absolute", req.Path)
		}
		if r.Path, err = filepath.EvalSymlinks(req.Path); err != nil {
			r.Path = filepath.Clean(req.Path) // so that the refusal does not tell what exists
		}
		return y.checkSource(r)
	case urlErr == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != "":
		if password, _ := u.User.Password(); u.User != nil {
			r.Credential = y.Vault.Seal(r.Team, r.ID, u.User.Username()+":"+password)
		}
		u.User = nil
		r.URL = u.String()
	case !scpLike.MatchString(req.URL) && (urlErr != nil || u.Scheme != "ssh" && u.Scheme != "git" || u.Hostname() == ""):
		return problem.Invalid.New("Write it as https://example.com/team/app.git, and escape the special characters of any password.", "url: it is not an http, https, ssh or git address")
	case !r.ByOperator:
		return problem.Forbidden.New("Use an https URL, with a token as its password.", "url: only the gateway's own admin can register one that would use the gateway's keys or network")
	default:
		r.URL = withoutPassword(req.URL)
	}
	return nil
}

// withoutPassword returns a remote's address as an agent may see it. Over HTTP a user's name may be a token.
func withoutPassword(remote string) string {
	u, err := url.Parse(remote)
	switch {
	case err != nil && strings.Contains(remote, "://"):
		return ""
	case err != nil || u.User == nil:
		return remote
	case u.Scheme == "ssh":
		u.User = url.User(u.User.Username())
	default:
		u.User = nil
	}
	return u.String()
}

// checkSource is for each use of a path, since links and the operator's settings can change.
func (y *Yard) checkSource(r *Repo) error {
	if r.Path == "" {
		return nil
	}
	if err := y.checkAllowed(r, r.Path); err != nil {
		return err
	}
	if now, err := filepath.EvalSymlinks(r.Path); err != nil || now != r.Path {
		return problem.Invalid.New("Give the top directory of a repository that the gateway's user can read.", "path: %s does not exist, or has become a link", r.Path)
	}
	return nil
}

func (y *Yard) checkAllowed(r *Repo, path string) error {
	within := func(dir string) bool { return hostpath.Within(hostpath.Real(dir), path) }
	switch {
	case !r.ByOperator && !slices.ContainsFunc(y.settings.Load().RepoRoots, within):
		return problem.Forbidden.New("Ask the operator to allow its directory with repo_root, or to register it.", "path: %s is not under a directory that the operator allows", path)
	case within(y.DataDir) || hostpath.Within(path, hostpath.Real(y.DataDir)):
		return problem.Invalid.New("Register a clone that is elsewhere.", "path: %s holds the gateway's data directory, or lies in it", path)
	}
	return nil
}
