name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
          micromamba-binary-path: /home/runner/.local/bin/micromamba
      - name: Install what needs root
        run: |
          sudo apt-get update
          sudo apt-get install --yes bubblewrap podman runc uidmap tmux zsh fish
          # Ubuntu keeps ordinary users from making the namespaces that bubblewrap needs.
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
          sudo modprobe fuse
      - run: rustup default 1.95 && rustup component add clippy rustfmt
      - run: .ci/run
        env:
          CORDON_CHROMIUM: /usr/bin/google-chrome
