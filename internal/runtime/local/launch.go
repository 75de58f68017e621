package local

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/runtime/local/enter"
	"github.com/boxgate/boxgate/internal/tree"
)

const namespaces = unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET |
	unix.CLONE_NEWIPC | unix.CLONE_NEWUTS | unix.CLONE_NEWCGROUP

// setupCapabilities hold inside the new namespaces only, and until boxd starts.
var setupCapabilities = []uintptr{
	unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_SETUID, unix.CAP_SETGID, unix.CAP_SETPCAP, unix.CAP_DAC_OVERRIDE,
}

type boxdCommand struct {
	path string
	args []string
}

// findBoxd prefers the small boxd beside this executable to this executable's own.
func findBoxd() (boxdCommand, error) {
	self, err := os.Executable()
	if err != nil {
		return boxdCommand{}, err
	}
	beside := filepath.Join(filepath.Dir(self), "boxd")
	if _, err := os.Stat(beside); err == nil {
		return boxdCommand{beside, []string{"boxd", enter.Part}}, nil
	}
	return boxdCommand{self, []string{"caddy", "boxd", enter.Part}}, nil
}

// launch starts a box's first process, records who it is, and only then sends
// it the plan. A gateway that dies in between leaves nothing running.
func (r *Runtime) launch(id string, plan *enter.Plan, owner tree.Owner) (box.Instance, error) {
	planIn, planOut, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer planOut.Close()
	files, err := r.inheritedFiles(id, plan, owner)
	files = append([]*os.File{planIn}, files...)
	defer func() { closeAll(files) }()
	if err != nil {
		return nil, err
	}
	group, limits, err := newCgroup(id, r.Limits)
	if err != nil {
		return nil, err
	}
	pid, err := r.clone(files, group)
	if err != nil {
		return nil, errors.Join(fmt.Errorf("making the box's namespaces: %w", err), group.remove())
	}
	closeAll(files)
	inst, err := track(r.boxDir(id), pid, group, limits)
	if err != nil {
		return nil, errors.Join(err, syscall.Kill(pid, syscall.SIGKILL))
	}
	if err := errors.Join(mapUser(pid, owner), inst.save()); err != nil {
		return nil, errors.Join(err, inst.Kill())
	}
	_ = json.NewEncoder(planOut).Encode(plan) // if the process has died, the instance says why
	return inst, nil
}

// inheritedFiles returns the descriptors from 1 up: the log twice, the
// executable, and the trees that only this process can open.
func (r *Runtime) inheritedFiles(id string, plan *enter.Plan, owner tree.Owner) ([]*os.File, error) {
	log, err := os.OpenFile(filepath.Join(r.boxDir(id), logName), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, err
	}
	executable, err := os.Open(r.boxd.path)
	files := []*os.File{log, log, executable}
	for _, m := range plan.Mounts {
		if err == nil && plan.Privileged && m.Kind != enter.Cover {
			var source *os.File
			if source, err = m.OpenTree(); err == nil && m.AsOwner {
				err = r.readAsOwner(source, owner)
			}
			files = append(files, source)
		}
	}
	return files, err
}

func closeAll(files []*os.File) {
	for _, f := range files {
		f.Close()
	}
}

func (r *Runtime) clone(files []*os.File, group cgroup) (pid int, err error) {
	sys := &syscall.SysProcAttr{
		// Go would copy the gateway's page tables to make a user namespace, in
		// order to map ids before the exec. They are mapped after it instead.
		Cloneflags:  namespaces | unix.CLONE_VM | unix.CLONE_VFORK,
		AmbientCaps: setupCapabilities,
		Setsid:      true, // out of reach of the terminal's Ctrl-C
	}
	if group != "" {
		dir, err := os.Open(string(group))
		if err != nil {
			return 0, err
		}
		defer dir.Close()
		sys.UseCgroupFD, sys.CgroupFD = true, int(dir.Fd())
	}
	var fds []uintptr
	for _, f := range files {
		fds = append(fds, f.Fd())
	}
	// By descriptor, because the new namespace's powers do not reach into other users' directories.
	executable := fmt.Sprintf("/proc/self/fd/%d", enter.FirstTreeFD-1)
	return syscall.ForkExec(executable, r.boxd.args, &syscall.ProcAttr{Env: []string{"GOMAXPROCS=1", "HOME=/"}, Files: fds, Sys: sys})
}
