package cli

import (
	"image/png"
	"regexp"
	"strings"
	"testing"

	"github.com/boxgate/boxgate/tests/rig"
)

func (u *user) wantPicture(picture string, width, height int) {
	u.t.Helper()
	size, err := png.DecodeConfig(strings.NewReader(picture))
	rig.Check(u.t, err)
	rig.Equal(u.t, "the picture's size", []int{size.Width, size.Height}, []int{width, height})
}

func TestADeviceIsWorkedAndShot(t *testing.T) {
	rig.Need(t, "Xtigervnc")
	rig.Need(t, "xterm")
	// The terminal writes what is typed and clicked to a file.
	const start = `Xtigervnc :1 -geometry 400x700 -SecurityTypes None -rfbport 5901 & until DISPLAY=:1 xterm -geometry 80x24+0+0 -e ` +
		`bash -c 'printf "\e[?1000h\e[?1006h"; stty raw -echo; exec cat >/work/typed'; do sleep 0.1; done`
	u := newUser(t, "device phone {\nstart `"+start+"`\nready `test -e /work/typed`\nvnc localhost:5901\n}")
	rig.Contains(t, u.run(0, "device", "status"), "ready     false", "profiles  phone")
	rig.Contains(t, u.run(0, "device", "attach", "phone"), "device    phone", "ready     true")
	for _, step := range [][]string{
		{"move", "20", "20"}, {"type", "héllo"}, {"key", "x", "--count", "2"}, {"steps", `[{"action": "type", "text": "!"}]`},
		{"click", "5", "5", "--button", "right"}, {"scroll", "5", "5", "--dy", "-1"}, {"drag", "5", "5", "60", "60"},
	} {
		u.run(0, append([]string{"input"}, step...)...)
	}
	rig.Eventually(t, "all has reached the terminal", func() bool {
		return regexp.MustCompile(`lloxx!.\[<2;1;1M.*\[<64;1;1M.*\[<0;1;1M.*m$`).MatchString(u.box.Download("typed").Body)
	})
	rig.Equal(t, "shot", u.run(0, "shot", "new/screen.png"), "new/screen.png (400×700)\n")
	u.wantPicture(u.read("new/screen.png"), 400, 700)
	u.wantPicture(u.run(0, "shot", "-"), 400, 700)
	rig.Contains(t, u.run(0, "review", "open", "--screen", "--no-wait", "Try it"), "http://review.")
	u.run(0, "device", "detach")
	rig.Lacks(t, u.run(0, "device", "status"), "device ")
}

func TestAPageIsShot(t *testing.T) {
	rig.Need(t, "chromium")
	u := newUser(t)
	u.box.Declare(rig.App("app", 5173))
	u.run(0, "preview", "wait", "5173")
	u.run(0, "shot", "page.png", "--url", "http://localhost:5173", "--width", "390", "--height", "844")
	u.wantPicture(u.read("page.png"), 390, 844)
}
