package wasm

import (
	"context"
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

const (
	maxFileSize  = 64 << 20
	pollInterval = 250 * time.Millisecond
)

func readModule(path string) ([]byte, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0) // a pipe would wait for a writer
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a file", path)
	case info.Size() > maxFileSize:
		return nil, fmt.Errorf("%s is over %d MiB", path, maxFileSize>>20)
	}
	binary := make([]byte, info.Size())
	if _, err := io.ReadFull(file, binary); err != nil {
		return nil, fmt.Errorf("reading %s: %w", path, err)
	}
	return binary, nil
}

// A stamp differs once a path has been written to or leads to another file.
type stamp struct {
	err               error
	inode             uint64
	size              int64
	modified, changed unix.Timespec
}

func stampOf(path string) stamp {
	var s unix.Stat_t
	err := unix.Stat(path, &s)
	return stamp{err, s.Ino, s.Size, s.Mtim, s.Ctim}
}

// whenChanged calls settled each time the file has changed and then stood still
// for a whole interval, and once at first for a change that came before the call.
// Polling also sees what notifications miss: swapped links and network mounts.
func whenChanged(ctx context.Context, path string, settled func()) {
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	var reported stamp
	for last := stampOf(path); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		now := stampOf(path)
		if now == last && now != reported {
			reported = now
			settled()
		}
		last = now
	}
}
