// Command caddy is Caddy with its standard modules and boxgate.
package main

import (
	caddycmd "github.com/caddyserver/caddy/v2/cmd"
	_ "github.com/caddyserver/caddy/v2/modules/standard"

	_ "github.com/boxgate/boxgate/caddy-module"
)

func main() { caddycmd.Main() }
