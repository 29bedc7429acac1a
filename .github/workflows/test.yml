name: Test
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read
jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version-file: go.mod
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - name: Install bubblewrap, and allow it user namespaces
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install -y bubblewrap
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - if: runner.os != 'Windows'
        run: make test
      - if: runner.os == 'Windows'
        shell: bash
        run: |
          npm ci
          go build -o dist/programs/ ./cmd/roo-mcp-sidecar ./test/fakeserver
          SIDECAR_TEST_PROGRAMS="$(pwd -W)/dist/programs" go test ./prompt/... ./test/windows
