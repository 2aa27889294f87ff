#!/bin/sh
# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#
# Build the Debian packages from a copy of the checkout. In a guest, install them, follow the
# tutorial with nothing else on PATH, and remove them.
set -eu

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch/source"
git ls-files -z | tar --null -T - -cf - | tar -C "$scratch/source" -xf -

echo 1..5
(cd "$scratch/source" && dpkg-buildpackage --build=binary --no-sign) >&2
echo ok 1 the packages build

version=$(dpkg-parsechangelog --show-field Version)
[ "$(syscallbpf --version)" = "syscallbpf $version" ]
echo "ok 2 their version is the library's"

# The project has no mail address, and Doxygen brings its own copy of jQuery.
lintian --allow-root --fail-on error --suppress-tags bogus-mail-host,embedded-javascript-library \
	"$scratch"/*.changes >&2
echo ok 3 lintian finds no error

for route in pkg-config cmake; do
	docs/tests/extract_tutorial.py $route "$scratch/$route"
done
# shellcheck disable=SC2016 # expanded in the guest
tools/vm --no-build --fail-on-warning --timeout 1800 -- env PATH=/usr/sbin:/usr/bin:/sbin:/bin sh -ec '
	exec 3>&1 >&2
	rm -f /var/lib/man-db/auto-update
	dpkg --install "$0"/*.deb
	for route in pkg-config cmake; do
		"$0/$route/build.sh"
		"$0/$route/check.sh"
	done
	netiso --version
	echo ok 4 the tutorial works from the packages, with pkg-config and with CMake >&3

	dpkg --purge $(for deb in "$0"/*.deb; do dpkg-deb --field "$deb" Package; done)
	if ls -d /usr/bin/syscallbpf /usr/include/syscallbpf* /usr/lib/*/*syscallbpf* 2>/dev/null | grep .
	then exit 1
	fi
	echo ok 5 purging them leaves nothing >&3' "$scratch"
