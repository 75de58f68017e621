package space

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"net/url"
	"os"
	"strings"
	"syscall"
	"time"

	"github.com/boxgate/boxgate/internal/problem"
)

// MarkMerged has a space removed as soon as nothing runs or waits in it.
func (y *Yard) MarkMerged(team, id string) (*Record, error) {
	s, err := y.find(team, id)
	if err != nil {
		return nil, err
	}
	err = s.set(func(r *Record) { r.Ending = cmp.Or(r.Ending, "its pull request was merged") })
	return s.load(), err
}

// A pullRequest is as much of GitHub's event as says what was merged.
type pullRequest struct {
	Merged   bool      `json:"merged"`
	MergedAt time.Time `json:"merged_at"`
	Head     struct {
		Ref  string `json:"ref"`
		Repo *githubRepo
	} `json:"head"`
}

type githubRepo struct {
	FullName string `json:"full_name"`
}

// HearGitHub takes a delivery of a repo's webhook, and returns the spaces that it has marked as merged.
func (y *Yard) HearGitHub(repoID, signature string, body []byte) ([]string, error) {
	live := y.repoByID(repoID)
	if live == nil || !hmac.Equal([]byte(signature), []byte(sign(live.load().HookSecret, body))) {
		return nil, problem.Unauthenticated.New("Give the webhook the URL and the secret that the repo shows to an admin.", "X-Hub-Signature-256 is not this repo's signature of the body")
	}
	if form, found := strings.CutPrefix(string(body), "payload="); found { // GitHub's default content type
		payload, _ := url.QueryUnescape(form) // a broken one is no JSON either
		body = []byte(payload)
	}
	var event struct {
		Action      string      `json:"action"`
		PullRequest pullRequest `json:"pull_request"`
		Repository  *githubRepo `json:"repository"`
	}
	if err := json.Unmarshal(body, &event); err != nil {
		return nil, problem.Invalid.New("Send GitHub's own payload.", "the body is not an event: %v", err)
	}
	marked, pr := []string{}, event.PullRequest
	if event.Action != "closed" || !pr.Merged {
		return marked, nil
	}
	for _, r := range y.Spaces(live.load().Team, "") {
		// An event that is delivered again must not take a later space on the same branch.
		if !pr.MergedAt.IsZero() && pr.MergedAt.Before(r.CreatedAt.Truncate(time.Second)) {
			continue
		}
		for _, c := range r.Checkouts {
			if c.RepoID == repoID && y.branchNow(r, c) == pr.Head.Ref && c.pushesTo(cmp.Or(pr.Head.Repo, event.Repository), event.Repository) {
				if _, err := y.MarkMerged(r.Team, r.ID); err != nil && !problem.Is(err, problem.NotFound) {
					return nil, err
				}
				marked = append(marked, r.ID)
			}
		}
	}
	return marked, nil
}

func sign(secret string, body []byte) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(body)
	return fmt.Sprint("sha256=", hex.EncodeToString(mac.Sum(nil)))
}

// pushesTo reports whether the merged branch was this repo's, and not one of the same name in another repository or a fork.
func (c Checkout) pushesTo(head, base *githubRepo) bool {
	if head == nil || base == nil {
		return true // the secret alone says whose event it is
	}
	if c.Origin == "" {
		return head.FullName == base.FullName
	}
	origin, name := strings.TrimSuffix(strings.TrimSuffix(strings.ToLower(c.Origin), "/"), ".git"), strings.ToLower(head.FullName)
	return strings.HasSuffix(origin, "/"+name) || strings.HasSuffix(origin, ":"+name)
}

// branchNow reads which branch a checkout is on, without git. An agent may have put anything in the file's place.
func (y *Yard) branchNow(r *Record, c Checkout) string {
	root, err := os.OpenRoot(y.workDir(r))
	if err != nil {
		return c.Branch
	}
	defer root.Close()
	file, err := root.OpenFile(c.Name+"/.git/HEAD", os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return c.Branch
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() {
		return c.Branch
	}
	head, _ := io.ReadAll(io.LimitReader(file, 1<<10)) // what cannot be read names no branch
	if branch, attached := strings.CutPrefix(strings.TrimSpace(string(head)), "ref: refs/heads/"); attached {
		return branch
	}
	return c.Branch
}
