// Command boxd is the daemon that runs inside every box.
package main

import "github.com/boxgate/boxgate/internal/boxd/program"

func main() { program.Main() }
