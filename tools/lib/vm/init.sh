#!/bin/busybox sh
# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
# shellcheck shell=dash
#
# The guest's first process. It stays in the initramfs, and leaving it panics the kernel,
# which is how a failure here reaches the host.
set -e

host_fs() {
	mount -t 9p -o "trans=virtio,version=9p2000.L,msize=512000,access=any,$3" "$1" "$2"
}

# Called by /job for each --rw folder.
share() {
	mkdir -p "/root$2"
	host_fs "$1" "/root$2" cache=none
}

mkdir -p /proc /host /memory /root
mount -t proc proc /proc
mount -t devtmpfs dev /dev
host_fs host /host ro,cache=loose
mount -t tmpfs -o mode=755 memory /memory
mkdir /memory/upper /memory/work
mount -t overlay -o lowerdir=/host,upperdir=/memory/upper,workdir=/memory/work root /root

cd /root
mount -t proc proc proc
mount -t sysfs sys sys
mount -t cgroup2 cgroup2 sys/fs/cgroup
mount -t bpf bpf sys/fs/bpf
mount -t tracefs tracefs sys/kernel/tracing
mount -t securityfs securityfs sys/kernel/security
[ ! -d sys/kernel/debug ] || mount -t debugfs debugfs sys/kernel/debug
mount -t tmpfs -o mode=755 run run
mount -t devtmpfs dev dev
mkdir -m 1777 dev/pts dev/shm run/lock
mount -t devpts -o gid=5,mode=620,ptmxmode=666 devpts dev/pts
mount -t tmpfs shm dev/shm
mkdir run/home
cp -P /links/* dev
ip link set lo up

# Sets $directory, $token, $terminal and the command in "$@".
# shellcheck source=/dev/null
. /job

# A port can be open only once, so the command gets pipes, and /dev/stdout works.
mkfifo -m 666 /stdout /stderr
exec 3</dev/vport0p1 4>/dev/vport0p2 5>/dev/vport0p3
cat /stdout >&4 &
stdout_relay=$!
cat /stderr >&5 &
stderr_relay=$!
exec 6>/stdout 7>/stderr
if [ -n "${terminal?}" ]; then
	# shellcheck disable=SC2086 # the settings are separate words
	stty -F /dev/hvc0 $terminal
fi

# The kernel refuses user namespaces to a process that is merely chrooted, so the command's
# root must be the topmost mount on "/". This shell keeps the initramfs as its own.
mount -o move . /
set +e
if [ -n "$terminal" ]; then
	chroot . /usr/bin/setsid -wc /usr/bin/env -iC "${directory?}" "$@" \
		<>/dev/hvc0 >&0 2>&0 3<&- 4>&- 5>&- 6>&- 7>&-
else
	mkfifo -m 666 /stdin
	cat <&3 >/stdin 6>&- 7>&- &
	(exec setsid chroot . /usr/bin/env -iC "$directory" "$@" \
		</stdin >&6 2>&7 3<&- 4>&- 5>&- 6>&- 7>&-)
fi
status=$?

# Daemons may still hold the pipes.
exec 6>&- 7>&-
for process in /proc/[0-9]*; do
	case ${process#/proc/} in
	1 | "$stdout_relay" | "$stderr_relay") ;;
	*) kill -9 "${process#/proc/}" 2>/dev/null ;;
	esac
done
wait "$stdout_relay" "$stderr_relay"
printf '\377%s%03d' "${token?}" "$status" >&4
printf '\377%s%03d' "$token" "$status" >&5
sleep 600
