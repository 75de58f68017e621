package serve

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/boxgate/boxgate/internal/workcopy"

	"github.com/google/renameio/v2"
)

// tokenName is a file in a server's data directory.
const tokenName = "admin.token"

// A beacon lets the same user's CLI find a running server. A link in their home leads from its port
// to its data, where it keeps a file locked, so a token never goes to whoever has the port after it.
type beacon struct {
	file *os.File
	link string
}

type announcement struct {
	Port string `json:"port"`
	Box  string `json:"box"`
}

func linkOf(port string) (string, error) {
	home, err := os.UserHomeDir()
	return filepath.Join(home, ".boxgate", "serving-"+port), err
}

// claim makes this the only server of a working copy.
func claim(dataDir string) (*beacon, error) {
	file, err := os.OpenFile(filepath.Join(dataDir, workcopy.ServingName), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	for tries := 0; syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil; tries++ {
		if time.Sleep(20 * time.Millisecond); tries == 10 { // a CLI that looks has it for a moment
			defer file.Close()
			return nil, fmt.Errorf("this workspace is being served already, on port %s; to work on it twice, serve a branch", read(file).Port)
		}
	}
	return &beacon{file: file}, file.Truncate(0)
}

func read(file io.Reader) (a announcement) {
	_ = json.NewDecoder(file).Decode(&a) // it is empty while its server starts
	return a
}

func (b *beacon) light(port, boxID string) (err error) {
	if b.link, err = linkOf(port); err != nil {
		return err
	}
	return errors.Join(
		json.NewEncoder(b.file).Encode(announcement{port, boxID}),
		os.MkdirAll(filepath.Dir(b.link), 0o700),
		renameio.Symlink(filepath.Dir(b.file.Name()), b.link),
	)
}

func (b *beacon) close() {
	if target, _ := os.Readlink(b.link); target == filepath.Dir(b.file.Name()) {
		_ = os.Remove(b.link) // one that is left leads to no lock
	}
	b.file.Close()
}

// A Local is a server that this user is running.
type Local struct{ Endpoint, Token, Box string }

// Find returns this user's server at an endpoint, if there is one.
func Find(endpoint string) (Local, bool) {
	u, err := url.Parse(endpoint)
	if err != nil || u.Scheme != "http" || u.Hostname() != loopback && u.Hostname() != "localhost" {
		return Local{}, false
	}
	link, _ := linkOf(u.Port()) // without a home it leads nowhere
	file, err := os.Open(filepath.Join(link, workcopy.ServingName))
	if err != nil || !filepath.IsAbs(link) {
		return Local{}, false
	}
	defer file.Close()
	announced := read(file)
	token, err := os.ReadFile(filepath.Join(link, tokenName))
	// By its number, since localhost may lead to ::1, where anyone can listen.
	u.Host = loopback + ":" + u.Port()
	return Local{u.String(), strings.TrimSpace(string(token)), announced.Box}, workcopy.IsServed(link) && announced.Port == u.Port() && err == nil
}
