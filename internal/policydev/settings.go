package policydev

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// Settings are a module's, by name.
type Settings map[string][]string

// Add reads a line as it is in a policy's block of a Caddyfile: a name, then values.
func (s Settings) Add(line string) error {
	words, err := splitWords(line)
	if err != nil {
		return err
	} else if len(words) == 0 {
		return errors.New("a setting needs a name")
	}
	s[words[0]] = append(s[words[0]], words[1:]...)
	return nil
}

var wordPattern = regexp.MustCompile(`"((?:\\.|[^"\\])*)"|\S+`)

// splitWords follows the Caddyfile: double quotes make one word, and # starts a comment.
func splitWords(line string) (words []string, err error) {
	for _, match := range wordPattern.FindAllStringSubmatch(line, -1) {
		switch word, quoted := match[0], match[1]; {
		case word == `"`+quoted+`"`:
			words = append(words, strings.ReplaceAll(quoted, `\"`, `"`))
		case word[0] == '"':
			return nil, fmt.Errorf("the quote in %s is not closed", word)
		case word[0] == '#':
			return words, nil
		default:
			words = append(words, word)
		}
	}
	return words, nil
}
