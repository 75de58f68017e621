package cli

import (
	"strings"
	"testing"

	"github.com/boxgate/boxgate/tests/rig"
)

func TestSignInPrintsALinkAndOnATerminalItsCode(t *testing.T) {
	u := newUser(t)
	rig.Contains(t, u.g.Get(strings.TrimSpace(u.run(0, "signin"))).Want(200).Body, "Sign in as")

	shown := u.onTerminal("signin")
	shown.await("a phone cannot open it")
	shown.exits(0)
	rig.Contains(t, shown.output(), "    █▀▀▀▀▀█ ", "/signin?link=")
}
