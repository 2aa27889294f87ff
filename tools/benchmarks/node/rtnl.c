// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "rtnl.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

#include "sample.h"

static union {
	struct nlmsghdr header;
	char bytes[512];
} message;

int rtnl_open(void)
{
	return MUST(socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_ROUTE));
}

static void *append(const void *data, size_t size)
{
	void *end = message.bytes + message.header.nlmsg_len;

	if (message.header.nlmsg_len + size > sizeof(message))
		errx(1, "a netlink request is too long");
	message.header.nlmsg_len += NLMSG_ALIGN(size);
	return size ? memcpy(end, data, size) : end;
}

void rtnl_begin(int type, int flags, const void *header, size_t size)
{
	message.header = (struct nlmsghdr){
		.nlmsg_len = NLMSG_HDRLEN,
		.nlmsg_type = type,
		.nlmsg_flags = NLM_F_REQUEST | flags,
	};
	append(header, size);
}

struct rtattr *rtnl_add(int type, const void *data, size_t size)
{
	struct rtattr *attribute = append(&(struct rtattr){ RTA_LENGTH(size), type },
					  sizeof(*attribute));

	append(data, size);
	return attribute;
}

void rtnl_end(struct rtattr *attribute)
{
	attribute->rta_len = message.bytes + message.header.nlmsg_len - (char *)attribute;
}

void rtnl_send(int fd, const char *what)
{
	struct {
		struct nlmsghdr header;
		struct nlmsgerr error;
	} answer;

	/* A query is answered anyway. */
	if (message.header.nlmsg_type != RTM_GETLINK)
		message.header.nlmsg_flags |= NLM_F_ACK;
	MUST(send(fd, &message, message.header.nlmsg_len, 0));
	MUST(recv(fd, &answer, sizeof(answer), 0));
	if (answer.header.nlmsg_type == NLMSG_ERROR && answer.error.error) {
		errno = -answer.error.error;
		err(1, "cannot %s", what);
	}
}
