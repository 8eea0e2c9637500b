# Sourced from the project's root. Sets `cache`, and puts a Python with the test tools on the path.

cache="${XDG_CACHE_HOME:-$HOME/.cache}/unbraid"

if ! cmp -s tests/requirements.txt "$cache/venv/requirements.txt"; then
  python3 -m venv --clear "$cache/venv"
  "$cache/venv/bin/pip" install --quiet --disable-pip-version-check -r tests/requirements.txt
  cp tests/requirements.txt "$cache/venv/requirements.txt"
fi
export PATH="$cache/venv/bin:$PATH"
export PYTHONDONTWRITEBYTECODE=1

# debian FILE PACKAGE...: installs the packages unless that file or program is there.
debian() {
  [[ -e $1 ]] || command -v "$1" > /dev/null || {
    apt-get update --quiet=2
    DEBIAN_FRONTEND=noninteractive apt-get install --quiet=2 --yes --no-install-recommends "${@:2}"
  }
}

# conda_forge PROGRAM:PACKAGE...: puts each program that is missing on the path.
conda_forge() {
  local program missing=() action=create
  export PATH="$PATH:$cache/programs/bin"
  for program in "$@"; do
    command -v "${program%%:*}" > /dev/null || missing+=("${program#*:}")
  done
  [[ -d $cache/programs/conda-meta ]] && action=install
  ((${#missing[@]} == 0)) ||
    micromamba "$action" --quiet --yes --prefix "$cache/programs" --channel conda-forge "${missing[@]}"
}

# Sets CLASSPATH to Debian's Lucene 8, and installs that and a JDK if they are missing.
lucene() {
  debian javac default-jdk-headless
  debian /usr/share/doc/liblucene8-java liblucene8-java
  CLASSPATH=$(printf '%s:' /usr/share/java/lucene-{core,analyzers-common,queryparser}-8*.jar)
  export CLASSPATH="${CLASSPATH%:}"
}

# Builds the binary and the native module, and sets UNBRAID_BINARY and an absolute CARGO_TARGET_DIR.
build() {
  CARGO_TARGET_DIR=$(realpath --canonicalize-missing "${CARGO_TARGET_DIR:-target}")
  export CARGO_TARGET_DIR UNBRAID_BINARY="$CARGO_TARGET_DIR/debug/unbraid"
  cargo build --locked --workspace
}

# package FOLDER: puts the Python package on Python's path, with the native module that cargo has built in FOLDER.
package() {
  local home="$cache/package/${1##*/}"
  rm -rf "$home"
  mkdir -p "$home/unbraid"
  ln -s "$PWD"/python/unbraid/* "$home/unbraid"
  ln -s "$(realpath "$1/lib_native.so")" "$home/unbraid/_native.abi3.so"
  export PYTHONPATH="$home"
}
