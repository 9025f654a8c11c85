#!/bin/sh
# Installs the programs that the tests start, where apt and root allow. Elsewhere it says how.
set -eu

has() {
    for program; do command -v "$program" >/dev/null && return; done
    return 1
}

missing=""
has initdb /usr/lib/postgresql/*/bin/initdb || missing="$missing postgresql"
has redis-server || missing="$missing redis-server"
has chromium chromium-browser google-chrome || missing="$missing chromium"
has nginx /usr/sbin/nginx || missing="$missing nginx"
has pgbouncer /usr/sbin/pgbouncer || missing="$missing pgbouncer"
has npm || missing="$missing npm"
[ -n "$missing" ] || exit 0

if [ "$(id -u)" = 0 ] && has apt-get; then
    apt-get update -qq
    # shellcheck disable=SC2086
    DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends $missing >/dev/null
    # It makes the browser tests faster, but not every distribution has it.
    apt-get install -qq --no-install-recommends chromium-headless-shell >/dev/null 2>&1 || true
else
    echo "Missing:$missing. The tests that need them will be skipped, and listed."
    echo "To get them: sudo apt install$missing (or the same with brew)."
fi
