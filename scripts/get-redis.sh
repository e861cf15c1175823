#!/bin/sh
# Makes a real redis-server available to the tests, in TOOLS/bin unless one is on PATH. Never uses sudo.
set -u
mkdir -p "$1/bin"
tools=$(cd "$1" && pwd)

works() { PATH="$PATH:$tools/bin" redis-server --version >/dev/null 2>&1; }

from_conda() {
    for conda in micromamba mamba conda; do
        command -v $conda >/dev/null || continue
        rm -rf "$tools/redis"
        $conda create --yes --quiet --prefix "$tools/redis" --override-channels -c conda-forge redis-server &&
            ln -sf "$tools/redis/bin/redis-server" "$tools/redis/bin/redis-cli" "$tools/bin/" && return
    done
    return 1
}

# Unpacks the packages instead of installing them, so it needs no root and starts no service.
from_debian() (
    command -v apt-get >/dev/null || exit 1
    root="$tools/debian"
    rm -rf "$root" && mkdir -p "$root/lists/partial" "$root/cache/archives/partial" || exit 1
    apt="apt-get -qq -o Dir::State::Lists=$root/lists -o Dir::Cache=$root/cache -o Debug::NoLocking=1"
    $apt update
    $apt install --yes --download-only --no-install-recommends redis-server || exit 1
    for package in "$root"/cache/archives/*.deb; do dpkg-deb -x "$package" "$root" || exit 1; done
    libraries=$(printf '%s:' "$root"/usr/lib/*-linux-*)
    for program in redis-server redis-cli; do
        printf '#!/bin/sh\nLD_LIBRARY_PATH="%s" exec "%s" "$@"\n' "${libraries%:}" "$root/usr/bin/$program" \
            >"$tools/bin/$program"
        chmod +x "$tools/bin/$program"
    done
    rm -rf "$root/lists" "$root/cache"
)

from_homebrew() { command -v brew >/dev/null && brew install redis; }

works && exit 0
for way in from_conda from_debian from_homebrew; do
    $way && works && exit 0
done
cat >&2 <<'MESSAGE'
The tests need redis-server 7.0 or later on PATH, and it could not be fetched. Install it with one of:
  apt-get install redis-server
  brew install redis
  conda install -c conda-forge redis-server
MESSAGE
exit 1
