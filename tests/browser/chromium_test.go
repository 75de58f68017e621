package browser

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"encoding/base64"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/boxgate/boxgate/tests/rig"
)

// launch starts a Chromium that can reach the gateway and nothing else, and
// returns the context of its first tab. It ends with the test.
func launch(t *testing.T, g *rig.Gateway, listener func(event any)) context.Context {
	t.Helper()
	litter := rig.TempDir(t) // t.TempDir's path is too long for Chromium's socket
	options := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]),
		chromedp.ExecPath(rig.Need(t, "chromium")),
		chromedp.Env("HOME="+litter, "TMPDIR="+litter),
		chromedp.DisableGPU,
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // it does not start as root otherwise
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-background-networking", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP *.example.test "+g.IP()+", MAP * ~NOTFOUND, EXCLUDE "+g.IP()),
		chromedp.Flag("use-fake-device-for-media-stream", true), // a beep for a microphone, a pattern for a screen
		chromedp.Flag("use-fake-ui-for-media-stream", true),
	)
	if g.TLS {
		options = append(options, chromedp.Flag("ignore-certificate-errors-spki-list", publicKeyHash(t, g)))
	}
	browser, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	ctx, closeTab := chromedp.NewContext(browser, chromedp.WithListener(listener))
	t.Cleanup(closeTab)
	// The browser lives as long as the context of the first call, so that one has no deadline.
	rig.Check(t, chromedp.Do(ctx))
	return ctx
}

func publicKeyHash(t *testing.T, g *rig.Gateway) string {
	t.Helper()
	pair, err := tls.LoadX509KeyPair(filepath.Join(g.Dir, "cert.pem"), filepath.Join(g.Dir, "key.pem"))
	rig.Check(t, err)
	sum := sha256.Sum256(pair.Leaf.RawSubjectPublicKeyInfo)
	return base64.StdEncoding.EncodeToString(sum[:])
}
