package review

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/google/renameio/v2"

	"github.com/boxgate/boxgate/internal/problem"
)

// MaxPart is the most bytes of an attachment in one request.
const MaxPart = 8 << 20

const (
	maxFileBytes   = 1 << 30
	maxReviewBytes = 2 << 30
	maxUploads     = 200 // for one review

	// ShotName stands for a card's picture where an attachment's id would.
	ShotName   = "card.png"
	sweepEvery = time.Hour
)

var attachmentID = regexp.MustCompile(`^[a-z0-9]{16,32}$`)

// Files are the pictures of cards and the attachments of reports, in a directory for each review.
// An upload is a draft until a report names it.
type Files struct{ dir string }

func (f Files) keptDir(reviewID string) string  { return filepath.Join(f.dir, reviewID) }
func (f Files) draftDir(reviewID string) string { return filepath.Join(f.dir, "drafts", reviewID) }

func (f Files) keepShot(reviewID string, picture []byte) error {
	if err := os.MkdirAll(f.keptDir(reviewID), 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(filepath.Join(f.keptDir(reviewID), ShotName), picture, 0o600)
}

// OpenFile opens a card's picture, or an attachment that a report has named.
func (f Files) OpenFile(reviewID, id string) (*os.File, error) {
	file, err := os.OpenInRoot(f.dir, filepath.Join(reviewID, id))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, problem.NotFound.New("Check the link.", "there is no such file")
	}
	return file, err
}

// Append adds a part to a draft if that has offset bytes, and returns how many it then has.
// Two attempts at one part may overlap, and write the same bytes.
func (f Files) Append(review *Review, id string, offset int64, part io.Reader) (int64, error) {
	if !attachmentID.MatchString(id) {
		return 0, problem.Invalid.New("Choose one at random.", "a file's id is 16 to 32 lower-case letters and digits")
	}
	dir := f.draftDir(review.ID)
	size, room, err := roomFor(dir, id)
	if err != nil || size != offset {
		return size, err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return 0, err
	}
	file, err := os.OpenFile(filepath.Join(dir, id), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	n, err := io.Copy(io.NewOffsetWriter(file, offset), io.LimitReader(part, room))
	if more, _ := io.CopyN(io.Discard, part, 1); err == nil && more > 0 {
		err = problem.TransferTooLarge.New("Send a shorter recording, or fewer files.",
			"a file may have %s, and all those of a review %s", humanize.IBytes(maxFileBytes), humanize.IBytes(maxReviewBytes))
	}
	return offset + n, errors.Join(err, file.Sync())
}

// roomFor returns a draft's size, and by how much it may grow.
func roomFor(dir, id string) (size, room int64, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return 0, 0, err
	}
	room, others := maxReviewBytes, len(entries)
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil {
			return 0, 0, err
		}
		if room -= info.Size(); entry.Name() == id {
			size, others = info.Size(), others-1
		}
	}
	if others >= maxUploads && others == len(entries) {
		return 0, 0, problem.TransferTooLarge.New("Ask for a new link.", "a review takes %d files", maxUploads)
	}
	return size, min(room, maxFileBytes-size), nil
}

// keepAttachments makes drafts last. They stay drafts too, in case their report is not stored.
func (f Files) keepAttachments(reviewID string, attachments []*Attachment) error {
	if len(attachments) == 0 {
		return nil
	}
	kept := f.keptDir(reviewID)
	for _, a := range attachments {
		draft := filepath.Join(f.draftDir(reviewID), a.ID)
		if info, err := os.Stat(draft); !attachmentID.MatchString(a.ID) || err != nil || info.Size() != a.Bytes {
			return problem.Conflict.New("Upload all of it, and send again.", "%.100s: its %d bytes have not been uploaded", a.Name, a.Bytes)
		}
		if err := os.MkdirAll(kept, 0o700); err != nil {
			return err
		}
		if err := os.Link(draft, filepath.Join(kept, a.ID)); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return errors.Join(syncDir(kept), syncDir(f.dir))
}

func syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}

// sweepDrafts removes the uploads of reviews that take no more answers, until the fleet closes.
func (d *Desk) sweepDrafts() {
	for ticks := time.Tick(sweepEvery); ; {
		entries, _ := os.ReadDir(d.draftDir("")) // there may have been none yet
		for _, entry := range entries {
			review, err := d.store.Review(entry.Name())
			if err == nil && (review == nil || !review.takesAnswers()) {
				err = os.RemoveAll(d.draftDir(entry.Name()))
			}
			if err != nil {
				d.log.Error("unsent attachments were not removed", "review", entry.Name(), "error", err)
			}
		}
		select {
		case <-ticks:
		case <-d.fleet.Closing():
			return
		}
	}
}
