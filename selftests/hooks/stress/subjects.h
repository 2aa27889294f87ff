/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* The descriptors and addresses that the workload's calls act on. */
#ifndef SELFTESTS_SUBJECTS_H
#define SELFTESTS_SUBJECTS_H

#include <linux/netlink.h>

#include "address.h"

enum subject {
	FRESH_TCP,
	FRESH_UDP,
	FRESH_UDP6,
	FRESH_UNIX,
	TCP_LISTENER,
	/* Those from here to NETLINK have data waiting. */
	TCP_STREAM,
	UDP_PAIR,
	UNIX_DATAGRAMS,
	UNIX_STREAM,
	PACKET,
	WITH_AN_ERROR,
	NETLINK,
	A_PIPE,
	A_FILE,
	A_DIRECTORY,
	A_PATH,
	NOT_OPEN,
	SUBJECT_COUNT
};

/* Netlink acknowledges this, and to the other sockets it is just bytes. */
extern const struct nlmsghdr netlink_request;

/* The far end of the subject, and whatever listens at the address; -1 if there is none. */
extern int subject_peer, subject_sink;

/* Gives the case ports of its own, so that no call sees an ephemeral one. */
void subjects_reset(unsigned long case_number);
/* None of these blocks. */
int make_subject(enum subject subject);
/* Mostly an address that suits the last subject: a free one, or one that takes a connection. */
struct address make_address(bool listening);

#endif /* SELFTESTS_SUBJECTS_H */
