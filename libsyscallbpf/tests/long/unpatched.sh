#!/bin/sh
# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#
# On a kernel without the option.
spoof=build/examples/uname-spoof/uname-spoof.bpf.o
count=0

refused() {
	expected=$1
	shift
	message=$(syscallbpf "$@" 2>&1)
	status=$?
	case $status:$message in
	"$expected:syscallbpf: this kernel"*"has no syscall hooks"*CONFIG_CGROUP_BPF_SYSCALL=y*) ;;
	*) printf '# %s: %s\nnot ' "$status" "$message" ;;
	esac
	echo "ok $((count += 1)) $1 says that the kernel lacks the hooks, and what to do"
}

echo 1..5
refused 125 run "$spoof" -- true
refused 125 trace -- true
refused 1 attach "$spoof" /sys/fs/cgroup
refused 1 list /sys/fs/cgroup
refused 1 probe
