name: CI

on:
  pull_request:
  push:
    branches: [main]
    tags: ["v*"]

env:
  BASE: ghcr.io/flant/shell-operator:v1.20.3
  ISTIO: 1.30.3
  ISTIO_HUB: docker.io/istio

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # the test of an upgrade builds the last release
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
          sudo apt-get install -y musl # it is linked for Alpine
          shell-operator version
      - name: Take Istio from its release and its images
        run: |
          release=https://github.com/istio/istio/releases/download/$ISTIO
          curl -fsSL "$release/istio-$ISTIO-linux-amd64.tar.gz" | tar -xz -C "$RUNNER_TEMP"
          cd "$RUNNER_TEMP/istio-$ISTIO"
          docker create --name pilot "$ISTIO_HUB/pilot:$ISTIO"
          docker create --name proxy "$ISTIO_HUB/proxyv2:$ISTIO"
          docker cp pilot:/usr/local/bin/pilot-discovery bin/
          docker cp proxy:/usr/local/bin/pilot-agent bin/
          docker cp proxy:/usr/local/bin/envoy bin/
          docker cp proxy:/var/lib/istio/envoy/envoy_bootstrap_tmpl.json .
          echo "ISTIO_DIR=$PWD" >> "$GITHUB_ENV"
          echo "$PWD/bin" >> "$GITHUB_PATH"
      - name: Run every check
        run: sudo env "PATH=$PATH" "BASE=$BASE" "ISTIO_DIR=$ISTIO_DIR" .ci/run

  publish:
    if: github.ref_type == 'tag'
    needs: test
    runs-on: ubuntu-24.04
    permissions:
      contents: read
      packages: write
    steps:
      - uses: actions/checkout@v4
      - name: Push the image, and a chart that names it
        env:
          TOKEN: ${{ github.token }}
        run: |
          version=${GITHUB_REF_NAME#v} registry=ghcr.io/${GITHUB_REPOSITORY_OWNER,,}
          if ! grep -qx "version = \"$version\"" pyproject.toml; then
            echo "The tag is not the version in pyproject.toml." && exit 1
          fi
          docker login ghcr.io -u "$GITHUB_ACTOR" --password-stdin <<< "$TOKEN"
          docker build --build-arg BASE -t "$registry/meshhooks:$version" .
          docker push "$registry/meshhooks:$version"
          sed -i "s|^  registry: localhost|  registry: $registry|" deploy/chart/values.yaml
          helm package deploy/chart --version "$version" --app-version "$version"
          helm registry login ghcr.io -u "$GITHUB_ACTOR" --password-stdin <<< "$TOKEN"
          helm push "meshhooks-$version.tgz" "oci://$registry/charts"
