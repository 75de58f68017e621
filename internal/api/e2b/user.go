package e2b

import (
	"cmp"
	"maps"
	"path"
	"strconv"
	"strings"

	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/problem"
)

// In E2B commands start in their user's home. So the SDK's user is the box's only one, and its home is /work.

const (
	userName = "user"
	userID   = 1000
)

func checkUser(name string) error {
	if name == "" || name == userName {
		return nil
	}
	return problem.Invalid.New("Leave it out: a box has one user, who is not root.", "the user %.40q is not supported", name)
}

func nameOf(id uint32) string {
	if id == userID {
		return userName
	}
	return strconv.FormatUint(uint64(id), 10)
}

func withHome(env map[string]string) map[string]string {
	all := map[string]string{"HOME": box.WorkDir}
	maps.Copy(all, env)
	return all
}

func (c *call) root() box.Root { return box.Root(cmp.Or(c.Settings().Workspace, box.WorkDir)) }

// inward returns a path as the box knows it, however the SDK has spelled it.
func (c *call) inward(name string) string {
	root := c.root()
	if rest, ok := box.Under("~", name); ok {
		name = string(root) + rest
	}
	abs := root.Abs(name)
	if rest, ok := box.Under(box.E2BHome, root.Portable(abs)); ok {
		abs = string(root) + rest
	}
	if strings.HasSuffix(name, "/") && abs != "/" { // so that it is not taken for a file's
		abs += "/"
	}
	return abs
}

// outward returns a path in a reply, under the SDK's home unless the request spoke of /work.
func outward(abs, asked string) string {
	_, plain := box.Under(box.WorkDir, path.Clean(asked))
	if rest, ok := box.Under(box.WorkDir, abs); ok && !plain {
		return box.E2BHome + rest
	}
	return abs
}
