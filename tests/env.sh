# Sourced from the project's root. Sets `cache`, and puts a Python with the test tools on the path.

cache="${XDG_CACHE_HOME:-$HOME/.cache}/unbraid"

if ! cmp -s tests/requirements.txt "$cache/venv/requirements.txt"; then
  python3 -m venv --clear "$cache/venv"
  "$cache/venv/bin/pip" install --quiet --disable-pip-version-check -r tests/requirements.txt
  cp tests/requirements.txt "$cache/venv/requirements.txt"
fi
export PATH="$cache/venv/bin:$PATH"
export PYTHONDONTWRITEBYTECODE=1
