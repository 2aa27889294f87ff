#!/bin/sh
# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
# arena.sh BIN SCRIPT runs a benchmark so that it leaves the machine as it was. The "host" that the
# script sees is a network namespace of its own, and its folder a tmpfs that holds the programs.
set -eu

pods=/sys/fs/cgroup/syscallbpf-bench

if [ "$1" != inside ]; then
	if [ -e /run/netiso ]; then
		echo 'netiso is up, and the benchmark needs its own: run "netiso down" first' >&2
		exit 1
	fi
	# Also the lock against a second benchmark.
	mkdir $pods
	folder=$(mktemp -d /tmp/bench.XXXXXX)
	# With stdin, which tools/profile answers on.
	exec 3<&0
	unshare --net --mount sh "$0" inside "$1" "$folder" "$2" <&3 3<&- &
	inside=$!
	trap 'kill $inside' HUP INT TERM
	status=0
	wait $inside || { status=$? && wait; }
	"$1/bench-pod" rm
	rmdir "$folder"
	exit $status
fi

mount -t tmpfs -o mode=755 bench "$3"
cd "$3"
mkdir bin
for program in netiso netisod bench-netkit bench-pod bench-start bench-work; do
	cp "$2/$program" bin
done
PATH=$PWD/bin:$PATH
# No device announces itself. Only the addresses that a benchmark adds exist.
echo 1 >/proc/sys/net/ipv6/conf/default/addr_gen_mode
ip link set lo up

trap 'trap "" HUP TERM; test ! -e /run/netiso || netiso down --force >&2' EXIT
trap 'exit 1' HUP TERM
eval "$4"
