// Package caddymodule is boxgate as a Caddy app, with its two HTTP handlers,
// their Caddyfile syntax, and its subcommands.
package caddymodule

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/modules/caddyevents"

	"github.com/boxgate/boxgate/internal/api"
	"github.com/boxgate/boxgate/internal/auth"
	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/edge"
	"github.com/boxgate/boxgate/internal/gateway"
	"github.com/boxgate/boxgate/internal/gitarchive"
	"github.com/boxgate/boxgate/internal/policyset"
	"github.com/boxgate/boxgate/internal/runtime/local"
)

const appName = "boxgate"

func init() { caddy.RegisterModule(new(App)) }

// App runs boxes. The boxgate_api and boxgate_boxes handlers serve them.
type App struct {
	// DataDir holds the store, the boxes' files and their archives. Only one
	// gateway can use it at a time. Default: boxgate, in Caddy's data directory.
	DataDir string `json:"data_dir,omitempty"`

	// APIURL is where clients reach boxgate_api. Default: http://localhost:8080
	APIURL string `json:"api_url,omitempty"`

	// BoxURL is where browsers reach boxgate_boxes, with * for the label that
	// names a service. Default: http://*.box.localhost:8080
	BoxURL string `json:"box_url,omitempty"`

	// AdminToken is the operator's token. Use a placeholder such as
	// {env.BOXGATE_ADMIN_TOKEN}, since Caddy saves its running configuration.
	// If it is empty, one is made once, in admin.token in the data directory.
	AdminToken string `json:"admin_token,omitempty"`

	// Runtime is how boxes are run. Default: the local runtime.
	Runtime *Runtime `json:"runtime,omitempty"`

	// IdleFreeze is how long an unused box stays awake. Default: 10m
	IdleFreeze caddy.Duration `json:"idle_freeze,omitempty"`

	// BusyHold is how long after a box's last use a background job that is
	// using the processor may keep it awake. Default: 1h
	BusyHold caddy.Duration `json:"busy_hold,omitempty"`

	// ExpireAfter is how long after its last use a box stops. Default: 24h
	ExpireAfter caddy.Duration `json:"expire_after,omitempty"`

	// KeepArchive is how long a stopped box can be restored. Default: 7d
	KeepArchive caddy.Duration `json:"keep_archive,omitempty"`

	// TransferCap is the most bytes of file content in one transfer. Default: 6 MiB
	TransferCap int64 `json:"transfer_cap,omitempty"`

	// ChunkedTransfers is the largest file that clients may move in parts under the cap. Default: none
	ChunkedTransfers int64 `json:"chunked_transfers,omitempty"`

	// GitArchive is the remote that git-push pushes to, as the gateway's own git
	// reaches it. Give a password by a placeholder. Default: there is no git-push
	GitArchive string `json:"git_archive,omitempty"`

	// E2BPorts are open to the web in every sandbox that the E2B SDK creates.
	// Default: only those that its creator names
	E2BPorts []int `json:"e2b_ports,omitempty"`

	policyset.Config

	// EgressProxy is the proxy through which the gateway reaches the network for
	// boxes, or off. Default: that of HTTPS_PROXY, HTTP_PROXY and NO_PROXY.
	EgressProxy string `json:"egress_proxy,omitempty"`

	// EgressResolver is the DNS server for the names that boxes connect to. Default: the host's
	EgressResolver string `json:"egress_resolver,omitempty"`

	// KeepAudit is how long a new entry of the audit log is kept. Default: 30d
	KeepAudit caddy.Duration `json:"keep_audit,omitempty"`

	// Monitors are requests to box URLs that neither wake a box nor keep it awake.
	Monitors edge.Monitors `json:"monitors,omitzero"`

	// Spaces is how repos are registered, and how their scripts run.
	Spaces Spaces `json:"spaces,omitzero"`

	// Devices are what agents can attach to a box in place of its desktop.
	Devices []box.Device `json:"devices,omitempty"`

	// Webhooks are told when a card is made or ends, and when a report comes or is read.
	Webhooks []Webhook `json:"webhooks,omitempty"`

	ctx        caddy.Context
	log        *slog.Logger
	apiHost    string
	dataDir    string
	runtime    *local.Runtime
	settings   gateway.Settings
	moduleKeys []string      // in modules, from Provision to Cleanup
	shared     *shared       // from Start to Cleanup
	started    chan struct{} // closed once Start has succeeded
}

