# Runs the README's test command on each system. This workflow has not been run: see docs/development.md.
name: Tests
on: [push, pull_request]
permissions:
  contents: read
jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 45
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.13"
      - uses: actions/setup-node@v4
        with:
          node-version: "22"
      # The runner has no GPU, and Windows' own OpenGL stops at 1.1. Windows looks beside python.exe first.
      - name: Install Mesa
        if: runner.os == 'Windows'
        run: |
          /c/msys64/usr/bin/pacman -Sy --noconfirm mingw-w64-ucrt-x86_64-mesa
          cp -n /c/msys64/ucrt64/bin/*.dll "$pythonLocation" || test -f "$pythonLocation/opengl32.dll"
          echo GALLIUM_DRIVER=llvmpipe >> "$GITHUB_ENV"
      - run: scripts/test -q
