#!/bin/sh
# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
# arena.sh BIN SCRIPT runs a benchmark so that it leaves the machine as it was. The "host" that the
# script sees is a network namespace of its own, and its root a tmpfs, with the real one at /host.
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
	setsid unshare --net --mount sh "$0" inside "$1" "$folder" "$2" <&3 3<&- &
	inside=$!
	trap 'kill -TERM -$inside' HUP INT TERM
	status=0
	wait $inside || status=$?
	trap '' HUP INT TERM
	wait
	"$1/bench-pod" rm
	rmdir "$folder"
	exit $status
fi

# In a guest, every link and open() on the real root waits for the host. So whatever is timed, and
# the libraries that it needs, are copied. Other programs find theirs in /usr.
mount -n -t tmpfs -o mode=755 bench "$3"
cd "$3"
mkdir -p host tmp/bench/bin
mount -n --rbind / host
for folder in dev etc proc run sys usr var; do
	mkdir $folder
	mount -n --rbind /$folder $folder
done
ln -s usr/bin usr/sbin .
(cd "$2" && cp netiso netisod bench-netkit bench-pod bench-start bench-work \
	/usr/bin/true /usr/bin/unshare "$3/tmp/bench/bin")
ldd "$2/netisod" | grep -o '/[^ ]*' | xargs cp --parents -t .
cp /etc/ld.so.cache .
mount -n --bind ld.so.cache etc/ld.so.cache

# No device announces itself. Only the addresses that a benchmark adds exist.
echo 1 >/proc/sys/net/ipv6/conf/default/addr_gen_mode
ip link set lo up

exec chroot . env -C /tmp/bench LC_ALL=C PATH=/tmp/bench/bin:/usr/sbin:/usr/bin sh -ec "
trap 'trap \"\" HUP TERM; test ! -e /run/netiso || netiso down --force >&2' EXIT
trap 'exit 1' HUP TERM
$4"
