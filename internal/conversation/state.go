package conversation

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/google/renameio/v2"
)

// lockPatience outlasts the end of the turn that a killed runner leaves.
const lockPatience = stopGrace + 2*time.Second

// state is what a conversation keeps on this machine.
type state struct {
	ID          string         `json:"id"`          // under which the gateway files its reviews
	Directory   string         `json:"directory"`   // for a person who looks for this file
	Session     string         `json:"session"`     // the CLI's own id for it
	Established bool           `json:"established"` // a turn has ended well, so the CLI has stored the session
	Running     bool           `json:"running"`
	Opening     opening        `json:"opening"`
	Tries       map[string]int `json:"tries"`   // the turns begun for an unread report, since any --retry
	Handled     []string       `json:"handled"` // reports that the gateway has yet to mark read

	dir  string
	lock *os.File
}

// An opening is the last prompt that came on the command line.
type opening struct {
	Prompt   string `json:"prompt"`
	Answered bool   `json:"answered"`
}

// openState locks and loads the conversation of this agent and name in the working directory.
func openState(ctx context.Context, agent, name string) (*state, error) {
	work, err := syscall.Getwd() // without links, as the CLIs file their sessions
	if err != nil {
		return nil, err
	}
	home, err := stateHome()
	if err != nil {
		return nil, err
	}
	key := sha256.Sum256([]byte(work + "\x00" + name))
	s := &state{
		ID: agent + "-" + strings.ToLower(rand.Text()), Directory: work,
		dir: filepath.Join(home, "boxgate", "conversations", fmt.Sprintf("%s-%x", agent, key[:8])),
	}
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return nil, err
	}
	if s.lock, err = takeLock(ctx, filepath.Join(s.dir, "lock")); err != nil {
		return nil, err
	}
	if err := s.load(); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func stateHome() (string, error) {
	if dir := os.Getenv("XDG_STATE_HOME"); filepath.IsAbs(dir) {
		return dir, nil
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".local", "state"), err
}

func takeLock(ctx context.Context, path string) (*os.File, error) {
	lock, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, lockPatience)
	defer cancel()
	for ; ctx.Err() == nil; pause(ctx, 50*time.Millisecond) {
		if err = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err == nil {
			return lock, nil
		}
	}
	lock.Close()
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, fmt.Errorf("this conversation is running already; end the process that has %s open, or begin another conversation with --name", path)
	}
	return nil, fmt.Errorf("locking %s: %w", path, cmp.Or(err, ctx.Err()))
}

// close unlocks also for any process that has inherited the lock.
func (s *state) close() {
	_ = syscall.Flock(int(s.lock.Fd()), syscall.LOCK_UN) // it is open, and ours
	s.lock.Close()
}

func (s *state) path() string { return filepath.Join(s.dir, "state.json") }

func (s *state) load() error {
	saved, err := os.ReadFile(s.path())
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if err := json.Unmarshal(saved, s); err != nil {
		return fmt.Errorf("%s is damaged (%w); mend it, or begin another conversation with --name", s.path(), err)
	}
	return nil
}

// save returns once the state is on disk.
func (s *state) save() error {
	encoded, _ := json.MarshalIndent(s, "", "\t") // it is strings and numbers
	if err := renameio.WriteFile(s.path(), encoded, 0o600, renameio.WithTempDir(s.dir)); err != nil {
		return fmt.Errorf("saving the conversation: %w", err)
	}
	dir, err := os.Open(s.dir)
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}
