name: Packages
on:
  push:
    tags: ["v*"]
permissions:
  contents: read
jobs:
  build:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - run: make dist npm
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: |
            dist/*.vsix
            dist/npm/*.tgz
