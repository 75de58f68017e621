package storage

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/google/renameio/v2"
)

// Format is the version of everything under the data directory. Raise it, with
// a migration, when an older gateway would misread or lose what a newer one writes.
const Format = 2

// formatFile lies beside Badger's files, not in them: Badger writes as it opens,
// and data of a newer format must be left untouched.
const formatFile = "FORMAT"

// migrations turn each format, from 1, into the next. One that is cut off is run again.
var migrations = [Format - 1]func(*Store) error{(*Store).indexReviews}

// readFormat returns that of the store in dir, and marks a new one as of this format.
func readFormat(dir string) (int, error) {
	path := filepath.Join(dir, formatFile)
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if _, err := os.Stat(filepath.Join(dir, "MANIFEST")); err == nil {
			return 0, fmt.Errorf("%s is missing, so the store's format is unknown; restore the file from a backup", path)
		}
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return 0, err
		}
		return Format, writeFormat(dir, Format)
	}
	if err != nil {
		return 0, err
	}
	found, err := strconv.Atoi(strings.TrimSpace(string(content)))
	switch {
	case err != nil || found < 1:
		return 0, fmt.Errorf("%s does not hold a format version; restore the file from a backup", path)
	case found > Format:
		return 0, fmt.Errorf("the data in %s has format %d, and this boxgate knows format %d; upgrade boxgate (nothing was changed)", dir, found, Format)
	}
	return found, nil
}

func writeFormat(dir string, format int) error {
	return renameio.WriteFile(filepath.Join(dir, formatFile), fmt.Appendln(nil, format), 0o600)
}

func (s *Store) migrate(dir string, from int) error {
	for ; from < Format; from++ {
		if err := migrations[from-1](s); err != nil {
			return fmt.Errorf("bringing the data in %s from format %d to %d: %w", dir, from, from+1, err)
		}
		if err := writeFormat(dir, from+1); err != nil {
			return err
		}
	}
	return nil
}
