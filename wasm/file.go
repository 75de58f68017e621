package wasm

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/boxgate/boxgate/policies/abi"
)

// A File is a policy that follows its file: a changed module takes over between
// two decisions, and a broken one is passed over. It is safe for concurrent use.
type File struct {
	path     string
	cfg      Config
	current  atomic.Pointer[edition]
	refusal  atomic.Pointer[refusal] // nil while the file on disk is the one in force
	stop     context.CancelFunc
	workers  sync.WaitGroup // the poller, and the closing of replaced modules
	swapping sync.Mutex     // guards closed, and changes to current and refusal
	closed   bool
}

// An edition is one content of the file, loaded.
type edition struct {
	*Policy
	digest   string
	loadedAt time.Time
}

// A refusal is why one content of the file is not in force.
type refusal struct {
	digest string // empty if the file could not be read
	cause  error
}

// Watch loads the module at path, in place of cfg.Binary, and follows the file
// until it is closed. ctx covers only the first load.
func Watch(ctx context.Context, path string, cfg Config) (*File, error) {
	cfg.store = newStore()
	f := &File{path: path, cfg: cfg}
	if err := f.Refresh(ctx); err != nil {
		return nil, err
	}
	ctx, f.stop = context.WithCancel(context.WithoutCancel(ctx))
	f.workers.Go(func() {
		whenChanged(ctx, path, func() { _ = f.Refresh(ctx) }) // Refresh reports its own failure
	})
	return f, nil
}

// Name returns the name that the policy was loaded with.
func (f *File) Name() string { return f.cfg.Name }

// Subscribes reports whether the module in force asked to judge the action.
func (f *File) Subscribes(action abi.Action) bool { return f.current.Load().Subscribes(action) }

// Judge is [Policy.Judge] for the module in force. It allows what that does not
// subscribe to, since a swap may have come after the caller's [File.Subscribes].
func (f *File) Judge(ctx context.Context, req *abi.Request) (abi.Verdict, error) {
	for {
		e := f.current.Load()
		if !e.Subscribes(req.Action) {
			return abi.Verdict{Decision: abi.Allow}, nil
		}
		verdict, err := e.Judge(ctx, req)
		if err == nil || !errors.Is(err, errClosed) || f.current.Load() == e {
			return verdict, err
		}
	}
}

// Status describes the module in force. failure is why the file now on disk is not that one.
func (f *File) Status() (sha256 string, loadedAt time.Time, failure error) {
	if r := f.refusal.Load(); r != nil {
		failure = r.cause
	}
	e := f.current.Load()
	return e.digest, e.loadedAt, failure
}

// Refresh loads the file now, if its content differs. On an error the old module stays.
func (f *File) Refresh(ctx context.Context) error {
	f.swapping.Lock()
	defer f.swapping.Unlock()
	if f.closed {
		return fmt.Errorf("policy %s %w", f.cfg.Name, errClosed)
	}
	binary, err := readModule(f.path)
	if err != nil {
		return f.refuse("", fmt.Errorf("policy %s: %w", f.cfg.Name, err))
	}
	sum := sha256.Sum256(binary)
	digest := hex.EncodeToString(sum[:])
	if old := f.current.Load(); old == nil || old.digest != digest {
		cfg := f.cfg
		cfg.Binary = binary
		policy, err := Load(ctx, cfg)
		if err != nil && ctx.Err() != nil {
			return err // which says nothing about the file
		} else if err != nil {
			return f.refuse(digest, err)
		}
		f.swap(&edition{policy, digest, time.Now()})
	}
	f.refusal.Store(nil)
	return nil
}

func (f *File) swap(next *edition) {
	old := f.current.Swap(next)
	if old == nil {
		return
	}
	f.cfg.logger().Info("policy replaced", "sha256", next.digest)
	f.workers.Go(func() {
		if err := old.Close(); err != nil {
			f.cfg.logger().Warn("could not free the replaced policy", "error", err)
		}
	})
}

// refuse records and returns cause, and logs it if it is news.
func (f *File) refuse(digest string, cause error) error {
	last := f.refusal.Swap(&refusal{digest, cause})
	repeated := last != nil && last.digest == digest && last.cause.Error() == cause.Error()
	if e := f.current.Load(); e != nil && !repeated {
		f.cfg.logger().Error("the policy's file cannot be loaded, so the old module stays in force", "sha256", e.digest, "error", cause)
	}
	return cause
}

// Close stops following the file, waits for the decisions in progress and frees the policy.
func (f *File) Close() error {
	f.stop()
	f.swapping.Lock()
	f.closed = true
	f.swapping.Unlock()
	f.workers.Wait()
	return f.current.Load().Close()
}
