package workcopy

import (
	"crypto/rand"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/boxgate/boxgate/internal/tree"
)

// scratch is where things are built before they get their names. Each command starts with it empty.
type scratch struct{ dir }

func openScratch(path string) (scratch, error) {
	if err := tree.Remove(path); err != nil {
		return scratch{}, err
	}
	if err := os.Mkdir(path, 0o700); err != nil {
		return scratch{}, err
	}
	d, err := openDir(path)
	return scratch{d}, err
}

func (s scratch) newFile() (*os.File, error) {
	return os.OpenFile(s.join(rand.Text()), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o400)
}

// tick waits for the file system's clock to move, and returns its time. All that
// was changed before has an earlier ctime, and all that is changed later has not.
func (s scratch) tick() (int64, error) {
	for first, tries := int64(0), 0; ; tries++ {
		if err := unix.Fchmod(s.fd, 0o700); err != nil {
			return 0, s.failed("chmod", "", err)
		}
		stat, err := s.lstat(".")
		switch now := stat.Ctim.Nano(); {
		case err != nil:
			return 0, err
		case tries == 0:
			first = now
		case now != first || tries > 2000: // longer than the coarsest tick
			return now, nil
		default:
			time.Sleep(time.Millisecond)
		}
	}
}
