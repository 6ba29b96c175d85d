# Runs the tests on each system, with the commands that a developer would use.
name: Tests

on:
  workflow_dispatch:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-latest, python: "3.11", command: test-on 3.11 }
          - { os: ubuntu-latest, python: "3.12", command: test-on 3.12 }
          - { os: ubuntu-latest, python: "3.13", command: test-on 3.13 }
          - { os: ubuntu-latest, python: "3.14", command: test-on 3.14 }
          - { os: windows-latest, python: "3.11", command: test-on 3.11 }
          - { os: windows-latest, python: "3.14", command: test-on 3.14 }
          - { os: macos-latest, python: "3.11", command: test-on 3.11 }
          - { os: macos-latest, python: "3.14", command: test-on 3.14 }
          - { os: ubuntu-latest, python: "3.11", command: test-plain }
          - { os: ubuntu-latest, python: "3.11", command: test-oldest }
          - { os: ubuntu-latest, python: "3.11", command: lint }
    name: ${{ matrix.command }} on ${{ matrix.os }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: ${{ matrix.python }}
      # Unlike `test`, `test-on` fails if nothing could be compiled.
      - run: python dev.py ${{ matrix.command }}
