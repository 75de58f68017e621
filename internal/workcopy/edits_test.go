package workcopy

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"pgregory.net/rapid"

	"github.com/boxgate/boxgate/internal/tree"
)

// Few names, so that edits meet.
var (
	someName = rapid.SampledFrom([]string{"a", "b", "a", "b", "a.b", "two words ", "-\"\\\n\t", "é世"})
	somePath = rapid.Map(rapid.SliceOfN(someName, 1, 3), func(names []string) string { return filepath.Join(names...) })
	someMode = rapid.SampledFrom([]fs.FileMode{0o644, 0o755, 0o600, 0o444, 0o555, 0o777, 0, 0o200, 0o755 | fs.ModeSticky})
	someLine = rapid.SampledFrom([]string{"one\n", "one\n", "two\n", "three\n", "\n", "dos\r\n", "no end", "-- a/b\n", "\xe9\n", "\r"})
	someText = rapid.Map(rapid.SliceOfN(someLine, 0, 30), func(lines []string) string { return strings.Join(lines, "") })
	someData = rapid.OneOf(someText, someText, someText, rapid.SampledFrom([]string{"", "\x00\x01\x02", large}))
)

// large is loose in the store, and makes a scan save its index.
var large = strings.Repeat("\x00", worthAnIndex) + "end"

// edit does one thing that a user might. What the tree's modes or types forbid is left undone.
func edit(t *rapid.T, top string) {
	path := filepath.Join(top, somePath.Draw(t, "path"))
	if existing := paths(top); len(existing) > 0 && rapid.Bool().Draw(t, "existing") {
		path = filepath.Join(top, rapid.SampledFrom(existing).Draw(t, "path"))
	}
	if !makeParents(top, filepath.Dir(path)) {
		return
	}
	info, err := os.Lstat(path)
	isFile := err == nil && info.Mode().IsRegular()
	switch kind := rapid.SampledFrom([]string{"write", "write", "sly", "line", "remove", "mkdir", "link", "chmod", "rename", "hard link", "fifo"}).Draw(t, "edit"); {
	case kind == "write":
		if !isFile {
			_ = tree.Remove(path)
		}
		if now, err := os.Lstat(path); err != nil || now.Mode().IsRegular() {
			_ = os.WriteFile(path, []byte(someData.Draw(t, "data")), 0o644)
		}
	case kind == "sly" && isFile: // it keeps the size, the inode and the time
		if data, _ := os.ReadFile(path); len(data) > 0 {
			data[0]++
			_ = os.WriteFile(path, data, 0)
			_ = os.Chtimes(path, info.ModTime(), info.ModTime())
		}
	case kind == "line" && isFile:
		data, _ := os.ReadFile(path)
		at := rapid.IntRange(0, len(data)).Draw(t, "at")
		_ = os.WriteFile(path, []byte(string(data[:at])+someLine.Draw(t, "line")+string(data[at:])), 0)
	case kind == "remove":
		_ = tree.Remove(path)
	case kind == "mkdir":
		_ = os.Remove(path)
		_ = os.Mkdir(path, 0o755)
	case kind == "link": // none leads back into the tree, where git apply could not make a directory in its place
		_ = tree.Remove(path)
		_ = os.Symlink(rapid.SampledFrom([]string{"../source", "../source/a", "/nowhere", "odd\n\xff"}).Draw(t, "target"), path)
	case kind == "chmod" && err == nil && (isFile || info.IsDir()):
		_ = os.Chmod(path, someMode.Draw(t, "mode"))
	case kind == "rename":
		_ = os.Rename(path, filepath.Join(top, someName.Draw(t, "to")))
	case kind == "hard link" && isFile:
		_ = os.Link(path, filepath.Join(top, someName.Draw(t, "to")))
	case kind == "fifo":
		_ = os.Remove(path)
		_ = syscall.Mkfifo(path, 0o644)
	}
}

func paths(top string) (all []string) {
	_ = filepath.WalkDir(top, func(path string, _ fs.DirEntry, _ error) error {
		if filepath.Base(path) == StateName && path != top {
			return fs.SkipDir
		}
		all = append(all, strings.TrimPrefix(path, top))
		return nil
	})
	return all[1:]
}

// makeParents replaces what is in their way, and follows no link.
func makeParents(top, path string) bool {
	if path == top {
		return true
	}
	if !makeParents(top, filepath.Dir(path)) {
		return false
	}
	if info, err := os.Lstat(path); err == nil && info.IsDir() {
		return true
	}
	_ = os.Remove(path)
	return os.Mkdir(path, 0o755) == nil
}
