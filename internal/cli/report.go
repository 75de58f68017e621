package cli

import (
	"fmt"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/dustin/go-humanize"
)

var saveFlag = flag{"save", "save", "", "save the attachments under this `directory`"}

var reportCommand = command{
	use: "report <reportId>", short: "Print a person's report, with fresh links to its attachments",
	example: `boxgate report "$REPORT" --save feedback`,
	flags:   []flag{saveFlag, {"peek", "peek", false, "do not have it count as fetched"}},
	run: func(c *call) error {
		dir := take[string](c, "save")
		report, err := ask[reply](c, "GET /v1/reports/{reportId}")
		if err != nil {
			return err
		}
		return c.showReport(report, dir)
	},
}

// attachmentKinds are the lists of a message, with what one of each is called.
var attachmentKinds = [][2]string{{"files", "file"}, {"annotations", "drawing"}, {"recordings", "recording"}}

// showReport prints a report, or the end of a wait, and saves the attachments under dir unless that is empty.
func (c *call) showReport(report reply, dir string) error {
	if c.json() {
		printJSON(report)
	} else {
		details("outcome", "reportId", "reviewId", "state", "by", "lateReports.reportId")(report)
		printParagraph(report.text("message"))
		for _, message := range report.rows("fromHuman") {
			printMessage(message)
		}
	}
	if dir == "" {
		return nil
	}
	return c.saveAttachments(report, dir)
}

// printParagraph indents a person's text, so that none of it passes for the CLI's own.
func printParagraph(text string) {
	for line := range strings.Lines(text) {
		fmt.Println("  " + printableLines(strings.TrimRight(line, "\r\n")))
	}
}

func printMessage(message reply) {
	fmt.Printf("\nFrom %s, %s\n", message.cell("via"), message.cell("sentAt"))
	printParagraph(message.text("text"))
	for _, kind := range attachmentKinds {
		for _, attachment := range message.rows(kind[0]) {
			size, _ := attachment["bytes"].(float64)
			about := humanize.IBytes(uint64(size))
			if seconds, timed := attachment["durationSec"].(float64); timed {
				about += ", " + clock(seconds)
			}
			fmt.Printf("%s %s (%s) %s\n", kind[1], attachment.cell("name"), about, attachment.cell("url"))
		}
	}
	for _, line := range message.rows("transcript") {
		at, _ := line["atSec"].(float64)
		fmt.Printf("at %s  %s\n", clock(at), line.cell("text"))
	}
}

func clock(seconds float64) string { return fmt.Sprintf("%d:%02d", int(seconds)/60, int(seconds)%60) }

func (c *call) saveAttachments(report reply, dir string) error {
	count := 0
	for _, message := range report.rows("fromHuman") {
		for _, kind := range attachmentKinds {
			for _, attachment := range message.rows(kind[0]) {
				count++
				path := filepath.Join(dir, safeName(report.text("reportId")), fmt.Sprint(count, "-", safeName(attachment.text("name"))))
				if err := c.gateway.SaveLink(c.ctx, attachment.text("url"), path); err != nil {
					return fmt.Errorf("saving %s: %w", path, err)
				}
				note("saved %s", path)
			}
		}
	}
	return nil
}

// safeName makes a name that someone else has chosen one harmless part of a path. It keeps the end, with the extension.
func safeName(name string) string {
	const longest = 60 // characters of up to 4 bytes, of the 255 that a name may have
	kept := []rune(strings.TrimLeft(strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.L, unicode.M, unicode.N) || r == '.' || r == '-' {
			return r
		}
		return '_'
	}, name), "."))
	return string(kept[max(0, len(kept)-longest):])
}
