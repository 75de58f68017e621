package files

import (
	"slices"
	"strings"
)

// languages has a line for each that is not just its extension: its names, then how its files' names end.
const languages = `c: .c .h
cpp c++: .cpp .cc .cxx .hpp .hh .hxx .h
csharp cs: .cs
css: .css .scss
docker dockerfile: Dockerfile .dockerfile
elixir: .ex .exs
erlang: .erl .hrl
golang: .go
haskell: .hs .lhs
html: .html .htm
js javascript: .js .jsx .mjs .cjs .vue
kotlin: .kt .kts
make makefile: Makefile makefile .mk
md markdown: .md .markdown .mdx
perl: .pl .pm
protobuf: .proto
py python: .py .pyi
ruby rb: .rb .gemspec Gemfile Rakefile
rust: .rs
sh shell bash: .sh .bash .zsh
terraform tf: .tf .tfvars
ts typescript: .ts .tsx .mts .cts
yaml yml: .yaml .yml`

// suffixesOf returns how the names of a language's files end. Every name ends as those of no language do.
func suffixesOf(language string) []string {
	if language == "" {
		return []string{""}
	}
	for line := range strings.Lines(languages) {
		if names, suffixes, _ := strings.Cut(line, ":"); slices.Contains(strings.Fields(names), strings.ToLower(language)) {
			return strings.Fields(suffixes)
		}
	}
	return []string{"." + strings.TrimPrefix(language, ".")}
}
