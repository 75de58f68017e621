// Package hostgit runs git as the gateway's user, in bare repositories that no box can write to.
package hostgit

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"
)

// A Repo is one such repository. Its first error sticks.
type Repo struct {
	Ctx context.Context
	Dir string
	// Config is names and values. It stays off command lines and off the disk.
	Config [][2]string
	Env    []string
	Err    error
}

// A Failure is git's own refusal.
type Failure struct{ Verb, Said string }

func (f *Failure) Error() string { return "git " + f.Verb + ": " + f.Said }

// Authorization returns the entry of [Repo.Config] that sends user:password to one URL.
func Authorization(url, credential string) [2]string {
	return [2]string{"http." + url + ".extraHeader", "Authorization: Basic " + base64.StdEncoding.EncodeToString([]byte(credential))}
}

// Run returns a command's output, without the space around it.
func (r *Repo) Run(args ...string) string {
	if r.Err != nil {
		return ""
	}
	config := append([][2]string{{"core.hooksPath", os.DevNull}}, r.Config...)
	cmd := exec.CommandContext(r.Ctx, "git", args...)
	// In a session of its own, ssh has no terminal to ask at. SIGTERM lets git remove its locks.
	cmd.Dir, cmd.WaitDelay, cmd.SysProcAttr = r.Dir, time.Second, &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM) }
	cmd.Env = append(os.Environ(), "GIT_DIR="+r.Dir, "GIT_TERMINAL_PROMPT=0", fmt.Sprint("GIT_CONFIG_COUNT=", len(config)))
	for i, entry := range config {
		cmd.Env = append(cmd.Env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, entry[0]), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, entry[1]))
	}
	cmd.Env = append(cmd.Env, r.Env...)
	output, err := cmd.Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		err = &Failure{args[0], fmt.Sprintf("%.1000s", strings.TrimSpace(string(failed.Stderr)))}
	} else if errors.Is(err, exec.ErrNotFound) {
		err = &Failure{args[0], "git is not installed where the gateway runs"}
	}
	r.Err = err
	return strings.TrimSpace(string(output))
}
