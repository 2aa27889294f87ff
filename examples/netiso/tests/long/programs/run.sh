#!/bin/sh
# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#
# Builds the test programs here, where that is quick, and runs the tests in a guest.
set -eu

here=$(dirname "$0")
out=$PWD/build/netiso-programs
mkdir -p "$out"
musl-gcc -static -o "$out/musl" "$here/hello.c"
gcc -m32 -static -o "$out/i386" "$here/hello.c"
gcc -D_GNU_SOURCE -DWITH_IO_URING -o "$out/io_uring" "$here/hello.c" -luring
CGO_ENABLED=0 go build -o "$out/go" "$here/hello.go"
javac -d "$out" "$here/Hello.java"
exec tools/vm --fail-on-warning --memory 3G -- env "PROGRAMS=$out" \
	"$(command -v pytest)" --tap "$here" "$here/../../test_nginx.py" "$@"
