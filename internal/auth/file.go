package auth

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/google/renameio/v2"
	"golang.org/x/text/encoding/unicode"
)

// SecretInFile returns the secret in a file, and makes one if there is no file.
func SecretInFile(path string) (string, error) {
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		secret := newSecret()
		return secret, renameio.WriteFile(path, []byte(secret+"\n"), 0o600)
	}
	if err != nil {
		return "", err
	}
	text, _ := unicode.UTF8BOM.NewDecoder().String(string(content)) // replaces what it cannot read
	secret := strings.TrimSpace(text)
	if err := CheckSecret(secret); err != nil {
		return "", fmt.Errorf("%s: %w; delete the file to get a new one", path, err)
	}
	return secret, nil
}

// CheckSecret returns an error for a secret that no client could send.
func CheckSecret(secret string) error {
	if secret == "" || strings.ContainsFunc(secret, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return errors.New("a token is one word of ASCII characters")
	}
	return nil
}
