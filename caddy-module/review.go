package caddymodule

import (
	"errors"
	"fmt"
	"slices"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/caddyconfig/caddyfile"

	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/webhook"
)

// A Webhook is a program that is told of reviews and reports.
type Webhook struct {
	// URL gets a POST for each event.
	URL string `json:"url"`

	// Secret signs the events: 24 bytes or more, in base64. Use a placeholder,
	// since Caddy saves its running configuration.
	Secret string `json:"secret"`

	// Team is the one whose events it gets. Default: all teams
	Team string `json:"team,omitempty"`
}

func openWebhooks(configured []Webhook, replacer *caddy.Replacer) (hooks []*webhook.Hook, _ error) {
	for i, w := range configured {
		hook, err := webhook.NewHook(replacer.ReplaceKnown(w.URL, ""), replacer.ReplaceKnown(w.Secret, ""), w.Team)
		if err != nil {
			return nil, fmt.Errorf("webhook %d: %w", i+1, err)
		}
		hooks = append(hooks, hook)
	}
	return hooks, nil
}

// parseWebhook reads: webhook <url> <secret> [team]
func (a *App) parseWebhook(d *caddyfile.Dispenser) error {
	var w Webhook
	if !d.Args(&w.URL, &w.Secret) || d.Args(&w.Team) && d.NextArg() {
		return errors.New("it takes a URL, a secret, and perhaps a team")
	}
	a.Webhooks = append(a.Webhooks, w)
	return nil
}

// parseDevice reads: device <name> { … }
func (a *App) parseDevice(d *caddyfile.Dispenser) error {
	var device box.Device
	if err := value(&device.Name, verbatim)(d); err != nil {
		return err
	}
	if err := parseBlock(d, "device", []option{
		{`start "qemu-system-x86_64 -vnc localhost:1 phone.img"`, once, value(&device.Start, verbatim)},
		{`ready "adb shell getprop sys.boot_completed | grep 1"`, once, value(&device.Ready, verbatim)},
		{"vnc localhost:5901", once, value(&device.VNC, verbatim)},
	}); err != nil {
		return err
	}
	a.Devices = append(a.Devices, device)
	return checkDevices(a.Devices)
}

func checkDevices(devices []box.Device) error {
	for i, device := range devices {
		if slices.ContainsFunc(devices[:i], func(other box.Device) bool { return other.Name == device.Name }) {
			return fmt.Errorf("%s is given twice", device.Name)
		}
		if err := device.Check(); err != nil {
			return err
		}
	}
	return nil
}
