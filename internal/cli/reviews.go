package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/boxgate/boxgate/internal/client"
)

var (
	personTimeoutFlag = flag{"timeout", "timeout", 86400, "exit with 124 after this many `seconds`; the person can still answer"}
	noWaitFlag        = flag{"noWait", "no-wait", false, "print the link, and do not wait"}
)

var reviewCommands = command{use: "review", short: "Hand a build to a person, and wait for their answer", children: []command{
	{
		use: "open <what>", short: "Open a review, print its link, and wait for the answer",
		long: "The card shows the first two lines, so begin with what the person is to try. It replaces the box's last card.",
		example: `boxgate review open --port 5173 'Add a to-do, and reload: it is still there'
boxgate review open --screen --no-wait 'Turn on dark mode in Settings'`,
		flags: []flag{
			{"port", "port", 0, "open the page on this `port` in the person's browser"},
			{"screen", "screen", false, "open the box's screen"},
			personTimeoutFlag, noWaitFlag, saveFlag,
		},
		prepare: func(c *call) error {
			switch screen, port := take[bool](c, "screen"), c.fields["port"] != nil; {
			case screen == port:
				return errors.New("give either --port, for a page, or --screen")
			case screen:
				c.fields["open"] = "box"
			default:
				c.fields["open"] = "web"
			}
			return nil
		},
		run: reviewing.begin,
	},
	{
		use: "wait <reviewId>", short: "Wait for a review's answer, or print it again", example: `boxgate review wait "$REVIEW" --save feedback`,
		flags: []flag{personTimeoutFlag, saveFlag}, run: reviewing.resume,
	},
	{
		use: "list", short: "List a box's latest reviews and takeover requests", example: "boxgate review list",
		route: getInBox + "/reviews", show: table("reviews", "id", "createdAt", "open", "outcome", "reportId", "state", "what"),
	},
	{use: "done", short: "End the waiting review, as a person with nothing to report", example: "boxgate review done", route: postInBox + "/review/done"},
}}

var takeoverRequestCommands = []command{
	{
		use: "ask <what>", short: "Ask a person to take the box over for a step, and wait until they hand it back",
		example: "boxgate boxes ask 'Sign in to the bank, in the open window'",
		flags:   []flag{personTimeoutFlag, noWaitFlag}, run: asking.begin,
	},
	{
		use: "await <requestId>", short: `Wait for the hand-back that "boxes ask" has asked for`, example: `boxgate boxes await "$REQUEST"`,
		flags: []flag{personTimeoutFlag}, run: asking.resume,
	},
}

// A handOff is a request to a person, by the names that its route and its replies have.
type handOff struct{ path, id, link, resumeWith string }

var (
	reviewing = handOff{client.InBox + "/review", "reviewId", "shareUrl", "review wait"}
	asking    = handOff{client.InBox + "/takeover/request", "requestId", "url", "boxes await"}
)

func (h handOff) begin(c *call) error {
	noWait, own := take[bool](c, "noWait"), map[string]any{"timeout": take[int](c, "timeout"), "save": take[string](c, "save")}
	c.fields["waitSec"] = 0
	opened, err := ask[reply](c, "POST "+h.path)
	if err != nil {
		return err
	}
	if c.json() {
		printJSON(opened)
	} else {
		value(h.link)(opened)
	}
	note("its id is %s. %s", opened.text(h.id), opened.text("hint"))
	if noWait {
		return nil
	}
	c.fields, own[h.id] = own, opened.text(h.id)
	return h.resume(c)
}

func (h handOff) resume(c *call) error {
	const year = 365 * 86400 // longer would overflow
	deadline, dir := time.Now().Add(time.Duration(min(take[int](c, "timeout"), year))*time.Second), take[string](c, "save")
	ctx, release := withInterrupt(c.ctx)
	defer release()
	c.ctx = ctx
	raw, err := c.gateway.AwaitPerson(ctx, h.path, c.fields, deadline)
	if ctx.Err() != nil {
		h.noteWaiting(c.text(h.id))
		return interrupted
	} else if err != nil {
		return err
	}
	var round reply
	if err := json.Unmarshal(raw, &round); err != nil {
		return err
	}
	if err := c.showReport(round, dir); err != nil {
		return err
	}
	switch outcome := round.text("outcome"); outcome {
	case "timed_out", "wait_cancelled":
		h.noteWaiting(c.text(h.id))
		return timedOut
	case "superseded", "cancelled":
		return fmt.Errorf("it was %s, with no answer", outcome)
	}
	return nil
}

func (h handOff) noteWaiting(id string) {
	note("no answer yet; wait for it with: boxgate %s %s", h.resumeWith, id)
}
