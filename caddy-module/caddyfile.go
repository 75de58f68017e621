package caddymodule

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/caddyserver/caddy/v2"
	"github.com/caddyserver/caddy/v2/caddyconfig"
	"github.com/caddyserver/caddy/v2/caddyconfig/caddyfile"
	"github.com/caddyserver/caddy/v2/caddyconfig/httpcaddyfile"
	"github.com/caddyserver/caddy/v2/modules/caddyhttp"

	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/runtime/local"
)

func init() {
	httpcaddyfile.RegisterGlobalOption(appName, parseApp)
	registerHandler("boxgate_api", func() caddyhttp.MiddlewareHandler { return new(APIHandler) })
	registerHandler("boxgate_boxes", func() caddyhttp.MiddlewareHandler { return new(BoxesHandler) })
}

func registerHandler(directive string, newHandler func() caddyhttp.MiddlewareHandler) {
	httpcaddyfile.RegisterHandlerDirective(directive, func(h httpcaddyfile.Helper) (caddyhttp.MiddlewareHandler, error) {
		h.Next()
		if h.NextArg() || h.NextBlock(0) {
			return nil, h.Errf("%s takes no options; put %s in the boxgate block of the global options", directive, h.Val())
		}
		if h.Option(appName) == nil {
			return nil, h.Errf("%s needs a boxgate block in the global options, at the top of the file", directive)
		}
		return newHandler(), nil
	})
	// Each passes on what is not its own, so it can go ahead of the handlers that take everything.
	httpcaddyfile.RegisterDirectiveOrder(directive, httpcaddyfile.Before, "respond")
}

func parseApp(d *caddyfile.Dispenser, earlier any) (any, error) {
	d.Next()
	if earlier != nil {
		return nil, d.Err("boxgate is given twice; merge the two blocks")
	}
	if d.NextArg() {
		return nil, d.Errf("boxgate takes no arguments; put %s in its block", d.Val())
	}
	a := new(App)
	err := parseBlock(d, appName, []option{
		{"data_dir .data", once, text(&a.DataDir, parseDataDir)},
		{"api_url http://localhost:8080", once, text(&a.APIURL, parseAPIURL)},
		{"box_url http://*.box.localhost:8080", once, text(&a.BoxURL, box.ParseDomain)},
		{"admin_token {env.BOXGATE_ADMIN_TOKEN}", once, a.parseAdminToken},
		{"runtime local", once, a.parseRuntime},
		{"idle_freeze 10m", once, value(&a.IdleFreeze, parseDuration)},
		{"busy_hold 1h", once, value(&a.BusyHold, parseDuration)},
		{"expire_after 24h", once, value(&a.ExpireAfter, parseDuration)},
		{"keep_archive 7d", once, value(&a.KeepArchive, parseDuration)},
		{"transfer_cap 6MiB", once, value(&a.TransferCap, box.ParseSize)},
		{"chunked_transfers 1GiB", once, a.parseChunkedTransfers},
		{"git_archive https://user:{env.GIT_TOKEN}@git.example.com/archive.git", once, value(&a.GitArchive, verbatim)},
		{"e2b_ports 3000 5173", once, a.parseE2BPorts},
		{"policy bin/policies/guard.wasm", repeatable, a.parsePolicy},
		{"spawn deny git push", repeatable, a.parseRules(&a.Spawn, oneCommand)},
		{"egress deny *.example.com", repeatable, a.parseRules(&a.Egress, eachHost)},
		{"egress_proxy http://proxy.example.com:3128", once, text(&a.EgressProxy, parseUpstream)},
		{"egress_resolver 192.0.2.53", once, text(&a.EgressResolver, parseResolver)},
		{"keep_audit 30d", once, value(&a.KeepAudit, parseDuration)},
		{"monitor user_agent UptimeRobot", repeatable, a.parseMonitor},
		{"spaces { … }", once, a.Spaces.parse},
		{"device phone { … }", repeatable, a.parseDevice},
		{"webhook https://example.com/hook {env.WEBHOOK_SECRET}", repeatable, a.parseWebhook},
	})
	return httpcaddyfile.App{Name: appName, Value: caddyconfig.JSON(a, nil)}, err
}

