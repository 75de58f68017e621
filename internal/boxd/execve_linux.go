package boxd

import (
	"bytes"
	"errors"
	"os"
	"path"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/boxgate/boxgate/internal/boxd/wire"
)

// errUnreadable is for a process that runs a program which nobody may read.
var errUnreadable = errors.New("the program that starts it cannot be read (chmod +r), so it cannot be judged")

// readSpawn finds out what an execve or execveat would start. If the call could
// only fail, as most do in a search of PATH, the error is the [unix.Errno] for it.
func readSpawn(c call, m *memory) (spawn wire.Spawn, err error) {
	proc, args := "/proc/"+strconv.Itoa(int(c.pid)), c.args[:]
	start, mayBeEmpty := proc+"/cwd", false
	if c.number == unix.SYS_EXECVEAT {
		if fd := int32(args[0]); fd != unix.AT_FDCWD {
			start = proc + "/fd/" + strconv.Itoa(int(fd))
		}
		args, mayBeEmpty = args[1:], args[4]&unix.AT_EMPTY_PATH != 0
	}
	m.open(int(c.pid))
	name, err := m.string(args[0])
	switch {
	case errors.Is(err, unix.EPERM):
		return spawn, errUnreadable
	case err != nil:
		return spawn, err
	case name == "" && !mayBeEmpty:
		return spawn, unix.ENOENT
	}
	var head [headSize]byte
	if spawn.Executable, err = findExecutable(asSeenBy(proc, start, name), head[:]); err != nil {
		return spawn, err
	}
	if spawn.Interpreter, err = findInterpreter(proc, head[:]); err != nil {
		return spawn, err
	}
	if spawn.Argv, err = m.strings(args[1]); err != nil {
		return spawn, err
	}
	spawn.Cwd, _ = os.Readlink(proc + "/cwd") // it may be too long to tell
	spawn.Parent, _ = os.Readlink(proc + "/exe")
	if spawn.Program = name; !path.IsAbs(name) {
		dir, _ := os.Readlink(start)
		spawn.Program = path.Join("/", dir, name)
	}
	// A name such as /proc/self/exe or /dev/fd/3 says nothing of the program.
	if spawn.Program = path.Clean(spawn.Program); strings.HasPrefix(spawn.Program, "/proc/") || strings.HasPrefix(spawn.Program, "/dev/fd/") {
		spawn.Program = spawn.Executable
	}
	return spawn, nil
}

// asSeenBy returns a path that leads this process to where name leads the one at proc.
func asSeenBy(proc, start, name string) string {
	if name == "" {
		return start
	}
	if !path.IsAbs(name) {
		return start + "/" + name
	}
	for _, own := range [][2]string{{"/proc/self/", "/"}, {"/proc/thread-self/", "/"}, {"/dev/fd/", "/fd/"}} {
		if rest, ok := strings.CutPrefix(name, own[0]); ok {
			return proc + own[1] + rest
		}
	}
	return name
}

// headSize is as much of a script's first line as Linux reads.
const headSize = 256

// findInterpreter reads a line such as #!/bin/sh -e.
func findInterpreter(proc string, head []byte) (by wire.Interpreter, err error) {
	line, isScript := bytes.CutPrefix(head, []byte("#!"))
	if end := bytes.IndexAny(line, "\n\x00"); end >= 0 {
		line = line[:end]
	}
	if line = bytes.Trim(line, " \t"); !isScript || len(line) == 0 {
		return by, nil
	}
	if end := bytes.IndexAny(line, " \t"); end >= 0 {
		line, by.Arg = line[:end], string(bytes.TrimLeft(line[end:], " \t"))
	}
	by.Program = string(line)
	by.Executable, err = findExecutable(asSeenBy(proc, proc+"/cwd", by.Program), nil)
	return by, err
}

// findExecutable has the kernel follow the links in a path, and reads the start of the file if it may.
func findExecutable(name string, head []byte) (string, error) {
	fd, err := unix.Open(name, unix.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY|unix.O_CLOEXEC, 0)
	if errors.Is(err, unix.EACCES) || errors.Is(err, unix.ENXIO) {
		fd, err = unix.Open(name, unix.O_PATH|unix.O_CLOEXEC, 0)
	}
	if err != nil {
		return "", err
	}
	defer unix.Close(fd)
	var info unix.Stat_t
	if err := unix.Fstat(fd, &info); err != nil || info.Mode&unix.S_IFMT != unix.S_IFREG || info.Mode&0o111 == 0 {
		return "", unix.EACCES
	}
	_, _ = unix.Pread(fd, head, 0) // no interpreter could read such a script either
	target, err := os.Readlink("/proc/self/fd/" + strconv.Itoa(fd))
	if info.Nlink == 0 {
		target = strings.TrimSuffix(target, " (deleted)")
	}
	return target, err
}
