package cli

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/boxgate/boxgate/internal/client"
)

var screenCommands = []command{
	{
		use: "shot <file>", short: `Save a picture of the box's screen, or of a page, as a file or to "-"`,
		example: `boxgate shot screen.png
boxgate shot phone.png --url http://localhost:5173 --width 390 --height 844`,
		flags: []flag{
			{"url", "url", "", "a page, as the box reaches it"},
			{"width", "width", 0, "the page's width in `pixels`"},
			{"height", "height", 0, "the page's height in `pixels`"},
		},
		run: saveShot,
	},
	{use: "input", short: "Click, type and scroll on the box's screen", children: []command{
		inputStep("click <x> <y>", "Click at a point", "640 360 --count 2", buttonFlag, countFlag),
		inputStep("move <x> <y>", "Move the pointer", "640 360"),
		inputStep("drag <x> <y> <toX> <toY>", "Drag from one point to another", "100 100 400 300", buttonFlag),
		inputStep("scroll <x> <y>", "Turn the wheel at a point", "640 360 --dy 5",
			flag{"dy", "dy", 0, "`notches` down, or up if negative"}, flag{"dx", "dx", 0, "`notches` to the right, or left if negative"}),
		inputStep("type <text>", "Type text", "'Buy milk'"),
		inputStep("key <key>", "Press a key, or several together", "ctrl+a", countFlag),
		{
			use: "steps [file]", short: "Do a JSON list of steps, given as such, in a file or on stdin",
			example: `boxgate input steps '[{"action": "type", "text": "ls"}, {"action": "key", "key": "Return"}]'`,
			route:   inputRoute,
			prepare: func(c *call) (err error) {
				c.fields["steps"], err = readJSON(take[string](c, "file"))
				return err
			},
		},
	}},
	{
		use: "scene [script]", short: "Run JavaScript, given or on stdin, in the page that a person has open in the review",
		example: "boxgate scene 'document.title'",
		route:   postInBox + "/scene", show: func(r reply) { printJSON(r["value"]) },
		prepare: func(c *call) (err error) {
			if c.fields["script"] == nil {
				c.fields["script"], err = readText("")
			}
			return err
		},
	},
	{use: "device", short: "Give a box one of the gateway's devices as its screen", children: []command{
		{use: "status", short: "Show the box's device, and those that it can have", example: "boxgate device status", route: getInBox + "/device", show: showDevice},
		{
			use: "attach <name>", short: "Start a device and wait until it is ready, or exit with 124", example: "boxgate device attach android",
			flags: []flag{{"waitSec", "timeout", 300, "how many `seconds` to wait"}},
			route: postInBox + "/device", show: showDevice,
			verdict: func(r reply) error {
				if r["ready"] == true {
					return nil
				}
				note("the device is not ready yet")
				return timedOut
			},
		},
		{use: "detach", short: "Stop the box's device", example: "boxgate device detach", route: deleteInBox + "/device"},
	}},
}

const inputRoute = postInBox + "/input"

var (
	buttonFlag = flag{"button", "button", "", "left, middle or right (default left)"}
	countFlag  = flag{"count", "count", 0, "how many times (default 1)"}
	showDevice = details("device", "ready", "profiles")
)

// inputStep returns a command that sends its fields as one step, whose action is its name.
func inputStep(use, short, example string, flags ...flag) command {
	action, _, _ := strings.Cut(use, " ")
	return command{
		use: use, short: short, example: "boxgate input " + action + " " + example, flags: flags, route: inputRoute,
		prepare: func(c *call) error {
			if !utf8.ValidString(c.text("text")) {
				return errors.New("the text is not UTF-8")
			}
			for _, name := range []string{"x", "y", "toX", "toY"} {
				if text, given := c.fields[name].(string); given {
					pixels, err := strconv.Atoi(text)
					if err != nil {
						return fmt.Errorf("%s is a whole number of pixels, not %q", name, text)
					}
					c.fields[name] = pixels
				}
			}
			c.fields["action"] = action
			c.fields = map[string]any{"steps": []any{c.fields}}
			return nil
		},
	}
}

func saveShot(c *call) error {
	path := take[string](c, "file")
	if path == "-" && isTerminal(os.Stdout) {
		return errors.New("a picture cannot go to a terminal; name a file")
	}
	shot, err := ask[reply](c, postInBox+"/shot")
	if err != nil {
		return err
	}
	picture, err := base64.StdEncoding.DecodeString(shot.text("base64"))
	if err != nil {
		return err
	}
	if shot["takeover"] == true {
		note("a person is operating the box")
	}
	if path == "-" {
		_, err = os.Stdout.Write(picture)
		return err
	}
	if err := client.SaveFile(path, bytes.NewReader(picture)); err != nil {
		return err
	}
	if delete(shot, "base64"); c.json() {
		printJSON(shot)
	} else {
		fmt.Printf("%s (%s×%s)\n", printable(path), shot.cell("width"), shot.cell("height"))
	}
	return nil
}