// CaddyModule implements [caddy.Module].
func (*App) CaddyModule() caddy.ModuleInfo {
	return caddy.ModuleInfo{ID: appName, New: func() caddy.Module { return new(App) }}
}

// Provision checks the configuration and loads the policies. It leaves the data
// directory alone, so that "caddy validate" works beside a running gateway.
func (a *App) Provision(ctx caddy.Context) (err error) {
	a.ctx, a.log, a.started = ctx, ctx.Slogger(), make(chan struct{})
	currentLog.CompareAndSwap(nil, a.log)
	replacer := caddy.NewReplacer()
	expand := func(value, fallback string) string { return cmp.Or(replacer.ReplaceKnown(value, ""), fallback) }

	if a.dataDir, err = parseDataDir(expand(a.DataDir, filepath.Join(caddy.AppDataDir(), appName))); err != nil {
		return err
	}
	if a.runtime, err = a.Runtime.provision(a.dataDir); err != nil {
		return err
	}
	a.APIURL = strings.TrimSuffix(expand(a.APIURL, "http://localhost:8080"), "/")
	domain, err := a.parseURLs(expand(a.BoxURL, "http://*.box.localhost:8080"))
	if err != nil {
		return err
	}
	for _, duration := range []caddy.Duration{a.IdleFreeze, a.BusyHold, a.ExpireAfter, a.KeepArchive, a.KeepAudit, a.Spaces.SetupTimeout, a.Spaces.ArchiveTimeout, a.Spaces.CleanAfter} {
		if duration != 0 && time.Duration(duration) < time.Millisecond {
			return fmt.Errorf(`%d nanoseconds is too short a time; write it with a unit, such as "10m"`, duration)
		}
	}
	if a.TransferCap < 0 || a.ChunkedTransfers < 0 {
		return errors.New("transfer_cap and chunked_transfers cannot be negative")
	}
	a.settings = gateway.Settings{
		API:        api.Settings{Origin: a.APIURL, E2BPorts: a.E2BPorts, Devices: a.Devices},
		AdminToken: strings.TrimSpace(expand(a.AdminToken, "")),
		Monitors:   a.Monitors,
		KeepAudit:  cmp.Or(time.Duration(a.KeepAudit), gateway.KeepAudit),
		Boxes: box.Settings{
			Runtime:          a.runtime,
			Domain:           domain,
			IdleFreeze:       cmp.Or(time.Duration(a.IdleFreeze), 10*time.Minute),
			BusyHold:         cmp.Or(time.Duration(a.BusyHold), time.Hour),
			ExpireAfter:      cmp.Or(time.Duration(a.ExpireAfter), 24*time.Hour),
			KeepArchive:      cmp.Or(time.Duration(a.KeepArchive), 7*24*time.Hour),
			TransferCap:      cmp.Or(a.TransferCap, box.UsualTransferCap),
			ChunkedTransfers: a.ChunkedTransfers,
		},
	}
	if token := a.settings.AdminToken; token != "" {
		if err := auth.CheckSecret(token); err != nil {
			return fmt.Errorf("admin_token: %w", err)
		}
	}
	if err := a.Monitors.Check(); err != nil {
		return fmt.Errorf("monitors: %w", err)
	}
	if err := box.CheckPorts(a.E2BPorts); err != nil {
		return fmt.Errorf("e2b_ports: %w", err)
	}
	if a.settings.Spaces, err = a.Spaces.settings(); err != nil {
		return err
	}
	if err := checkDevices(a.Devices); err != nil {
		return fmt.Errorf("device: %w", err)
	}
	if a.settings.Webhooks, err = openWebhooks(a.Webhooks, replacer); err != nil {
		return err
	}
	if remote := expand(a.GitArchive, ""); remote != "" {
		if a.settings.API.GitArchive, err = gitarchive.New(remote, gateway.ScratchDir(a.dataDir)); err != nil {
			return err
		}
	}
	if a.settings.Egress, err = egressSettings(expand(a.EgressProxy, ""), expand(a.EgressResolver, "")); err != nil {
		return err
	}
	if a.settings.Guard, err = a.Load(a.openModule); err != nil {
		return err
	}

	events, err := ctx.App("events")
	if err != nil {
		return err
	}
	return events.(*caddyevents.App).On("stopping", exitWatcher{a})
}

