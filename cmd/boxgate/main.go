// Command boxgate is the client of a gateway.
package main

import "github.com/boxgate/boxgate/internal/cli"

func main() { cli.Main() }
