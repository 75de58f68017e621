package screen

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"image"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/problem"
	"github.com/boxgate/boxgate/internal/screen/rfb"
)

const (
	maxTyped = 5000 // characters in one call
	// Programs miss events that come faster than any hand makes them.
	keyPause     = 2 * time.Millisecond
	pointerPause = 15 * time.Millisecond
	dragSteps    = 10
	inputLimit   = 5 * time.Minute
)

// A Step is one thing that a hand does on the screen.
type Step struct {
	Action string `json:"action" enum:"click,move,drag,scroll,type,key"`
	X      *int   `json:"x,omitempty" minimum:"0" doc:"For click, move, drag and scroll: pixels from the left, as in a shot"`
	Y      *int   `json:"y,omitempty" minimum:"0" doc:"From the top"`
	ToX    *int   `json:"toX,omitempty" minimum:"0" doc:"Where a drag ends"`
	ToY    *int   `json:"toY,omitempty" minimum:"0"`
	Button string `json:"button,omitempty" enum:"left,middle,right" doc:"Default: left"`
	Count  int    `json:"count,omitempty" minimum:"0" maximum:"100" doc:"How often to click, or to press the key"`
	DX     int    `json:"dx,omitempty" minimum:"-100" maximum:"100" doc:"Notches to scroll to the right"`
	DY     int    `json:"dy,omitempty" minimum:"-100" maximum:"100" doc:"Notches to scroll down; negative for up"`
	Text   string `json:"text,omitempty" doc:"What to type, into the window under the pointer. A line end is Enter"`
	Key    string `json:"key,omitempty" maxLength:"100" doc:"Such as Enter, Escape, PageDown or ctrl+a"`
}

// A motion is the pointer at a place, or else a chord.
type motion struct {
	at   image.Point
	held rfb.Buttons
	keys chord
}

// Motions are steps that have been checked.
type Motions []motion

// Plan checks all of the steps, without touching any box.
func Plan(steps []Step) (all Motions, _ error) {
	typed := 0
	for i, step := range steps {
		if typed += utf8.RuneCountInString(step.Text); typed > maxTyped {
			return nil, problem.Invalid.New("Type it in parts, or write a file.", "steps: they type over %d characters", maxTyped)
		}
		motions, err := step.motions()
		if err != nil {
			return nil, problem.Invalid.New("Nothing was done. Mend the step.", "steps[%d]: %v", i, err)
		}
		all = append(all, motions...)
	}
	return all, nil
}

func (s Step) motions() (motions Motions, _ error) {
	switch s.Action {
	case "type":
		if s.Text == "" {
			return nil, errors.New("type needs text")
		}
		for _, r := range strings.ReplaceAll(s.Text, "\r\n", "\n") {
			keys, err := chordOf(r)
			if err != nil {
				return nil, err
			}
			motions = append(motions, motion{keys: keys})
		}
		return motions, nil
	case "key":
		keys, err := parseChord(s.Key)
		return slices.Repeat(Motions{{keys: keys}}, max(s.Count, 1)), err
	}
	if s.X == nil || s.Y == nil {
		return nil, fmt.Errorf("%s needs x and y", s.Action)
	}
	return s.pointerMotions(image.Pt(*s.X, *s.Y))
}

func (s Step) pointerMotions(at image.Point) (Motions, error) {
	button := cmp.Or(map[string]rfb.Buttons{"middle": rfb.Middle, "right": rfb.Right}[s.Button], rfb.Left)
	clicks := func(button rfb.Buttons, count int) Motions {
		return slices.Repeat(Motions{{at: at, held: button}, {at: at}}, max(count, 0))
	}
	motions := Motions{{at: at}}
	switch s.Action {
	case "click":
		return append(motions, clicks(button, max(s.Count, 1))...), nil
	case "scroll":
		if s.DX == 0 && s.DY == 0 {
			return nil, errors.New("scroll needs dx or dy")
		}
		return slices.Concat(motions, clicks(rfb.WheelDown, s.DY), clicks(rfb.WheelUp, -s.DY), clicks(rfb.WheelRight, s.DX), clicks(rfb.WheelLeft, -s.DX)), nil
	case "drag":
		if s.ToX == nil || s.ToY == nil {
			return nil, errors.New("drag needs toX and toY")
		}
		to := image.Pt(*s.ToX, *s.ToY)
		for i := range dragSteps + 1 {
			motions = append(motions, motion{at: at.Add(to.Sub(at).Mul(i).Div(dragSteps)), held: button})
		}
		return append(motions, motion{at: to}), nil
	}
	return motions, nil
}

// Perform makes the motions on the box's screen. It stops if a person takes over.
func (motions Motions) Perform(ctx context.Context, b *box.Box) error {
	return work(ctx, b, inputLimit, func(client *rfb.Client) error {
		for _, m := range slices.Backward(motions) {
			if size := client.Bounds.Size(); !m.at.In(client.Bounds) {
				return problem.Invalid.New("Nothing was done. Take a shot to see the screen.", "steps: %d,%d is outside the screen, which is %d by %d", m.at.X, m.at.Y, size.X, size.Y)
			}
		}
		var held rfb.Buttons
		keyboard := keymap{box: b}
		defer keyboard.close()
		for _, m := range motions {
			if err := b.CheckNotTakenOver(); err != nil && held == 0 { // no button is left down
				return err
			}
			for _, keysym := range m.keys {
				if err := keyboard.prepare(ctx, keysym); err != nil {
					return err
				}
			}
			if err := m.perform(client); err != nil {
				return err
			}
			held = m.held
		}
		return client.Settle()
	})
}

func (m motion) perform(client *rfb.Client) (err error) {
	if m.keys == nil {
		defer time.Sleep(pointerPause)
		return client.Point(m.at, m.held)
	}
	defer time.Sleep(keyPause)
	for _, key := range m.keys {
		err = errors.Join(err, client.Key(key, true))
	}
	for _, key := range slices.Backward(m.keys) {
		err = errors.Join(err, client.Key(key, false))
	}
	return err
}
