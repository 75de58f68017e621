package workcopy

import (
	"cmp"
	"errors"
	"io/fs"

	"golang.org/x/sys/unix"

	"github.com/boxgate/boxgate/internal/tree"
)

// A rewriter changes only what differs, and each file in one step.
type rewriter struct {
	*session
	failures []error
}

func (w *rewriter) ok(err error) bool {
	if err != nil {
		w.failures = append(w.failures, err)
	}
	return err == nil
}

// entries makes those of a scanned directory like those of target, which is nil for none.
func (w *rewriter) entries(d dir, now, target *node) {
	wanted, err := w.store.list(target)
	if !w.ok(err) {
		return
	}
	// Removals come first, for file systems to which Name and name are one.
	for has, wants := range paired(now.children, wanted) {
		if wants == nil && (has.isKept() || target == nil) {
			w.remove(d, has)
		}
	}
	for has, wants := range paired(now.children, wanted) {
		switch {
		case wants == nil || wants.same(has):
		case wants.isDir() && has.isDir():
			w.within(d, has, wants)
		default:
			w.replace(d, has, wants)
		}
	}
}

// within rewrites a directory in place, even a read-only one.
func (w *rewriter) within(parent dir, has, wants *node) {
	stat, err := parent.lstat(has.name)
	if mode := modeOf(&stat); err != nil || mode&unix.S_IFMT != unix.S_IFDIR {
		w.leave(parent, has.name)
		return
	}
	opened := has.mode | unix.S_IRWXU
	if opened != has.mode && !w.ok(parent.chmod(has.name, opened)) {
		return
	}
	if d, err := parent.enter(has.name); w.ok(err) {
		if wants == nil || wants.id != has.id {
			w.entries(d, has, wants)
		}
		d.close()
	}
	if mode := cmp.Or(wants, has).mode; mode != opened {
		w.ok(parent.chmod(has.name, mode))
	}
}

func (w *rewriter) remove(d dir, has *node) bool {
	flags := 0
	if has.isDir() {
		flags = unix.AT_REMOVEDIR
		w.within(d, has, nil)
		if d.join(has.name) == join(w.root, ".git") {
			w.ok(tree.Remove(join(w.root, sparePath)))
		}
	} else if !w.isAsScanned(d, has.name, has) {
		return false
	}
	err := unix.Unlinkat(d.fd, has.name, flags)
	if errors.Is(err, unix.ENOTEMPTY) || errors.Is(err, unix.ENOTDIR) {
		w.leave(d, has.name)
		return false
	}
	return errors.Is(err, fs.ErrNotExist) || w.ok(d.failed("remove", has.name, err))
}

func (w *rewriter) replace(d dir, has, wants *node) {
	if !w.ok(w.store.load(wants)) {
		return
	}
	staged, err := w.stage(wants)
	if !w.ok(err) {
		return
	}
	if has != nil && (has.isDir() || wants.isDir()) {
		if !w.remove(d, has) {
			return
		}
		has = nil
	}
	if w.isAsScanned(d, wants.name, has) {
		w.ok(w.scratch.move(staged, d, wants))
	}
}

// isAsScanned reports whether nothing would be lost with an entry. What was written
// since the scan is in no snapshot, so it stays, as if that had come after the command.
func (w *rewriter) isAsScanned(d dir, name string, has *node) bool {
	stat, err := d.lstat(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return true
	case !w.ok(err):
		return false
	case has != nil && has.mode == unreadable:
		return w.ok(errUnreadable(d.join(name)))
	case has == nil || modeOf(&stat) != has.mode:
	case !has.isKept() || stampOf(&stat) == has.stamp:
		return true
	default: // its stamp is in doubt, or a hard link to it has gone
		again := node{name: name}
		if (&scanner{session: w.session}).look(d, "", &again) == nil && again.same(has) {
			return true
		}
	}
	w.leave(d, name)
	return false
}

func (w *rewriter) leave(d dir, name string) {
	w.notify("left %s, which holds something that was not saved", d.join(name))
}
