package secret

import (
	"regexp"
	"strings"

	"github.com/boxgate/boxgate/internal/problem"
)

var (
	// Each matches at the start of what is left of a file.
	blank      = regexp.MustCompile(`^[ \t]*(#.*)?(\n|$)`)
	assignment = regexp.MustCompile(`^[ \t]*(?:export[ \t]+)?([^\s=]+)[ \t]*=`)
	quoted     = regexp.MustCompile("^[ \t]*(?:'([^']*)'|`([^`]*)`|\"((?s:[^\"\\\\]|\\\\.)*)\")")
	bare       = regexp.MustCompile("^((?:[ \t]*[^\\s'\"`].*?)??)(?:[ \t]+#.*|[ \t]*)(?:\n|$)")

	unescape = strings.NewReplacer(`\n`, "\n", `\r`, "\r", `\t`, "\t", `\"`, `"`, `\\`, `\`, `\$`, `$`)
)

// ParseDotenv reads a .env file. Libraries for that expand $NAME, which would
// change a password, and could give it a value of the gateway's own environment.
func ParseDotenv(file string) (map[string]string, error) {
	file = strings.ReplaceAll(strings.TrimPrefix(file, "\uFEFF"), "\r\n", "\n")
	if strings.ContainsAny(file, "\x00\r") {
		return nil, problem.Invalid.New("Save it as UTF-8, with LF or CRLF.", "dotenv: it has a NUL, as UTF-16 does, or lines that end in CR alone")
	}
	values, rest := map[string]string{}, file
	take := func(pattern *regexp.Regexp) []string {
		found := pattern.FindStringSubmatch(rest)
		if found != nil {
			rest = rest[len(found[0]):]
		}
		return found
	}
	for rest != "" {
		if take(blank) != nil {
			continue
		}
		line := file[:len(file)-len(rest)]
		name := take(assignment)
		var value []string
		if name != nil {
			if value = take(quoted); value == nil {
				value = take(bare)
			} else if take(blank) == nil {
				value = nil
			}
		}
		switch len(value) {
		case 0: // the line itself may be a secret
			return nil, problem.Invalid.New("Nothing was imported. Write NAME=value, and close each quote.", "dotenv: line %d is not an assignment", 1+strings.Count(line, "\n"))
		case 2:
			values[name[1]] = strings.TrimSpace(value[1])
		default:
			values[name[1]] = value[1] + value[2] + unescape.Replace(value[3])
		}
	}
	return values, nil
}
