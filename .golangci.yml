version: "2"
linters:
  default: standard
  enable: [bodyclose, copyloopvar, errorlint, misspell, nolintlint, unconvert, usestdlibvars]
  exclusions:
    presets: [std-error-handling]
    paths: [node_modules]
formatters:
  enable: [gofmt, golines]
  settings:
    golines: { max-len: 120, shorten-comments: false, reformat-tags: false }
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
