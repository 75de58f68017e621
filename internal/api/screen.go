package api

import (
	"cmp"
	"context"
	"fmt"
	"image"
	"net/http"
	"net/url"
	"time"

	"github.com/boxgate/boxgate/internal/auth"
	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/problem"
	"github.com/boxgate/boxgate/internal/screen"
)

const (
	shotLimit = time.Minute
	// A card is not held up long for its picture.
	cardShotLimit = 16 * time.Second
	cardPortLimit = 3 * time.Second
)

var usualWindow = image.Pt(1280, 800)

// A ShotRequest says what to take a picture of.
type ShotRequest struct {
	URL    string `json:"url,omitempty" maxLength:"8192" doc:"A page as the box sees it, such as http://localhost:5173/cart, in a new browser. Default: the screen"`
	Width  int    `json:"width,omitempty" minimum:"200" maximum:"4000" doc:"Of that browser's window. Default: 1280"`
	Height int    `json:"height,omitempty" minimum:"200" maximum:"4000" doc:"Default: 800"`

	command box.Command
}

// A Shot is a picture.
type Shot struct {
	Mime     string `json:"mime"`
	PNG      []byte `json:"base64,omitempty"`
	Width    int    `json:"width"`
	Height   int    `json:"height"`
	Takeover bool   `json:"takeover" doc:"A person is operating the box"`
}

type shotInput struct {
	BoxRef
	Body *ShotRequest
}

var takeShot = operation[shotInput, Shot]{
	name: "shot", summary: "Take a picture of the box's screen, or of a page",
	method: http.MethodPost, path: "/v1/boxes/{id}/shot",
	roles: everyone,
	check: func(in *shotInput) error {
		in.Body = cmp.Or(in.Body, &ShotRequest{})
		switch u, err := url.Parse(in.Body.URL); {
		case in.Body.URL == "" && (in.Body.Width != 0 || in.Body.Height != 0):
			return problem.Invalid.New("The screen is shot as large as it is.", "width and height go with url")
		case in.Body.URL != "" && (err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == ""):
			return problem.Invalid.New("Write it as http://localhost:5173/.", "url: it is not an http or https address")
		}
		return nil
	},
	judge: func(ctx context.Context, c call, in *shotInput) (err error) {
		if req := in.Body; req.URL != "" {
			if err := c.who.Require(auth.Agent); err != nil { // it runs a program
				return err
			}
			req.command = screen.PageCommand(c.box, req.URL, image.Pt(cmp.Or(req.Width, usualWindow.X), cmp.Or(req.Height, usualWindow.Y)), shotLimit)
			req.command.Clearance, err = c.docket().command(ctx, req.command.Cmd, req.command.Cwd)
		}
		return err
	},
	run: func(ctx context.Context, c call, in *shotInput) (_ Shot, err error) {
		var p screen.Picture
		if in.Body.URL == "" {
			p, err = screen.Photograph(ctx, c.box)
		} else {
			p, err = screen.PhotographPage(ctx, c.box, in.Body.command)
		}
		return Shot{"image/png", p.PNG, p.Size.X, p.Size.Y, c.box.CheckNotTakenOver() != nil}, err
	},
}

// pictureOfPort returns nil if no picture of the page can be taken.
func (c call) pictureOfPort(ctx context.Context, port int) []byte {
	var patience time.Duration
	if c.box.Starting(port) {
		patience = cardPortLimit
	}
	if listening, _ := c.box.AwaitPort(ctx, port, patience); !listening {
		return nil
	}
	var picture screen.Picture
	var err error
	command, docket := screen.PageCommand(c.box, fmt.Sprintf("http://localhost:%d/", port), usualWindow, cardShotLimit), c.docket()
	docket.who.Unattended = true
	if command.Clearance, err = docket.command(ctx, command.Cmd, command.Cwd); err == nil {
		picture, err = screen.PhotographPage(ctx, c.box, command)
	}
	if err != nil {
		c.Log.Info("a card goes out without a picture", "box", c.box.ID(), "cause", err)
	}
	return picture.PNG
}

// usableScreen returns a picture of the screen if a person could use it. That of a device may be nil.
func (c call) usableScreen(ctx context.Context) ([]byte, error) {
	nothing := func(why string, args ...any) error {
		return problem.NothingOnScreen.New(`Start the app on DISPLAY=:99 or on a device, and test it there. For a page in a browser, use "open": "web" with its port.`,
			"nothing is on this box's screen for a person to use: "+why, args...)
	}
	device := c.box.DeviceName()
	if ready, err := c.box.AwaitDevice(ctx, 0); err != nil {
		return nil, err
	} else if device != "" && !ready {
		return nil, nothing("its device %s is not ready", device)
	}
	switch picture, err := screen.Photograph(ctx, c.box); {
	case device != "":
		return picture.PNG, nil
	case problem.Is(err, problem.NotInstalled):
		return nil, nothing("%v", err)
	case picture.Blank:
		return nil, nothing("it shows no window, and has no device")
	default:
		return picture.PNG, err
	}
}

// An InputRequest is things to do on the screen, in order.
type InputRequest struct {
	Steps []screen.Step `json:"steps" minItems:"1" maxItems:"100" nullable:"false"`

	motions screen.Motions
}

var workScreen = operation[withBody[InputRequest], OK]{
	name: "input", summary: "Click, type and scroll on the box's screen",
	method: http.MethodPost, path: "/v1/boxes/{id}/input",
	roles: agents, changes: always[withBody[InputRequest]],
	check: func(in *withBody[InputRequest]) (err error) {
		in.Body.motions, err = screen.Plan(in.Body.Steps)
		return err
	},
	run: func(ctx context.Context, c call, in *withBody[InputRequest]) (OK, error) {
		return OK{true}, in.Body.motions.Perform(ctx, c.box)
	},
}

// ServeScreen shows who a box's screen over a WebSocket. Their input counts only while they hold the box.
func (g *Gateway) ServeScreen(w http.ResponseWriter, r *http.Request, who auth.Identity, boxID string) error {
	b, err := g.Fleet.Find(who.Team, boxID)
	if err != nil {
		return err
	}
	screen.Serve(w, r, b, screen.Viewer{
		Present: func() error { return g.Tokens.CheckNotRevoked(who) },
		Operates: func(byHand bool) bool {
			return b.HeldBy(who.ID) && g.Tokens.CheckNotRevoked(who) == nil && (!byHand || b.SignOfLife(who.ID) == nil)
		},
	})
	return nil
}
