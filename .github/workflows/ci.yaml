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
      contents: write # for the release's files
      packages: write
    steps:
      - uses: actions/checkout@v4
      - uses: docker/setup-qemu-action@v3
      - uses: docker/setup-buildx-action@v3
      - name: Check that the tag is the version
        run: |
          if ! grep -qx "version: ${GITHUB_REF_NAME#v}" deploy/chart/Chart.yaml; then
            echo "The tag is not the version in pyproject.toml." && exit 1
          fi
          echo "VERSION=${GITHUB_REF_NAME#v}" >> "$GITHUB_ENV"
          echo "REGISTRY=ghcr.io/${GITHUB_REPOSITORY_OWNER,,}" >> "$GITHUB_ENV"
      - name: Build the wheel, and a chart that names the image
        run: |
          pip wheel --no-deps -w dist .
          sed -i "s|^  registry: localhost|  registry: $REGISTRY|" deploy/chart/values.yaml
          helm package deploy/chart -d dist
      - name: Push the image and the chart, and attach the files to a release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          docker login ghcr.io -u "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
          docker buildx build --build-arg BASE --platform linux/amd64,linux/arm64 \
            --label "org.opencontainers.image.version=$VERSION" -t "$REGISTRY/meshhooks:$VERSION" --push .
          helm registry login ghcr.io -u "$GITHUB_ACTOR" --password-stdin <<< "$GH_TOKEN"
          helm push "dist/meshhooks-$VERSION.tgz" "oci://$REGISTRY/charts"
          gh release create "$GITHUB_REF_NAME" dist/* --notes "See CHANGELOG.md."
