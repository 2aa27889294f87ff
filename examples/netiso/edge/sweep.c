// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Clears away flows and publications that are over. Nothing that runs depends on this. */
#include <bpf/bpf.h>
#include <errno.h>
#include <netinet/tcp.h>
#include <stdlib.h>

#include <libmnl/libmnl.h>
#include <linux/inet_diag.h>
#include <linux/sock_diag.h>

#include "agent/loop.h"
#include "command/fail.h"
#include "edge/duties.h"
#include "edge/reserved.h"

#define SWEEP_SECONDS 30
#define SECOND 1000000000LL
#define BATCH 512
#define DUMP_SIZE 32768

struct cookies {
	__u64 *at;
	size_t count, room;
};

struct sweeper {
	int state_fd, control_fd, flows_fd, publications_fd;
	__u64 began;
	struct cookies sockets; /* sorted; listed at most once in a sweep */
	bool listed;
};

static int add_socket(const struct nlmsghdr *message, void *data)
{
	const struct inet_diag_msg *socket = mnl_nlmsg_get_payload(message);
	struct cookies *cookies = data;

	if (cookies->count == cookies->room) {
		__u64 *more = reallocarray(cookies->at, 2 * cookies->room + BATCH, sizeof(*more));

		if (!more)
			return MNL_CB_ERROR;
		cookies->at = more;
		cookies->room = 2 * cookies->room + BATCH;
	}
	cookies->at[cookies->count++] = (__u64)socket->id.idiag_cookie[1] << 32 |
					socket->id.idiag_cookie[0];
	return MNL_CB_OK;
}

/* The kernel reports a failed dump in its last message. */
static int end_dump(const struct nlmsghdr *message, void *data __attribute__((unused)))
{
	return *(const int *)mnl_nlmsg_get_payload(message) ? MNL_CB_ERROR : MNL_CB_STOP;
}

static int list_family(int family, struct cookies *cookies)
{
	mnl_cb_t endings[] = { [NLMSG_ERROR] = end_dump, [NLMSG_DONE] = end_dump };
	struct mnl_socket *socket = mnl_socket_open2(NETLINK_SOCK_DIAG, SOCK_CLOEXEC);
	_Alignas(struct nlmsghdr) char buffer[DUMP_SIZE];
	struct nlmsghdr *message = mnl_nlmsg_put_header(buffer);
	struct inet_diag_req_v2 *request = mnl_nlmsg_put_extra_header(message, sizeof(*request));
	ssize_t result;

	if (!socket)
		return -1;
	message->nlmsg_type = SOCK_DIAG_BY_FAMILY;
	message->nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP;
	request->sdiag_family = family;
	request->sdiag_protocol = IPPROTO_TCP;
	request->idiag_states = ((2 << TCP_CLOSING) - 1) & ~(1 << TCP_TIME_WAIT | 1 << TCP_LISTEN);
	result = mnl_socket_sendto(socket, message, message->nlmsg_len);
	while (result > 0) {
		result = mnl_socket_recvfrom(socket, buffer, sizeof(buffer));
		if (result > 0)
			result = mnl_cb_run2(buffer, result, 0, 0, add_socket, cookies, endings,
					     sizeof(endings) / sizeof(*endings));
	}
	mnl_socket_close(socket);
	return result < 0 ? -1 : 0;
}

static int compare_cookies(const void *a, const void *b)
{
	return (*(const __u64 *)a > *(const __u64 *)b) - (*(const __u64 *)a < *(const __u64 *)b);
}

/* Returns 1 if the kernel lists no socket with @cookie, 0 if it does, or -1. */
static int is_missing(struct sweeper *sweeper, __u64 cookie)
{
	struct cookies *sockets = &sweeper->sockets;

	if (!sweeper->listed) {
		if (list_family(AF_INET, sockets) || list_family(AF_INET6, sockets))
			return fail("cannot list the TCP sockets: %m");
		sweeper->listed = true;
		if (sockets->count)
			qsort(sockets->at, sockets->count, sizeof(cookie), compare_cookies);
	}
	return !sockets->count ||
	       !bsearch(&cookie, sockets->at, sockets->count, sizeof(cookie), compare_cookies);
}

static int sweep_flow(struct sweeper *sweeper, const struct flow_key *key, const struct flow *flow)
{
	struct edge_request request = { .sweep.key = *key };
	int missing;

	/* Its socket may be younger than the listing. */
	if ((__s64)(sweeper->began - flow->seen) < SECOND)
		return 0;
	missing = flow->socket ? is_missing(sweeper, flow->socket) : 0;
	if (missing < 0)
		return -1;
	request.sweep.missing_socket = missing ? flow->socket : 0;
	if (edge_call(sweeper->control_fd, EDGE_SWEEP_FLOW, &request))
		return fail("cannot sweep a flow: %m");
	return 0;
}

static void sweep_flows(struct sweeper *sweeper)
{
	static struct flow_key keys[BATCH];
	static struct flow values[BATCH];
	__u32 bucket = 0;
	int err = 0;

	while (!err) {
		__u32 count = BATCH;

		err = bpf_map_lookup_batch(sweeper->flows_fd, &bucket, &bucket, keys, values,
					   &count, NULL);
		if (err && err != -ENOENT) {
			report_failure("cannot read the flows: %m");
			break;
		}
		for (__u32 i = 0; i < count; i++) {
			if (sweep_flow(sweeper, &keys[i], &values[i])) {
				err = -1;
				break;
			}
		}
	}
	free(sweeper->sockets.at);
	sweeper->sockets = (struct cookies){};
	sweeper->listed = false;
}

static int withdraw_if_over(const struct publication_key *key,
			    const struct publication *value __attribute__((unused)),
			    const struct netiso_pod *pod, void *sweeper)
{
	if (!pod)
		bpf_map_delete_elem(((struct sweeper *)sweeper)->publications_fd, key);
	return 0;
}

static void sweep(void *data)
{
	struct sweeper *sweeper = data;
	struct edge_request request = {};

	if (try_lock_name(sweeper->state_fd, PORTS_LOCK)) {
		publications_for_each(withdraw_if_over, sweeper);
		reserved_update();
		unlock_name(sweeper->state_fd, PORTS_LOCK);
	}
	if (edge_call(sweeper->control_fd, EDGE_GET_STATUS, &request))
		return;
	sweeper->began = edge_now();
	if (request.status.entries)
		sweep_flows(sweeper);
}

int sweep_watch(int state_fd)
{
	static struct sweeper sweeper;

	sweeper.state_fd = state_fd;
	sweeper.control_fd = edge_program("edge_control");
	sweeper.flows_fd = edge_map("flows");
	sweeper.publications_fd = edge_map("publications");
	if (sweeper.control_fd < 0 || sweeper.flows_fd < 0 || sweeper.publications_fd < 0)
		return -1;
	return loop_every(SWEEP_SECONDS, sweep, &sweeper);
}