// parseAdminToken allows no value, which is what {$VARIABLE} leaves when it is not set.
func (a *App) parseAdminToken(d *caddyfile.Dispenser) error {
	if d.CountRemainingArgs() == 0 {
		return nil
	}
	if err := value(&a.AdminToken, verbatim)(d); err != nil || !strings.HasPrefix(a.AdminToken, "$") {
		return err
	}
	return errors.New("a Caddyfile does not expand $NAME, so that text itself would be the token")
}

// parseChunkedTransfers takes the largest file, or nothing for 1 GiB.
func (a *App) parseChunkedTransfers(d *caddyfile.Dispenser) error {
	if a.ChunkedTransfers = 1 << 30; d.CountRemainingArgs() == 0 {
		return nil
	}
	return value(&a.ChunkedTransfers, box.ParseSize)(d)
}

func (a *App) parseE2BPorts(d *caddyfile.Dispenser) error {
	for _, arg := range d.RemainingArgs() {
		port, err := parseCount[int](arg)
		if err != nil {
			return err
		}
		a.E2BPorts = append(a.E2BPorts, port)
	}
	if len(a.E2BPorts) == 0 {
		return errors.New("it needs a port")
	}
	return box.CheckPorts(a.E2BPorts)
}

func (a *App) parseRuntime(d *caddyfile.Dispenser) error {
	r := new(Runtime)
	a.Runtime = r
	checked := func(parse parser) parser {
		return func(d *caddyfile.Dispenser) error {
			if err := parse(d); err != nil {
				return err
			}
			return r.check()
		}
	}
	if err := checked(value(&r.Name, verbatim))(d); err != nil {
		return err
	}
	return parseBlock(d, "runtime", []option{
		{"mount /opt/node bin", repeatable, r.parseMount},
		{"memory 4GiB", once, checked(value(&r.Memory, box.ParseSize))},
		{"cpus 2", once, checked(value(&r.CPUs, parseFraction))},
		{"processes 4096", once, checked(value(&r.Processes, parseCount[int]))},
		{"spawn_check off", once, value(&r.SpawnCheck, parseSwitch)},
	})
}

func (r *Runtime) parseMount(d *caddyfile.Dispenser) error {
	args := d.RemainingArgs()
	if len(args) == 0 {
		return errors.New("it needs a directory")
	}
	toolchain := local.Toolchain{Dir: args[0], Path: args[1:]}
	r.Mounts = append(r.Mounts, toolchain)
	return toolchain.Check()
}

func (a *App) parseMonitor(d *caddyfile.Dispenser) error {
	switch args := d.RemainingArgs(); {
	case len(args) > 1 && args[0] == "user_agent":
		a.Monitors.UserAgents = append(a.Monitors.UserAgents, args[1:]...)
	case len(args) > 1 && args[0] == "path":
		a.Monitors.Paths = append(a.Monitors.Paths, args[1:]...)
	default:
		return errors.New("it needs user_agent or path, and then what to match")
	}
	return a.Monitors.Check()
}

func parseDuration(s string) (caddy.Duration, error) {
	duration, err := caddy.ParseDuration(s)
	if err != nil || duration <= 0 {
		return 0, fmt.Errorf("%s is not a length of time with a unit, above zero", s)
	}
	return caddy.Duration(duration), nil
}

func parseCount[N int | int64](s string) (N, error) {
	n, err := strconv.Atoi(strings.ReplaceAll(s, "_", ""))
	if err != nil || n <= 0 {
		return 0, fmt.Errorf("%s is not a whole number above zero", s)
	}
	return N(n), nil
}

func parseFraction(s string) (float64, error) {
	n, err := strconv.ParseFloat(s, 64)
	if err != nil || n <= 0 {
		return 0, fmt.Errorf("%s is not a number above zero", s)
	}
	return n, nil
}

func parseSwitch(s string) (*bool, error) {
	if s != "on" && s != "off" {
		return nil, fmt.Errorf("%s is neither on nor off", s)
	}
	return new(s == "on"), nil
}
