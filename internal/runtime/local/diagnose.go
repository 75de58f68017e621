package local

import (
	"fmt"
	"hash/crc32"
	"os"
	"os/exec"
	"strings"

	"github.com/google/renameio/v2"

	"github.com/boxgate/boxgate/internal/shellword"
)

// An AppArmorError says that the host allows user namespaces only to programs with a profile.
type AppArmorError struct {
	// Fix is the command that installs the profile.
	Fix   []string
	cause error
}

func (e *AppArmorError) Error() string {
	return fmt.Sprintf("this host's AppArmor keeps boxgate from isolating boxes (%v); allow it, once, with: %s", e.cause, shellword.Join(e.Fix...))
}

// diagnose adds to a failed probe the setting of the host that explains it.
func diagnose(cause error) error {
	switch {
	case sysctl("user/max_user_namespaces") == "0":
		return fmt.Errorf("this host forbids user namespaces (%w); allow them with: sudo sysctl -w user.max_user_namespaces=15000", cause)
	case !privileged() && sysctl("kernel/unprivileged_userns_clone") == "0":
		return fmt.Errorf("this host forbids user namespaces (%w); allow them with: sudo sysctl -w kernel.unprivileged_userns_clone=1", cause)
	case !privileged() && sysctl("kernel/apparmor_restrict_unprivileged_userns") == "1" && !hasProfile():
		self, _ := os.Executable() // it was found before any box was tried
		return &AppArmorError{Fix: []string{"sudo", self, "boxgate", "apparmor"}, cause: cause}
	}
	return fmt.Errorf("a trial box did not run: %w; boxes need Linux 5.14 or later, bash, and user namespaces, which an unprivileged container does not allow", cause)
}

func sysctl(name string) string {
	value, _ := os.ReadFile("/proc/sys/" + name)
	return strings.TrimSpace(string(value))
}

func hasProfile() bool {
	label, _ := os.ReadFile("/proc/self/attr/current")
	return strings.HasPrefix(string(label), "boxgate-")
}

// appArmorProfile confines nothing: it only names the program as one that may make user namespaces.
const appArmorProfile = `# Lets boxgate make the user namespaces that isolate its boxes.
abi <abi/4.0>,
include <tunables/global>

profile %s "%s" flags=(unconfined) {
  userns,
}
`

// InstallAppArmorProfile lets this executable make user namespaces, now and
// after a reboot, and returns the file that it wrote. It needs root.
func InstallAppArmorProfile() (string, error) {
	self, err := os.Executable()
	if err != nil {
		return "", err
	}
	if strings.ContainsAny(self, "\"\\*?[]{}^@\n") {
		return "", fmt.Errorf("AppArmor would read %s as a pattern; move it to a path without special characters", self)
	}
	name := fmt.Sprintf("boxgate-%08x", crc32.ChecksumIEEE([]byte(self))) // one for each installation
	path := "/etc/apparmor.d/" + name
	if err := renameio.WriteFile(path, fmt.Appendf(nil, appArmorProfile, name, self), 0o644); err != nil {
		return "", fmt.Errorf("%w; run this with sudo, on a host with AppArmor", err)
	}
	if output, err := exec.Command("apparmor_parser", "--replace", path).CombinedOutput(); err != nil {
		_ = os.Remove(path) // a profile that does not load would fail at every boot
		return "", fmt.Errorf("apparmor_parser: %w: %s", err, output)
	}
	return path, nil
}
