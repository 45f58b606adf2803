# A tag vX.Y.Z publishes a release. A run by hand only builds and tests the packages.
name: release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

defaults:
  run:
    shell: bash -leo pipefail {0}

env:
  # The repository variable IMAGE, such as registry.example.com/team/tenon.
  IMAGE: ${{ vars.IMAGE }}

jobs:
  build:
    strategy:
      matrix:
        include:
          - {arch: amd64, runner: ubuntu-24.04}
          - {arch: arm64, runner: ubuntu-24.04-arm}
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Check the settings and the tag
        run: |
          : "${IMAGE:?set the repository variable IMAGE}"
          version=$(sed -n 's/^project(tenon VERSION \([0-9.]*\).*/\1/p' CMakeLists.txt)
          if [ "$GITHUB_REF_TYPE" = tag ] && [ "$GITHUB_REF_NAME" != "v$version" ]; then
            echo "::error::The tag is $GITHUB_REF_NAME, but CMakeLists.txt says $version"
            exit 1
          fi
      - uses: mamba-org/setup-micromamba@v2
      - run: make dist
      - name: Test the packages
        run: |
          # The tests hide the toolchain in a namespace of their own.
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
          make build TARGETS=tenon-sandbox
          PATH="$PWD/.env/bin:$PATH" TENON_DIST=dist pytest tests/e2e/test_packages.py
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.arch }}
          path: dist/
          if-no-files-found: error

  publish:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    timeout-minutes: 20
    permissions:
      contents: write
      packages: write
    steps:
      - uses: actions/download-artifact@v4
      - uses: mamba-org/setup-micromamba@v2
        with:
          environment-name: release
          create-args: crane kubernetes-helm
      - name: Gather the files
        run: |
          mkdir dist
          for arch in arm64 amd64; do
            (cd "$arch" && sha256sum --check SHA256SUMS && cp tenon-* ../dist/)
          done
          cd dist && sha256sum tenon-* > SHA256SUMS
      - name: Push the image and the chart
        env:
          USERNAME: ${{ vars.REGISTRY_USERNAME || github.actor }}
          PASSWORD: ${{ secrets.REGISTRY_PASSWORD || github.token }}
        run: |
          version=${GITHUB_REF_NAME#v}
          crane auth login "${IMAGE%%/*}" --username "$USERNAME" --password-stdin <<< "$PASSWORD"
          helm registry login "${IMAGE%%/*}" --username "$USERNAME" --password-stdin <<< "$PASSWORD"
          for arch in amd64 arm64; do
            mkdir "layout-$arch"
            tar -xf "dist/tenon-$version-linux-$arch.oci.tar" -C "layout-$arch"
            crane push "layout-$arch" "$IMAGE:$version-$arch"
          done
          crane index append --tag "$IMAGE:$version" \
            --manifest "$IMAGE:$version-amd64" --manifest "$IMAGE:$version-arm64"
          helm push "dist/tenon-$version.tgz" "oci://${IMAGE%/*}/charts"
      - name: Create the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: gh release create "$GITHUB_REF_NAME" dist/* --repo "$GITHUB_REPOSITORY" --verify-tag --generate-notes
