package caddymodule_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/caddyserver/caddy/v2/caddyconfig"

	_ "github.com/boxgate/boxgate/caddy-module"
)

var update = flag.Bool("update", false, "rewrite the golden files")

const divider = "----------\n"

// adapt returns a Caddyfile's JSON, or its error.
func adapt(t *testing.T, caddyfile string) string {
	config, _, err := caddyconfig.GetAdapter("caddyfile").Adapt([]byte(caddyfile), nil)
	if err != nil {
		return err.Error() + "\n"
	}
	var indented bytes.Buffer
	if err := json.Indent(&indented, config, "", "\t"); err != nil {
		t.Fatal(err)
	}
	return indented.String() + "\n"
}

// Each golden file has Caddyfiles and what becomes of them, in turn, between dividers.
func TestCaddyfile(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.golden")
	if len(files) == 0 {
		t.Fatal("no golden files")
	}
	for _, file := range files {
		content, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		parts := strings.Split(string(content), divider)
		for i := 0; i+1 < len(parts); i += 2 {
			clean, fromWindows := adapt(t, parts[i]), adapt(t, "\uFEFF"+strings.ReplaceAll(parts[i], "\n", "\r\n"))
			if *update {
				parts[i+1] = clean
			}
			if clean != parts[i+1] || fromWindows != clean {
				t.Errorf("%s:\n%sgives:\n%sor, saved on Windows:\n%swant:\n%s", file, parts[i], clean, fromWindows, parts[i+1])
			}
		}
		if *update {
			if err := os.WriteFile(file, []byte(strings.Join(parts, divider)), 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
}
