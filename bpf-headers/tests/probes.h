/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* What the tests and their probes, the small BPF programs that call each helper, hand each other. */
#ifndef PROBES_H
#define PROBES_H

#include <syscallbpf/types.h>

struct address_io {
	struct syscallbpf_inet inet;
	struct syscallbpf_inet other;
	struct syscallbpf_unix un;
	struct syscallbpf_unix other_un;
	struct syscallbpf_netlink nl;
	struct syscallbpf_netlink other_nl;
	char name[120];
	__u32 number;
	int result;
	int second;
	__u32 is4, any, loopback, multicast, equal, same_ip, in_prefix, is_setting, is_literal;
};

struct text_io {
	char a[80];
	char b[40];
	char copy[24];
	char long_text[4096];
	int number;
	int result;
	int second;
	__u32 len, equal, starts, ends, literal;
};

struct path_io {
	char from[4096];
	char to[300];
	struct syscallbpf_path scratch;
	struct syscallbpf_real_path real;
	int starts;
	int result;
	int literal;
};

#define CMSG_MOST 8

struct cmsg_io {
	struct {
		int level, type;
		__u32 len;
	} seen[CMSG_MOST];
	__u8 payload[64];
	__u32 size;
	__u32 count;
	int level;
	int type;
	int result;
};

#endif /* PROBES_H */
