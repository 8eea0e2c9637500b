# The chores of the project. See CONTRIBUTING.md.

set positional-arguments
set shell := ["bash", "-euc"]

[private]
default:
    @just --list --unsorted

# Format Rust and Python
fix:
    cargo fmt --all
    source tests/env.sh && ruff format --no-cache --config tests/pyproject.toml tests scripts
    source tests/env.sh && ruff format --no-cache python examples

# Check formatting, lints, licences and sources
check:
    cargo fmt --all --check
    tests/lint/run
    cargo clippy --locked --workspace --all-targets -- --deny warnings

# Run the Rust tests, or those with a name
test *name:
    cargo test --workspace "$@"

# Run one of the other suites, such as intake, or the benchmark, which is bench
suite name *arguments:
    tests/"$1"/run "${@:2}"

# Run every check, as CI does
ci:
    .ci/run

# Write the release archive, or with `wheel` the Python wheel, to target/dist
release *what:
    scripts/release.py "$@"
