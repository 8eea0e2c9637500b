# Builds the wheels and the archives. For a tag, it attaches them to a draft release.
# docs/releases.md says which of these builds have been run.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

env:
  # The assembly of aws-lc would need NASM on Windows.
  AWS_LC_SYS_PREBUILT_NASM: "1"
  RUST: "1.95"

defaults:
  run:
    shell: bash

jobs:
  build:
    strategy:
      fail-fast: false
      matrix:
        what: [wheel, archive]
        system: [ubuntu-22.04, ubuntu-22.04-arm, macos-15, macos-15-intel, windows-2025]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 180
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: rustup toolchain install "$RUST" --profile minimal && rustup default "$RUST"

      - if: matrix.what == 'archive'
        run: python scripts/release.py --out dist
      - if: matrix.what == 'archive'
        name: Try the archive
        run: |
          mkdir unpacked
          tar -xf dist/*.tar.gz -C unpacked --strip-components 1
          cd unpacked
          bin/unbraid label examples/order-to-cash.csv --out cases.xes
          test "$(grep -c '<trace>' cases.xes)" = 140

      - if: matrix.what == 'wheel'
        run: python scripts/release.py notices
      - if: matrix.what == 'wheel'
        uses: PyO3/maturin-action@v1
        with:
          args: --release --out dist
          manylinux: 2_28
          rust-toolchain: ${{ env.RUST }}
      - if: matrix.what == 'wheel'
        name: Try the wheel
        run: |
          python -m pip install dist/*.whl
          cd examples
          python -c 'import unbraid; assert unbraid.discover("order-to-cash.csv").rules[0].cases == 140'
          unbraid label order-to-cash.csv --out cases.xes
          test "$(grep -c '<trace>' cases.xes)" = 140

      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.what }}-${{ matrix.system }}
          path: dist
          if-no-files-found: error

  draft:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-22.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --verify-tag --notes "See CHANGELOG.md."
        env:
          GH_REPO: ${{ github.repository }}
          GH_TOKEN: ${{ github.token }}
