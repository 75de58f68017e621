package cli

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// readText reads a file that a person has saved, or stdin for none or "-".
func readText(name string) (string, error) {
	var data []byte
	var err error
	if name == "" || name == "-" {
		name = "the input"
		data, err = io.ReadAll(os.Stdin)
	} else {
		data, err = os.ReadFile(name)
	}
	if err == nil {
		data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	}
	if err == nil && (!utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0) {
		err = fmt.Errorf("%s is not text in UTF-8; save it as that", name)
	}
	return string(data), err
}

// readJSON takes JSON itself, or what [readText] does.
func readJSON(source string) (raw json.RawMessage, err error) {
	text := strings.TrimSpace(source)
	if !strings.HasPrefix(text, "{") && !strings.HasPrefix(text, "[") {
		if text, err = readText(source); err != nil {
			return nil, err
		}
	}
	err = json.Unmarshal([]byte(text), &raw)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		err = fmt.Errorf("line %d is not JSON: %w", 1+strings.Count(text[:max(syntax.Offset-1, 0)], "\n"), err)
	}
	return raw, err
}
