name: CI

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 75
    env:
      BASE: ghcr.io/flant/shell-operator:v1.20.3
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-go@v5
        with:
          go-version: stable
          cache: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - name: Build the image on the real base, and copy the runtime out of it
        run: |
          docker build --build-arg BASE -t meshhooks .
          docker create --name runtime meshhooks
          sudo docker cp runtime:/shell-operator /usr/local/bin/shell-operator
          shell-operator version
      - name: Run every check
        run: sudo env "PATH=$PATH" "BASE=$BASE" .ci/run
