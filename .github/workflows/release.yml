# Attaches archives, wheels and npm tarballs to the GitHub release of a version tag. Publishes to no registry.
name: Release

on:
  push:
    tags: ["v[0-9]+.[0-9]+.[0-9]+*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  RUSTUP_TOOLCHAIN: "1.95.0"
  MATURIN_VERSION: "1.16.0"

jobs:
  build:
    name: Build ${{ matrix.platform }}
    runs-on: ${{ matrix.runner }}
    strategy:
      matrix:
        # Native runners, so that each binary is started before it is released.
        include:
          - { platform: linux-x64, runner: ubuntu-24.04 }
          - { platform: linux-arm64, runner: ubuntu-24.04-arm }
          - { platform: darwin-x64, runner: macos-15-intel }
          - { platform: darwin-arm64, runner: macos-15 }
          - { platform: win32-x64, runner: windows-2025 }
    env:
      PLATFORM: ${{ matrix.platform }}
    steps:
      # The binary embeds text files, which must be the same bytes on every platform.
      - name: Keep line endings
        run: git config --global core.autocrlf false

      - uses: actions/checkout@v6
        with:
          persist-credentials: false

      - name: Install Rust
        run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal --no-self-update

      - name: Build the binary and the wheel
        run: |
          binary=$(packaging/build.sh pipx run "maturin==$MATURIN_VERSION" build --out dist)
          echo "BINARY=$binary" >>"$GITHUB_ENV"

      - name: Check the version against the tag
        run: diff <(echo "agentlay ${GITHUB_REF_NAME#v}") <("$BINARY" --version)

      - name: Pack the archive
        run: |
          name=agentlay-${GITHUB_REF_NAME#v}-$PLATFORM
          mkdir -p "$name/man"
          cp "$BINARY" LICENSE-APACHE LICENSE-MIT "$name"
          cp man/*.1 "$name/man"
          if [[ $RUNNER_OS == Windows ]]; then
            7z a "dist/$name.zip" "$name"
          else
            tar -czf "dist/$name.tar.gz" "$name"
          fi

      - name: Pack the npm tarballs
        run: |
          packaging/npm/pack.sh "$BINARY" "$PLATFORM" dist
          # Every job packs the same launcher; keep one.
          [[ $PLATFORM == linux-x64 ]] || rm "dist/agentlay-${GITHUB_REF_NAME#v}.tgz"

      - uses: actions/upload-artifact@v6
        with:
          name: ${{ matrix.platform }}
          path: dist
          if-no-files-found: error

  release:
    name: Attach to the release
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v7
        with:
          path: dist
          merge-multiple: true

      - name: Upload
        working-directory: dist
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          PRERELEASE: ${{ contains(github.ref_name, '-') }}
        run: |
          sha256sum -- agentlay* >SHA256SUMS
          # It exists already on a re-run, or when the tag was made from the releases page.
          gh release view "$GITHUB_REF_NAME" >/dev/null 2>&1 ||
            gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes --prerelease="$PRERELEASE"
          gh release upload "$GITHUB_REF_NAME" --clobber ./*
