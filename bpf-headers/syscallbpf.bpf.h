/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* The one include of a syscall hook. If the program uses vmlinux.h, that comes first. */
#ifndef SYSCALLBPF_BPF_H
#define SYSCALLBPF_BPF_H

#include <syscallbpf/base.bpf.h>
#include <syscallbpf/kfuncs.bpf.h>
#include <syscallbpf/verdict.bpf.h>

#include <syscallbpf/cgroup.bpf.h>
#include <syscallbpf/cmsg.bpf.h>
#include <syscallbpf/data.bpf.h>
#include <syscallbpf/dirent.bpf.h>
#include <syscallbpf/inet.bpf.h>
#include <syscallbpf/lookup.bpf.h>
#include <syscallbpf/netlink.bpf.h>
#include <syscallbpf/path.bpf.h>
#include <syscallbpf/socket.bpf.h>
#include <syscallbpf/string.bpf.h>
#include <syscallbpf/unix.bpf.h>

#endif /* SYSCALLBPF_BPF_H */
