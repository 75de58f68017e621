//go:build !linux

package tree

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

func syncAllUnder(*os.File) error { return unix.Sync() }

func makeFIFO(*os.File, string) error { return errors.ErrUnsupported }
