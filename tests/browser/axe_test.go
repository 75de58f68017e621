package browser

import (
	"context"
	"os"
	"path/filepath"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/boxgate/boxgate/tests/rig"
)

// wantAccessible fails the test for each fault that axe-core finds in the page, in dark and in light.
// A framed product is not the gateway's to answer for.
func (tab *tab) wantAccessible() {
	tab.t.Helper()
	if !eval[bool](tab, `"axe" in window`) {
		axe, err := os.ReadFile(filepath.Join(rig.NodeModules(tab.t), "axe-core", "axe.min.js"))
		rig.Check(tab.t, err)
		must(tab, chromedp.Evaluate[chromedp.Void](string(axe)))
	}
	for _, scheme := range []string{"dark", "light"} {
		must(tab, colorScheme(scheme))
		rig.Equal(tab.t, "axe-core's findings in "+scheme, eval[[]string](tab, axeFindings), []string{})
	}
}

// Preloading would fetch the stylesheets in a way that the page's security policy may refuse.
const axeFindings = `axe.run({iframes: false, preload: false, resultTypes: ["violations"]}).then(({violations}) =>
	violations.flatMap(({id, nodes}) => nodes.map((node) => id + ": " + node.html + ": " + node.failureSummary)))`

func colorScheme(scheme string) chromedp.Action[chromedp.Void] {
	return chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
		_, err := chromedp.Call(ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
		return err
	})
}
