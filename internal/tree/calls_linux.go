package tree

import (
	"os"

	"golang.org/x/sys/unix"
)

func syncAllUnder(dir *os.File) error { return unix.Syncfs(int(dir.Fd())) }

func makeFIFO(dir *os.File, name string) error { return unix.Mkfifoat(int(dir.Fd()), name, 0o600) }
