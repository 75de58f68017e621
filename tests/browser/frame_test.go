package browser

import (
	"context"
	"errors"
	"fmt"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/boxgate/boxgate/tests/rig"
)

// inFrame evaluates an expression in the page's frame, whose origin keeps the page's own scripts out.
func inFrame[T any](expression string) chromedp.Action[T] {
	return func(ctx context.Context, target *chromedp.Target) (result T, err error) {
		tree, err := chromedp.Call(ctx, page.GetFrameTree, cdp.Empty{})
		if err != nil {
			return result, err
		}
		frames := tree.FrameTree.ChildFrames
		if len(frames) == 0 {
			return result, errors.New("the page has no frame of its own site")
		}
		world, err := chromedp.Call(ctx, page.CreateIsolatedWorld, page.CreateIsolatedWorldParams{FrameID: frames[0].Frame.ID})
		if err != nil {
			return result, err
		}
		inWorld := func(p *runtime.EvaluateParams) { p.ContextID = world.ExecutionContextID }
		return chromedp.Evaluate[T](expression, inWorld)(ctx, target)
	}
}

func (tab *tab) awaitTextInFrame(text string) {
	tab.t.Helper()
	rig.Eventually(tab.t, "the frame shows "+text, func() bool {
		shown, _ := try(tab, inFrame[bool](showsText(text))) // it fails between two pages
		return shown
	})
}

func (tab *tab) clickInFrame(selector string) {
	tab.t.Helper()
	must(tab, inFrame[chromedp.Void](fmt.Sprintf("document.querySelector(%q).click()", selector)))
}
