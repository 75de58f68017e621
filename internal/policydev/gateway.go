package policydev

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/boxgate/boxgate/internal/policyset"
)

// ReadGatewayConfig returns a gateway's policies and rules. source is a .json
// file that caddy adapt wrote, - for the same on stdin, or a Caddyfile.
func ReadGatewayConfig(ctx context.Context, source string, stdin io.Reader) (policyset.Config, error) {
	var adapted []byte
	var err error
	switch {
	case source == "-":
		source = "the standard input"
		adapted, err = io.ReadAll(stdin)
	case filepath.Ext(source) == ".json":
		adapted, err = os.ReadFile(source)
	default:
		adapted, err = adapt(ctx, source)
	}
	if err != nil {
		return policyset.Config{}, err
	}
	var config struct {
		Apps struct{ Boxgate *policyset.Config }
	}
	if err := json.Unmarshal(bytes.TrimPrefix(adapted, []byte("\uFEFF")), &config); err != nil {
		return policyset.Config{}, fmt.Errorf("%s is not the output of caddy adapt: %w", source, err)
	}
	if config.Apps.Boxgate == nil {
		return policyset.Config{}, fmt.Errorf("%s does not configure boxgate", source)
	}
	return *config.Apps.Boxgate, nil
}

func adapt(ctx context.Context, caddyfile string) ([]byte, error) {
	if _, err := os.Stat(caddyfile); err != nil {
		return nil, fmt.Errorf("%w; name a configuration with --config, or a module with --policy", err)
	}
	adapted, err := exec.CommandContext(ctx, caddyProgram(), "adapt", "--adapter", "caddyfile", "--config", caddyfile).Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return nil, fmt.Errorf("caddy adapt: %w\n%s", err, bytes.TrimSpace(exit.Stderr))
	} else if err != nil {
		return nil, fmt.Errorf("reading a Caddyfile needs boxgate's caddy, beside this program or on PATH: %w", err)
	}
	return adapted, nil
}

// caddyProgram prefers the one that was built with this program, since another may lack boxgate.
func caddyProgram() string {
	if self, err := os.Executable(); err == nil {
		if beside, err := exec.LookPath(filepath.Join(filepath.Dir(self), "caddy")); err == nil {
			return beside
		}
	}
	return "caddy"
}
