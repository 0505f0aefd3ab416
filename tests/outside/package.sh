#!/usr/bin/env bash
# Lints the .deb, unpacks it away from the checkout, verifies its unit, and runs its binary.
# Usage: package.sh PACKAGE.deb
set -euo pipefail

package=$(realpath "$1")
# The licence and the maintainer's address are for the project's owner to choose.
lintian --allow-root --fail-on error,warning \
    --suppress-tags malformed-contact,bogus-mail-host-in-debian-changelog,copyright-without-copyright-notice "$package"

root=$(mktemp -d)
trap 'rm -rf "$root"' EXIT
dpkg-deb --raw-extract "$package" "$root"
cd "$root"

test "$(dpkg-parsechangelog --file usr/share/doc/khepera/changelog.Debian.gz --show-field Version)" = "$(dpkg-deb --field "$package" Version)"
test -s usr/share/man/man1/khepera-run.1.gz
test -x lib/systemd/system-sleep/khepera
test -s usr/share/bash-completion/completions/khepera

sed "s|=\([-+]*\)/usr/bin/|=\1$root/usr/bin/|" lib/systemd/system/khepera@.service > khepera@.service
# It exits 0 on a misspelt setting, so anything that it says is a failure.
complaints=$(systemd-analyze verify --man=no "$root/khepera@lab.service" 2>&1)
test -z "$complaints" || { echo "$complaints" >&2; exit 1; }

XDG_STATE_HOME=$root usr/bin/khepera run --config usr/share/doc/khepera/example.toml --emulate --duration 60s | grep '^goal reached'
