version: "2"

run:
  build-tags: [nobadger, nomysql, nopgx, full]
  timeout: 20m

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - exhaustive
    - gocritic
    - intrange
    - misspell
    - modernize
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    exhaustive:
      default-signifies-exhaustive: true
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    presets: [std-error-handling]
    rules:
      # Tests state statuses and methods as they are on the wire.
      - path: ^tests/|_test\.go$
        linters: [usestdlibvars]
      # Their helpers close bodies when the test ends.
      - path: ^tests/
        linters: [bodyclose]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/boxgate/boxgate]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