func parseDataDir(dir string) (string, error) {
	if strings.HasPrefix(dir, "~") {
		return "", fmt.Errorf("data_dir %s starts with ~, which only a shell reads as your home; start it with {$HOME}", dir)
	}
	return filepath.Abs(dir)
}

func parseAPIURL(apiURL string) (*url.URL, error) {
	u, err := url.Parse(apiURL)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || strings.Trim(u.Path, "/") != "" {
		return nil, fmt.Errorf("api_url %s is not an http or https address without a path", apiURL)
	}
	return u, nil
}

func (a *App) parseURLs(boxURL string) (box.Domain, error) {
	origin, err := parseAPIURL(a.APIURL)
	if err != nil {
		return box.Domain{}, err
	}
	a.apiHost = origin.Hostname()
	domain, err := box.ParseDomain(boxURL)
	if _, inside := domain.Label(origin.Host); err == nil && inside {
		err = fmt.Errorf("api_url %s lies under box_url, among the hosts that boxes control; give boxes a domain of their own", a.APIURL)
	}
	return domain, err
}

// Start joins the gateway of the data directory, opening it if no earlier
// configuration has, and tries a real box.
func (a *App) Start() error {
	if err := a.acquire(); err != nil {
		return err
	}
	tokenSource := "admin_token in the configuration"
	if a.settings.AdminToken == "" {
		tokenSource = filepath.Join(a.dataDir, "admin.token")
		var err error
		if a.settings.AdminToken, err = auth.SecretInFile(tokenSource); err != nil {
			return err
		}
	} else if len(a.settings.AdminToken) < 16 {
		a.log.Warn("admin_token is short enough to guess; leave it empty to have one made")
	}
	limits, err := a.runtime.Probe(a.ctx)
	if err != nil {
		return err
	}
	a.shared.enlist(a)
	close(a.started)
	a.log.Info("boxgate is ready; the admin token is in "+tokenSource, "api", a.APIURL, "limits_in_force", limits)
	if limits.MemoryBytes == 0 {
		a.log.Warn("boxes have no memory limit: no cgroup v2 with the memory controller is delegated to this process (see docs/boxes.md)")
	}
	return nil
}

// An exitWatcher keeps the app's secrets from Caddy's debug log, which shows each event's handler.
type exitWatcher struct{ app *App }

// Handle implements [caddyevents.Handler]. At an exit, Caddy's servers wait for
// every request to end, and streams into boxes would not.
func (w exitWatcher) Handle(context.Context, caddy.Event) error {
	if caddy.Exiting() && w.app.shared != nil {
		w.app.shared.Quiesce()
	}
	return nil
}

// Stop does nothing: requests are still in flight, and the next configuration may go on with the gateway.
func (*App) Stop() error { return nil }

// Cleanup gives back what Provision and Start took, however far they got.
func (a *App) Cleanup() error { return errors.Join(a.release(), a.releaseModules()) }

// gateway waits for Start, since Caddy may begin to serve before it.
func (a *App) gateway() (*gateway.Gateway, bool) {
	select {
	case <-a.started:
		return a.shared.Gateway, true
	default:
	}
	select {
	case <-a.started:
		return a.shared.Gateway, true
	case <-a.ctx.Done():
		return nil, false
	}
}

var (
	_ caddy.App          = (*App)(nil)
	_ caddy.Provisioner  = (*App)(nil)
	_ caddy.CleanerUpper = (*App)(nil)
)
