#!/bin/sh
# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#
# Build the SDK with ASan and UBSan, and run its tests on the host and in a guest.
set -eu

build=$PWD/build/sanitize
cmake -S . -B "$build" -G Ninja -DSYSCALLBPF_TESTS=ON -DSYSCALLBPF_SANITIZE=ON \
	-DSYSCALLBPF_NETISO=OFF >&2
cmake --build "$build" --target libsyscallbpf/all tools/syscallbpf/all examples/all >&2

# A leak is found when a test's process exits, which is after Criterion has its result.
reports=$(mktemp -d)
trap 'rm -rf "$reports"' EXIT
chmod 1777 "$reports"
PATH=$build/bin:$PATH
export ASAN_OPTIONS="log_path=$reports/asan" UBSAN_OPTIONS="log_path=$reports/ubsan"

in_guest() {
	tools/vm --no-build --fail-on-warning --timeout 3000 --rw "$reports" -- \
		env PATH="$PATH" ASAN_OPTIONS="$ASAN_OPTIONS" UBSAN_OPTIONS="$UBSAN_OPTIONS" "$@"
}

status=0
libsyscallbpf-host-tests --tap=- || status=1
syscallbpf-value-tests --tap=- || status=1
in_guest libsyscallbpf-kernel-tests --tap=- --jobs 1 || status=1
in_guest pytest --tap tools/syscallbpf/tests/guest || status=1

echo 1..1
if [ -n "$(ls "$reports")" ]; then
	sed 's/^/# /' "$reports"/*
	printf 'not '
fi
echo ok 1 the sanitizers report nothing
exit $status
