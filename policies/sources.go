// Package policies holds the source of the packages that a policy imports, so
// that a new project can have its own copy and build with no network.
package policies

import "embed"

// Sources has the directories abi, rule and sdk, tests included.
//
//go:embed abi/*.go rule/*.go sdk/*.go
var Sources embed.FS
