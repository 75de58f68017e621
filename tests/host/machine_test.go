//go:build full

package host

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/boxgate/boxgate/tests/rig"
)

// bootTimeout bounds one run of a machine, from power on to power off.
const bootTimeout = 8 * time.Minute

// A machine is an emulated server with no network. It has Debian's kernel, this
// host's /usr, read-only, and two disks that last from one boot to the next.
type machine struct {
	t      *testing.T
	dir    string
	kernel string
}

func newMachine(t *testing.T) machine {
	if runtime.GOARCH != "amd64" {
		t.Skip("the machine runs this host's programs, and is an amd64 one")
	}
	for _, program := range []string{"qemu-system-x86_64", "busybox", "mkfs.ext4", "systemctl", "apt-get"} {
		rig.Need(t, program)
	}
	m := machine{t, t.TempDir(), debianKernel(t)}
	m.sh(`mkdir -p initrd/guest/opt initrd/guest/etc/systemd/system
		mkfs.ext4 -q data.img 2G
		mkfs.ext4 -q boxes.img 32M`)
	return m
}

// debianKernel returns a directory with vmlinuz and a few modules. It installs nothing.
func debianKernel(t *testing.T) string {
	cache, err := os.UserCacheDir()
	rig.Check(t, err)
	dir := filepath.Join(cache, "boxgate-test", "kernel")
	sh(t, t.TempDir(), `[ ! -e "$1/vmlinuz" ] || exit 0
		apt-get download $(apt-cache depends linux-image-amd64 | awk '/Depends:/ { print $2; exit }')
		dpkg-deb -x *.deb .
		[ -d lib ] || mv usr/lib .
		mkdir -p "$1"
		find lib/modules | grep -E '/(virtio|9p|netfs|fscache|ext4|jbd2|mbcache|crc16|crc32c)[^/]*\.ko' | xargs cp --parents -t "$1"
		find "$1" -name '*.xz' -exec busybox unxz -f {} +
		busybox depmod -b "$1" $(ls lib/modules)
		mv boot/vmlinuz-* "$1/vmlinuz"`, dir)
	return dir
}

// path returns where to put a file that the machine will have at name.
func (m machine) path(name string) string { return filepath.Join(m.dir, "initrd", "guest", name) }

// boot runs this test binary in the machine until that reboots, and returns what each of them printed.
func (m machine) boot() (test, console string) {
	self, selfErr := os.Executable()
	testdata, err := filepath.Abs("testdata")
	rig.Check(m.t, cmp.Or(selfErr, err))
	m.sh(`cd initrd
		cp -r "$1/lib" "$2/init" "$(command -v busybox)" .
		cp "$2/test.service" guest/etc/systemd/system
		cp "$3" guest/opt/host.test
		chmod -R a+rX .
		find . | busybox cpio -o -H newc -R 0:0 >../initrd.img`, m.kernel, testdata, self)

	ctx, cancel := context.WithTimeout(m.t.Context(), bootTimeout)
	defer cancel()
	usr := cmp.Or(os.Getenv("BOXGATE_TEST_USR"), "/usr") // another system's, to try its systemd
	qemu := exec.CommandContext(ctx, "qemu-system-x86_64",
		"-accel", "tcg", "-cpu", "Nehalem", "-m", "1536", "-nodefaults", "-nic", "none", "-no-reboot",
		"-display", "none", "-serial", "stdio", "-serial", "file:test.log",
		"-kernel", filepath.Join(m.kernel, "vmlinuz"), "-initrd", "initrd.img",
		"-append", "console=ttyS0 loglevel=5 panic=-1 mitigations=off no_timer_check cryptomgr.notests "+
			"systemd.unit=test.service systemd.show_status=no systemd.default_timeout_start_sec=300",
		"-virtfs", "local,mount_tag=usr,security_model=none,readonly=on,multidevs=remap,path="+usr,
		"-drive", "file=data.img,format=raw,if=virtio", "-drive", "file=boxes.img,format=raw,if=virtio")
	qemu.Dir, qemu.SysProcAttr = m.dir, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	output, err := qemu.CombinedOutput()
	if err != nil {
		m.t.Errorf("qemu: %v\n%s", err, output)
	}
	return read(m.t, filepath.Join(m.dir, "test.log")), string(output)
}

func (m machine) sh(script string, args ...string) {
	m.t.Helper()
	sh(m.t, m.dir, script, args...)
}

// sh runs a script that must succeed, and returns its output.
func sh(t *testing.T, dir, script string, args ...string) string {
	t.Helper()
	cmd := exec.Command("sh", append([]string{"-ec", script, "sh"}, args...)...)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return strings.TrimSpace(string(output))
}
