package main

import (
	"strings"
	"testing"

	"github.com/boxgate/boxgate/policies/abi"
	"github.com/boxgate/boxgate/policies/sdk"
)

// request reads "[cwd:] word...", giving each word the kind that a shell would.
func request(line string) *sdk.Request {
	req := &sdk.Request{Cwd: "/work"}
	for i, text := range strings.Fields(line) {
		word := sdk.Word{Text: text}
		switch {
		case i == 0 && strings.HasSuffix(text, ":"):
			req.Cwd = strings.TrimSuffix(text, ":")
			continue
		case strings.ContainsAny(text, "$~"):
			word.Kind = sdk.Unresolved
		case strings.ContainsAny(text, "*?"):
			word.Kind = sdk.Glob
		}
		req.Argv = append(req.Argv, word)
	}
	if req.Argv[0].Kind == sdk.Literal {
		req.Program = req.Argv[0].Text
	}
	return req
}

func TestDenies(t *testing.T) {
	for reason, lines := range map[string][]string{
		"force push": {
			"git push --force", "git push -f", "git push -fu origin main", "git push -uf", "/usr/bin/git push origin main -f",
			"git push --force-with-lease", "git push --force-with-lease=main:$sha", "git push --force-w", "git push --mirror",
			"git push --mir", "git push origin +main", "git push origin -- +$branch", "git -C app push -f",
			"git -c a=b --no-pager --git-dir .git push -f", "git push -f -o -n", "git push -fon", "git push -nf --no-dry-run",
		},
		"published": {
			"npm publish", "npm pub", "npm -w app publish", "npm --registry http://registry.test publish --access public",
			"npm publish --dry-run=false", "npm publish --dry-run false", "pnpm -r --filter app publish", "pnpm -w publish",
			"yarn publish", "yarn npm publish", "yarn workspace app npm publish", "yarn workspaces foreach -A npm publish",
			"bun publish", "cargo +nightly publish -p core", "~/.cargo/bin/cargo publish", "twine upload dist/*",
			"python3 -m twine upload dist/*", "gem push a.gem", "poetry publish --build", "poetry publish -n", "uv publish",
			"pnpm changeset publish", "yarn lerna publish", "pnpm -r exec npm publish", "bun x lerna publish", "@changesets/cli publish",
			"uv -q run twine upload dist/*", "uv tool run twine upload dist/*", "pdm run twine upload dist/*",
			"lerna@9 publish", "dotnet nuget push a.nupkg",
		},
		"wipe": {
			"rm -rf /", "rm -rf /*", "rm -fr --no-preserve-root //", "rm -R /work", "rm --recursive /work/", "rm /work -r",
			"rm -rf ~/*", "rm -rf $HOME/*", "rm -rf /work/*", "rm -rf /work/**", "rm -rf /wor?", "rm -rf /work/dist/..", "rm -rf -- .", "rm -rf *", "rm -rf ./*",
			"rm -rf ..", "rm -rf ../../..", "rm -rf ../work", "rm -rf dist *", "/work/a: rm -rf ..", "/work/a/b: rm -rf ../../*",
			"/: rm -rf work", "/tmp: rm -rf ../work", ": rm -rf /work", "find /work -delete", "find -delete",
			"find -L / -xdev -delete", "find . -mindepth 1 -delete", "find . -type f -delete", "find . -delete -name a",
			"find /work -maxdepth 1 -exec rm -rf {} +",
		},
	} {
		for _, line := range lines {
			if v := judge(request(line)); v.Decision != abi.Deny || !strings.Contains(v.Reason, reason) {
				t.Errorf("%s: got %+v, want a denial about %q", line, v, reason)
			}
		}
	}
}

func TestAllowsEverydayWork(t *testing.T) {
	for _, line := range []string{
		"git", "git push", "git push -u origin main", "git push --follow-tags", "git push --force-if-includes",
		"git push --no-force", "git push -n -f", "git push -o +ci", "git push -ofast", "git push origin fix+test",
		"git commit -m push --force", "git stash push -f", "git -C push fetch -f", "git checkout -f", "echo git push -f",

		"npm", "npm run publish", "npm run publish-docs", "npm install publish", "npm -g install publish", "npm pack",
		"npm publish --dry-run", "npm publish --help", "pnpm --filter publish build", "yarn workspace publish test",
		"pnpm changeset version", "pnpm run publish", "uv run publish", "pnpm add lerna publish",
		"yarn add publish", "cargo publish -n", "cargo test publish", "twine check dist/*", "python -m pytest", "gem build",

		"rm -rf node_modules", "rm -rf /work/dist", "rm -rf /work/dist/*", "rm -rf /workshop", "rm -rf $tmp", "rm -rf $tmp/..",
		"rm -rf $tmp/*", "rm -rf *.log", "rm -rf */node_modules", "rm -rf work", "rm -f *", "rm -- -r *", "rm -rf /tmp/*",
		"/work/build: rm -rf *", "/work/a/b: rm -rf ..", "/tmp: rm -rf * work", "/workshop: rm -rf *", ": rm -rf * ..",
		"find /work", "find . -name *.pyc -delete", "find . -type d -empty -delete", "find dist -delete", "find . -exec ls {} +",

		"$CC main.c",
	} {
		if v := judge(request(line)); v.Decision != abi.Allow {
			t.Errorf("%s: got %+v", line, v)
		}
	}
}
