/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * What the commands and the BPF programs share. These records sit in pinned maps and in the state
 * file, which outlive an upgrade: a new field takes reserved room, where zero means what it did.
 */
#ifndef NETISO_RECORDS_H
#define NETISO_RECORDS_H

#include <linux/types.h>
#ifdef __bpf__
#include <linux/in6.h>
#else
#include <netinet/in.h>
#endif

#define NETISO_FORMAT 1

#define NETISO_MAX_PODS 32768
#define NETISO_MAX_RANGES 8
#define NETISO_MAX_ADDRESSES 8 /* of one pod */
#define NETISO_MAX_SELF_BACKED 65536 /* addresses */
#define NETISO_MAX_NAME 63
#define NETISO_MAX_HOSTNAME 64
#define NETISO_MAX_REALM 65535 /* conntrack has no more zones */

/* No pod has this tag. It marks a packet that the cluster has admitted from another node. */
#define NETISO_PEER_TAG 0xfffffffe

/* Everywhere, IPv4 is held as ::ffff:a.b.c.d, and its prefix lengths count those 96 bits. */
#define NETISO_MAPPED_BITS 96

/* Past a range's own address and the node's. */
#define NETISO_FIRST_POD_OFFSET 2

struct netiso_range {
	struct in6_addr prefix;
	struct in6_addr mask;
	__u32 bits;
	__u32 size; /* how many addresses are handed out unasked */
};

/*
 * The first 96 bits of the SHA-256 of a tenant's name, which is how nodes name it to each other.
 * Outside a cluster it is all zeros.
 */
struct netiso_tenant_id {
	__u32 words[3];
};

/* All zeros for the default tenant. */
struct netiso_tenant {
	struct netiso_tenant_id id;
	__u32 realm; /* the upper half of its pods' port spaces, on this node and while it has pods */
	char name[NETISO_MAX_NAME + 1];
};

struct netiso_address {
	struct in6_addr ip;
	struct in6_addr backing; /* zeros in the default tenant */
	__u32 range; /* an index into the node's ranges */
	__u32 reserved;
};

/* A tenant's pod whose addresses are unique on the node, and so are their own backing. */
#define NETISO_POD_SELF_BACKED 0x1

struct netiso_pod {
	__u64 cgroup; /* its id */
	__u64 created; /* in seconds since 1970 */
	__u64 log_ino; /* of its log, or 0 unless it is detached */
	__u32 tag; /* the lower half of its port space, unique on the node */
	__u32 address_count;
	__u32 uts_ino; /* of the UTS namespace that it was started in */
	__u32 flags;
	__u32 reserved[6];
	struct netiso_tenant tenant;
	struct netiso_address addresses[NETISO_MAX_ADDRESSES];
	char name[NETISO_MAX_NAME + 1];
	char hostname[NETISO_MAX_HOSTNAME + 8];
};

/* See node/view.h. The alias is an IPv4 address that stands for the link in socket options. */
#define NETISO_VIEW "/run/netiso-view"
#define NETISO_LINK "netiso-link"
#define NETISO_LINK_ALIAS 0x7ffffffe

/* Constants of the loaded programs. Devices are numbered as stat() does it. */
struct netiso_node {
	__u64 netns_cookie;
	__u64 first_tag;
	__u64 state_directory_ino;
	__u64 state_file_ino;
	__u32 state_dev;
	__u32 logs_dev;
	__u32 uts_ino;
	__u32 has_ipv6;
	__u32 mtu; /* that a pod's eth0 shows, or 0 for Ethernet's */
	__u32 view_sysfs_dev;
	__u32 link_index; /* of NETISO_LINK */
	__u32 range_count;
	__u32 in_cluster;
	__u32 reserved;
	struct netiso_range ranges[NETISO_MAX_RANGES];
	struct netiso_range backing[2]; /* as in the state file */
};

/* The host's files of which pods read a copy. */
enum netiso_copied_file {
	NETISO_COPIED_HOSTS,
	NETISO_COPIED_RESOLVER,
	NETISO_COPIED_FILES,
};

#define NETISO_MAX_HOSTS_BYTES (64 << 10)

/* The host's /etc/hosts. A writer fills the spare copy in, and then makes it the current one. */
struct netiso_hosts {
	__u32 current;
	__u32 reserved;
	struct netiso_hosts_copy {
		char path[252]; /* with links resolved */
		__u32 size;
		char text[NETISO_MAX_HOSTS_BYTES];
	} copies[2];
};

/* A file, by its file system's device, and by name since numbers repeat. All zeros for none. */
struct netiso_file {
	__u64 ino;
	__u32 dev;
	char name[28];
};

/* Those that make up /etc/resolv.conf. They are the same unless it is a link. */
enum netiso_resolver_file {
	NETISO_RESOLVER_TARGET,
	NETISO_RESOLVER_ENTRY,
	NETISO_RESOLVER_FILES,
};

struct netiso_resolver_text {
	char path[252]; /* with links resolved */
	__u32 size;
	char text[4096];
};

enum netiso_operation {
	NETISO_ENROL = 1, /* gives pod a tag and free addresses, where it has none */
	NETISO_FIND, /* fills pod in from pod.cgroup */
	NETISO_RELEASE, /* undoes NETISO_ENROL for pod.cgroup */
};

enum netiso_outcome {
	NETISO_DONE,
	NETISO_OTHER_FORMAT,
	NETISO_OTHER_NETNS,
	NETISO_NO_SUCH_POD,
	NETISO_TOO_MANY_PODS,
	NETISO_OUT_OF_TAGS,
	NETISO_RANGES_FULL, /* detail is 4 or 6 */
	NETISO_ADDRESS_TAKEN, /* detail is the index of the address, here and below */
	NETISO_ADDRESS_OUTSIDE,
	NETISO_ADDRESS_NOT_FOR_PODS,
	NETISO_KERNEL_ERROR, /* detail is the errno */
	NETISO_BUSY, /* nothing was done; ask again */
	NETISO_BACKING_FULL, /* detail is 4 or 6 */
	NETISO_NEEDS_TENANT_ID, /* nothing was done; ask again with it */
	NETISO_TOO_MANY_SELF_BACKED,
};

/* The context of the "control" program, which returns an outcome. */
struct netiso_request {
	__u32 format;
	__u32 operation;
	__u32 detail;
	__u32 reserved;
	struct netiso_pod pod;
};

#endif /* NETISO_RECORDS_H */
