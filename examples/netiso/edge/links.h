/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Pinned links that are made as they are needed. These use bpf(2) itself, for the sake of "run". */
#ifndef NETISO_EDGE_LINKS_H
#define NETISO_EDGE_LINKS_H

#include <linux/bpf.h>

/* From Linux 6.4 and 6.6, which are newer than the UAPI headers of Debian 12. */
#define ATTACH_NETFILTER 45
#define ATTACH_TCX_INGRESS 46
#define ATTACH_TCX_EGRESS 47
#define ATTACH_FIRST (1U << 3) /* BPF_F_BEFORE, with no anchor */

/* Each of these returns a descriptor or 0, or else -1 with errno set. */

int bpf_call(enum bpf_cmd command, union bpf_attr *attr);
int pinned_open(const char *path);

/* A lookup, an update or a deletion, or the next key into @value. */
int map_call(enum bpf_cmd command, int map_fd, const void *key, void *value);

/* @target is a device's index, or a cgroup's descriptor. */
int link_create(int program_fd, int target, __u32 type, __u32 flags);

/* Makes a link and pins it at @path, unless one is there. Callers need no lock. */
int link_ensure(const char *path, int program_fd, int target, __u32 type, __u32 flags);

/* Switches the link at @path to another program. ENOLINK says that its device is gone. */
int link_switch(const char *path, int program_fd);

/* Detaches at once, where removing the pin alone would take effect a moment later. */
int link_remove(const char *path);

#endif /* NETISO_EDGE_LINKS_H */
