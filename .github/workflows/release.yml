# Builds a binary and a wheel for each platform. A version tag also gathers them in a draft release.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  build:
    name: ${{ matrix.name }}
    strategy:
      fail-fast: false
      matrix:
        # Linux builds in manylinux images, so that the binary needs no glibc newer than the wheel's tag says.
        include:
          - name: linux-x86_64
            runner: ubuntu-24.04
            container: quay.io/pypa/manylinux_2_28_x86_64
            platform: manylinux_2_28_x86_64
          - name: linux-arm64
            runner: ubuntu-24.04-arm
            container: quay.io/pypa/manylinux_2_28_aarch64
            platform: manylinux_2_28_aarch64
          - name: macos-x86_64
            runner: macos-15-intel
            platform: macosx_11_0_x86_64
          - name: macos-arm64
            runner: macos-15
            platform: macosx_11_0_arm64
    runs-on: ${{ matrix.runner }}
    container: ${{ matrix.container }}
    defaults:
      run:
        shell: bash
    env:
      CARGO_PROFILE_RELEASE_STRIP: symbols
      FRESNEL_WHEEL_PLATFORM: ${{ matrix.platform }}
      MACOSX_DEPLOYMENT_TARGET: "11.0"
      PYTHON: python3.11
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        if: runner.os == 'macOS'
        with:
          python-version: "3.11"
      - uses: dtolnay/rust-toolchain@master
        with:
          toolchain: "1.95"
      - name: Build the wheel, and with it the binary
        run: |
          "$PYTHON" -m pip wheel --verbose --no-deps --wheel-dir out ./sdks/python
          tar -czf "out/fresnel-${{ matrix.name }}.tar.gz" LICENSE -C target/release fresnel
      - name: Run jobs from the installed wheel
        run: sdks/python/check-install out/*.whl
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.name }}
          path: out/
          if-no-files-found: error

  release:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          merge-multiple: true
      - name: Check that the tag is the version that was built
        run: ls fresnel_beam-"${GITHUB_REF_NAME#v}"-*.whl
      - name: Draft the release
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          sha256sum -- *.whl *.tar.gz >SHA256SUMS
          gh release create "$GITHUB_REF_NAME" --repo "$GITHUB_REPOSITORY" --draft --generate-notes -- *
