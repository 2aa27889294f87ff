// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <sys/socket.h>
#include <linux/netlink.h>

#include "builds.h"

HELPER_TEST(netlink_addresses_are_read_within_the_length_and_written_whole)
{
	for (int i = 0; i < CASES; i++) {
		struct bpf_cgroup_syscall_sendmsg ctx = { .addrlen = 2 + below(20) };
		struct sockaddr_nl given = { below(4) ? AF_NETLINK : AF_INET, 0xffff, below(2),
					     below(2) };
		struct sockaddr_nl want = { AF_NETLINK, 0, below(2), below(2) };
		int result = ctx.addrlen < sizeof(given) ? -EINVAL : 0;

		if (given.nl_family != AF_NETLINK)
			result = -EAFNOSUPPORT;
		memcpy(ctx.ss_data, &given, sizeof(given));
		address->other_nl = (struct syscallbpf_netlink){ want.nl_pid, want.nl_groups };
		RUN("swap_netlink", &ctx, NULL);

		ASSERT_EQ(ctx.addrlen, sizeof(want));
		ASSERT_MEMEQ(ctx.ss_data, &want, sizeof(want));
		ASSERT_EQ(address->result, result);
		ASSERT_EQ(address->nl.portid, result ? 0 : given.nl_pid);
		ASSERT_EQ(address->nl.groups, result ? 0 : given.nl_groups);
		ASSERT_EQ(address->equal,
			  !memcmp(&address->nl, &address->other_nl, sizeof(address->nl)));
	}
}
