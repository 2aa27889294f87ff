/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Netlink socket addresses. */
#ifndef SYSCALLBPF_NETLINK_BPF_H
#define SYSCALLBPF_NETLINK_BPF_H

#include <syscallbpf/sockaddr.bpf.h>

#define __SYSCALLBPF_SNL_LEN 12

static __always_inline int __syscallbpf_netlink_read(const struct __syscallbpf_addr *at,
						     struct syscallbpf_netlink *nl)
{
	int err = __syscallbpf_addr_expect(at, AF_NETLINK, __SYSCALLBPF_SNL_LEN);

	*nl = (struct syscallbpf_netlink){};
	if (err)
		return err;
	nl->portid = __syscallbpf_addr_load(32, at, 4);
	nl->groups = __syscallbpf_addr_load(32, at, 8);
	return 0;
}

/** Read the context's address into @nl. Returns 0, -ENOENT, -EAFNOSUPPORT or -EINVAL. */
#define syscallbpf_netlink_read(ctx, nl) __syscallbpf_netlink_read(__syscallbpf_addr(ctx), nl)

static __always_inline void __syscallbpf_netlink_write(const struct __syscallbpf_addr *at,
						       const struct syscallbpf_netlink *nl)
{
	__syscallbpf_addr_store(16, at, 0, AF_NETLINK);
	__syscallbpf_addr_store(16, at, 2, 0);
	__syscallbpf_addr_store(32, at, 4, nl->portid);
	__syscallbpf_addr_store(32, at, 8, nl->groups);
	__syscallbpf_addr_set_len(at, __SYSCALLBPF_SNL_LEN);
}

/** Make @nl the context's address. */
#define syscallbpf_netlink_write(ctx, nl) __syscallbpf_netlink_write(__syscallbpf_addr(ctx), nl)

/** Whether @a and @b are the same address. */
static __always_inline bool syscallbpf_netlink_equal(const volatile struct syscallbpf_netlink *a,
						     const volatile struct syscallbpf_netlink *b)
{
	return a->portid == b->portid && a->groups == b->groups;
}

#endif /* SYSCALLBPF_NETLINK_BPF_H */
