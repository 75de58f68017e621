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
const Format = 1

// formatFile lies beside Badger's files, not in them: Badger writes as it opens,
// and data of a newer format must be left untouched.
const formatFile = "FORMAT"

func checkFormat(dir string) error {
	path := filepath.Join(dir, formatFile)
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		if _, err := os.Stat(filepath.Join(dir, "MANIFEST")); err == nil {
			return fmt.Errorf("%s is missing, so the store's format is unknown; restore the file from a backup", path)
		}
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
		return renameio.WriteFile(path, fmt.Appendln(nil, Format), 0o600)
	}
	if err != nil {
		return err
	}
	switch found, err := strconv.Atoi(strings.TrimSpace(string(content))); {
	case err != nil || found < 1:
		return fmt.Errorf("%s does not hold a format version; restore the file from a backup", path)
	case found > Format:
		return fmt.Errorf("the data in %s has format %d, and this boxgate knows format %d; upgrade boxgate (nothing was changed)", dir, found, Format)
	}
	return nil
}
