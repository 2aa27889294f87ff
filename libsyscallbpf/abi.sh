#!/bin/sh
# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#
# Usage: abi.sh LIBRARY [--update]
# Fails if the shared LIBRARY differs from the recorded ABI in anything but additions.
set -eu

here=$(dirname "$0")
recorded=$here/libsyscallbpf.abi
current=$(mktemp)
trap 'rm -f "$current"' EXIT

abidw --headers-dir "$here/include" --drop-private-types --exported-interfaces-only \
	--no-corpus-path --no-comp-dir-path --no-show-locs --no-elf-needed --type-id-style hash \
	--short-locs "$1" >"$current"
if [ "${2-}" = --update ]; then
	cat "$current" >"$recorded"
else
	abidiff --no-added-syms "$recorded" "$current"
fi
