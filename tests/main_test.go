// Package tests runs the whole product, as built, with real boxes.
package tests

import (
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/boxgate/boxgate/tests/rig"
)

type JSON = rig.JSON

func TestMain(m *testing.M) { rig.Main(m) }

// start runs the test beside the others, with a gateway of its own.
func start(t *testing.T, options rig.Options) *rig.Gateway {
	t.Helper()
	t.Parallel()
	return rig.Start(t, options)
}

// asEachUser runs a test on a gateway of root, which freezes with cgroups, and
// on one of an ordinary user, which here has none and freezes with signals.
func asEachUser(t *testing.T, options rig.Options, test func(*testing.T, *rig.Gateway)) {
	t.Parallel()
	t.Run("root", func(t *testing.T) {
		rig.NeedRoot(t)
		test(t, start(t, options))
	})
	t.Run("user", func(t *testing.T) {
		options := options
		options.Unprivileged = true
		test(t, start(t, options))
	})
}

func withGuard() rig.Options { return rig.Options{Boxgate: "policy " + rig.Bin("policies/guard.wasm")} }

func itoa(n int) string { return strconv.Itoa(n) }

// atoi returns zero for what is no number.
func atoi(text string) int {
	n, _ := strconv.Atoi(strings.TrimSpace(text))
	return n
}

func writeFile(t *testing.T, path, content string) {
	t.Helper()
	rig.Check(t, os.WriteFile(path, []byte(content), 0o644))
}

// noise returns bytes that do not compress, the same each time.
func noise(size int) []byte {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content) // never fails
	return content
}

// rawExchange sends bytes to the gateway, and returns all that comes back before it closes the connection.
func rawExchange(t *testing.T, g *rig.Gateway, request string) string {
	t.Helper()
	conn, err := net.Dial("tcp", g.Addr)
	rig.Check(t, err)
	defer conn.Close()
	rig.Check(t, conn.SetDeadline(time.Now().Add(rig.Patience/2))) // under the server's own timeouts
	go io.WriteString(conn, request)                               //nolint:errcheck // the gateway need not read it all
	answers, err := io.ReadAll(conn)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("the connection stayed open after:\n%.500s", answers)
	}
	return string(answers)
}
