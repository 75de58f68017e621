package browser

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/boxgate/boxgate/tests/rig"
)

// A tab is a page in Chromium. A step that fails ends the test.
type tab struct {
	t       *testing.T
	ctx     context.Context
	journal journal
}

func newTab(t *testing.T, g *rig.Gateway) *tab {
	t.Helper()
	tab := &tab{t: t}
	tab.ctx = launch(t, g, tab.journal.record)
	t.Cleanup(func() {
		if t.Failed() {
			text, _ := try(tab, chromedp.Evaluate[string]("document.body.innerText"))
			t.Logf("the tab shows:\n%s\nits journal:\n%s", text, &tab.journal)
		}
	})
	return tab
}

func try[T any](tab *tab, action chromedp.Action[T]) (T, error) {
	ctx, cancel := context.WithTimeout(tab.ctx, rig.Patience)
	defer cancel()
	return chromedp.Run(ctx, action)
}

func must[T any](tab *tab, action chromedp.Action[T]) T {
	tab.t.Helper()
	result, err := try(tab, action)
	rig.Check(tab.t, err)
	return result
}

// onNode finds its node again if Chromium has renumbered them, as it does when a page has been parsed. No input was sent then.
func onNode[T any](tab *tab, action chromedp.Action[T]) {
	tab.t.Helper()
	var err error
	rig.Eventually(tab.t, "the node stays", func() bool {
		_, err = try(tab, action)
		return err == nil || !strings.Contains(err.Error(), "node with given id")
	})
	rig.Check(tab.t, err)
}

// eval returns the value of an expression in the page.
func eval[T any](tab *tab, expression string) T {
	tab.t.Helper()
	return must(tab, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
}

func (tab *tab) open(url string) {
	tab.t.Helper()
	must(tab, chromedp.Navigate(url))
}

func (tab *tab) click(selector string) {
	tab.t.Helper()
	onNode(tab, chromedp.Click(chromedp.CSS(selector)))
}

func (tab *tab) typeInto(selector, text string) {
	tab.t.Helper()
	onNode(tab, chromedp.SendKeys(chromedp.CSS(selector), text))
}

// await waits until an expression is true, in this page or in one that replaces it.
func (tab *tab) await(condition string) {
	tab.t.Helper()
	rig.Eventually(tab.t, condition, func() bool {
		holds, _ := try(tab, chromedp.Evaluate[bool](condition)) // it fails between two pages
		return holds
	})
}

// awaitText waits until a page has loaded that shows the text.
func (tab *tab) awaitText(text string) {
	tab.t.Helper()
	tab.await(showsText(text))
}

func showsText(text string) string {
	return fmt.Sprintf(`document.readyState === "complete" && document.body.innerText.includes(%q)`, text)
}

// awaitJournal waits until the journal has the text.
func (tab *tab) awaitJournal(text string) {
	tab.t.Helper()
	rig.Eventually(tab.t, "the journal has "+text, func() bool { return strings.Contains(tab.journal.String(), text) })
}

// withoutPageLoad fails the test if the page is replaced during the steps.
func (tab *tab) withoutPageLoad(steps func()) {
	tab.t.Helper()
	before := eval[float64](tab, "performance.timeOrigin")
	steps()
	rig.Equal(tab.t, "when the page was loaded", eval[float64](tab, "performance.timeOrigin"), before)
}

// wantNothingBlocked fails the test if a page's security policy has refused any part of it, or a script has thrown.
func (tab *tab) wantNothingBlocked() {
	tab.t.Helper()
	rig.Lacks(tab.t, tab.journal.String(), "Content Security Policy", "security error", "exception:")
}
