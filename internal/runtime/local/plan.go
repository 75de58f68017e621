package local

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/boxgate/boxgate/internal/box"
	"github.com/boxgate/boxgate/internal/boxd"
	"github.com/boxgate/boxgate/internal/hostpath"
	"github.com/boxgate/boxgate/internal/runtime/local/enter"
)

const (
	workDir = box.WorkDir
	homeDir = "/home/box"
)

var (
	systemDirs = []string{"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32"}
	systemPath = []string{"/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin", "/sbin", "/bin"}
	devices    = []string{"null", "zero", "full", "random", "urandom", "tty"}

	// What programs under /usr need of /etc. None of it says who uses the host, or holds a secret.
	etcPatterns = []string{
		"alternatives", "ld.so.cache", "localtime", "os-release", "debian_version",
		"mime.types", "protocols", "services", "terminfo", "fonts", "chromium.d", "java*",
		"ssl/certs", "ssl/cert.pem", "ssl/ca-bundle.pem", "ssl/openssl.cnf", "ca-certificates", "crypto-policies",
		"pki/ca-trust", "pki/java", "pki/tls/certs", "pki/tls/cert.pem", "pki/tls/openssl.cnf",
	}
)

// plan decides everything that a box can see.
func (r *Runtime) plan(spec box.Spec, socketDir string) (*enter.Plan, error) {
	filter, filterErr := syscallFilter()
	env, envErr := r.environment(spec)
	if err := errors.Join(filterErr, envErr); err != nil {
		return nil, err
	}
	plan := &enter.Plan{
		Hostname:   spec.ID,
		Privileged: privileged(),
		Filter:     filter,
		Env:        env,
		Files: map[string]string{
			"/etc/passwd":         fmt.Sprintf("box:x:%d:%[1]d::%s:/bin/bash\nnobody:x:65534:65534::/:/bin/false\n", enter.UserID, homeDir),
			"/etc/group":          fmt.Sprintf("box:x:%d:\nnogroup:x:65534:\n", enter.UserID),
			"/etc/hostname":       spec.ID + "\n",
			"/etc/hosts":          "127.0.0.1 localhost " + spec.ID + "\n::1 localhost\n",
			"/etc/nsswitch.conf":  "passwd: files\ngroup: files\nhosts: files\n",
			"/etc/ssh/ssh_config": r.sshConfig(spec.ID),
			fetchProxyPath:        fetchProxy,
		},
		Links: map[string]string{
			"/dev/ptmx":   "pts/ptmx",
			"/dev/fd":     "/proc/self/fd",
			"/dev/stdin":  "/proc/self/fd/0",
			"/dev/stdout": "/proc/self/fd/1",
			"/dev/stderr": "/proc/self/fd/2",
			"/etc/mtab":   "/proc/self/mounts",
		},
		Mounts: []enter.Mount{
			{Kind: enter.ReadOnly, Source: r.boxd.path, Target: enter.Executable},
			{Kind: enter.Private, Source: socketDir},
		},
	}
	for target, source := range r.ownDirs(spec) {
		plan.Mounts = append(plan.Mounts, enter.Mount{Kind: enter.Writable, Source: source, Target: target})
	}
	for _, view := range spec.Views {
		plan.Mounts = append(plan.Mounts, enter.Mount{Kind: enter.ReadOnly, Source: view.Source, Target: view.Target, AsOwner: view.AsOwner})
	}
	for _, name := range devices {
		plan.Mounts = append(plan.Mounts, enter.Mount{Kind: enter.Device, Source: "/dev/" + name, Target: "/dev/" + name})
	}
	for _, path := range etcPaths() {
		plan.Mounts = append(plan.Mounts, enter.Mount{Kind: enter.ReadOnly, Source: path, Target: path})
	}
	for _, dir := range systemDirs {
		if target, err := os.Readlink(dir); err == nil {
			plan.Links[dir] = target
		} else if isDir(dir) {
			plan.Mounts = append(plan.Mounts, r.share(dir)...)
		}
	}
	for _, toolchain := range r.Toolchains {
		plan.Mounts = append(plan.Mounts, r.share(filepath.Clean(toolchain.Dir))...)
	}
	// A toolchain of a host user who has that name keeps its place.
	if spec.E2B && !slices.ContainsFunc(plan.Mounts, func(m enter.Mount) bool { return strings.HasPrefix(m.Target+"/", box.E2BHome+"/") }) {
		plan.Links[box.E2BHome] = workDir
	}
	slices.SortStableFunc(plan.Mounts, func(a, b enter.Mount) int { return cmp.Compare(a.Target, b.Target) })
	return plan, nil
}

// share gives a box a directory of the host, less what is private in it.
func (r *Runtime) share(dir string) []enter.Mount {
	mounts := []enter.Mount{{Kind: enter.ReadOnly, Source: dir, Target: dir}}
	for _, path := range r.privateDirs() {
		if rel, err := filepath.Rel(hostpath.Real(dir), hostpath.Real(path)); err == nil && rel != "." && filepath.IsLocal(rel) {
			mounts = append(mounts, enter.Mount{Kind: enter.Cover, Target: filepath.Join(dir, rel)})
		}
	}
	return mounts
}

func (c Config) privateDirs() []string {
	private := []string{c.DataDir, "/home", os.Getenv("HOME")}
	// The directory that the gateway runs from has its configuration and its admin socket.
	if cwd, err := os.Getwd(); err == nil && hostpath.Within(cwd, c.DataDir) {
		private = append(private, cwd)
	}
	return private
}

func etcPaths() (paths []string) {
	for _, pattern := range etcPatterns {
		matches, _ := fs.Glob(os.DirFS("/etc"), pattern) // fails only for a malformed pattern
		for _, match := range matches {
			paths = append(paths, "/etc/"+match)
		}
	}
	return paths
}

func (r *Runtime) environment(spec box.Spec) ([]string, error) {
	var path []string
	for _, toolchain := range r.Toolchains {
		path = append(path, toolchain.binDirs()...)
	}
	env := append(proxyEnvironment(spec.ID),
		"PATH="+strings.Join(append(path, systemPath...), ":"),
		"HOME="+homeDir,
		"USER=box",
		"SHELL=/bin/bash",
		"LANG=C.UTF-8",
		"GOMAXPROCS=2", // for boxd alone: its memory would otherwise grow with the host's cores
		boxd.EnvBox+"="+spec.ID,
		boxd.EnvSecret+"="+spec.Secret,
		boxd.EnvGateway+"="+socketName,
		boxd.EnvRoot+"="+workDir,
		boxd.EnvProcesses+"="+strconv.Itoa(r.Limits.Processes),
	)
	if !r.SpawnCheck {
		return env, nil
	}
	filter, err := spawnFilter()
	return append(env, boxd.EnvSpawnFilter+"="+string(filter)), err
}
