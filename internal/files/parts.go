package files

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// A Part places some bytes of a file that is sent in several transfers.
type Part struct {
	Path   string `json:"path"`
	SHA256 string `json:"sha256"` // of the whole file, in hex
	Size   int64  `json:"size"`   // likewise
	Offset int64  `json:"offset"`
}

// Progress says how far a file in parts has got.
type Progress struct {
	Received int64 `json:"received" doc:"The offset of the next part"`
	Complete bool  `json:"complete" doc:"The whole file has arrived, has the right hash, and is in place"`
}

// AddPart keeps a part if it is the one that comes next, beside the file that it is
// for. With the last one it checks the hash, and replaces the file as [Dir.Replace] does.
func (d Dir) AddPart(part Part, content io.Reader) (Progress, error) {
	progress, err := d.addPart(part, content)
	return progress, PathError(part.Path, err)
}

func (d Dir) addPart(part Part, content io.Reader) (Progress, error) {
	abs, err := d.Locate(part.Path)
	if err != nil {
		return Progress{}, err
	}
	target := followLinks(abs)
	name := sha256.Sum256([]byte(filepath.Base(target)))
	// Parts of another version of the file are of no more use.
	prefix := filepath.Join(filepath.Dir(target), TempPrefix+hex.EncodeToString(name[:8])+"-")
	partial := prefix + filepath.Base(part.SHA256)
	if err := os.MkdirAll(filepath.Dir(target), 0o777); err != nil {
		return Progress{}, err
	}
	f, err := os.OpenFile(partial, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return Progress{}, err
	}
	defer f.Close()
	received, err := f.Seek(0, io.SeekEnd)
	if err != nil || received != part.Offset {
		return Progress{Received: received}, err
	}
	if received == 0 {
		removeOthers(prefix, partial)
	}
	if err := d.copyUpToCap(f, content); err != nil {
		return Progress{}, errors.Join(err, f.Truncate(received))
	}
	if received, err = f.Seek(0, io.SeekCurrent); err != nil || received < part.Size {
		return Progress{Received: received}, err
	}
	defer os.Remove(partial)
	sum := sha256.New()
	_, err = Dir{MaxSize: received}.replace(target, io.TeeReader(io.NewSectionReader(f, 0, received), sum), func(temp, target string) error {
		if received != part.Size || hex.EncodeToString(sum.Sum(nil)) != part.SHA256 {
			return Errorf(ErrInvalid, "the parts do not make a file of that size and hash; nothing was changed, so send it again")
		}
		return renameLocked(temp, target)
	})
	return Progress{Received: received, Complete: err == nil}, err
}

func removeOthers(prefix, keep string) {
	entries, _ := os.ReadDir(filepath.Dir(prefix)) // they only take room
	for _, entry := range entries {
		if path := filepath.Join(filepath.Dir(prefix), entry.Name()); path != keep && strings.HasPrefix(path, prefix) {
			_ = os.Remove(path)
		}
	}
}
