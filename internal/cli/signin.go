package cli

import (
	"fmt"
	"image"
	"image/color"
	"os"
	"strings"

	"github.com/boombuler/barcode/qr"
)

var signInCommand = command{
	use: "signin", short: "Print a link that signs one browser in to the app",
	long:    "The browser may do what your token may. A terminal also gets the link as a QR code, for a phone.",
	example: "boxgate signin\nboxgate --token \"$(boxgate tokens create phone --role human)\" signin",
	route:   "POST /v1/signin-links",
	show: func(r reply) {
		if code, err := qr.Encode(r.text("url"), qr.L, qr.Auto); err == nil && isTerminal(os.Stdout) {
			fmt.Print(inBlocks(code))
		}
		value("url")(r)
		if isTerminal(os.Stdout) {
			note("it works once, until %s", r.cell("expiresAt"))
			if r["loopback"] == true {
				note("it is on loopback, so a phone cannot open it; that needs another api_url in the Caddyfile")
			}
		}
	},
}

// inBlocks draws a QR code with two rows to a line, in black on white whatever the terminal's colours.
func inBlocks(code image.Image) string {
	const blackOnWhite, plain, margin = "\x1b[38;5;16;48;5;231m", "\x1b[0m", 4
	dark := func(x, y int) int {
		if image.Pt(x, y).In(code.Bounds()) && color.GrayModel.Convert(code.At(x, y)) == (color.Gray{}) {
			return 1
		}
		return 0
	}
	var out strings.Builder
	area := code.Bounds().Inset(-margin)
	for y := area.Min.Y; y < area.Max.Y; y += 2 {
		out.WriteString(blackOnWhite)
		for x := area.Min.X; x < area.Max.X; x++ {
			out.WriteString([]string{" ", "▀", "▄", "█"}[dark(x, y)+2*dark(x, y+1)])
		}
		out.WriteString(plain + "\n")
	}
	return out.String()
}
