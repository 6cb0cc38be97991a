name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-go@v7
        with:
          go-version: "1.27"
          check-latest: true
          cache-dependency-path: "**/*.sum"
      - uses: mamba-org/setup-micromamba@v3
      # Both Argo CD builds, and the pinned programs.
      - uses: actions/cache@v6
        with:
          path: ~/.cache/tiphys
          key: lab-${{ hashFiles('lab/*.mod', 'lab/tools*.txt') }}
      - run: .ci/run
