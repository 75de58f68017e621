package local

import (
	_ "embed"
	"strings"

	"github.com/boxgate/boxgate/internal/boxd"
	"github.com/boxgate/boxgate/internal/runtime/local/enter"
)

// This file points a box's programs at the gateway's proxy, their only way out.

//go:embed fetch-proxy.cjs
var fetchProxy string

const fetchProxyPath = "/.boxgate/fetch-proxy.cjs"

func ownHosts(id string) []string { return []string{"localhost", "127.0.0.1", "::1", "0.0.0.0", id} }

func proxyEnvironment(id string) []string {
	proxy, direct := "http://"+boxd.ProxyAddress(), strings.Join(append(ownHosts(id), ".localhost"), ",")
	return []string{
		"HTTP_PROXY=" + proxy, "HTTPS_PROXY=" + proxy, "NO_PROXY=" + direct,
		"http_proxy=" + proxy, "https_proxy=" + proxy, "no_proxy=" + direct,
		"NODE_USE_ENV_PROXY=1", "NODE_OPTIONS=--require=" + fetchProxyPath,
	}
}

func (r *Runtime) sshConfig(id string) string {
	helper := append([]string{enter.Executable}, r.boxd.args[1:len(r.boxd.args)-1]...)
	return "Host * !" + strings.Join(ownHosts(id), " !") + "\n" +
		"  ProxyCommand " + strings.Join(append(helper, boxd.ConnectPart, "'%h'", "%p"), " ") + "\n" +
		"  StrictHostKeyChecking accept-new\n" // nobody is at a terminal to say yes
}
