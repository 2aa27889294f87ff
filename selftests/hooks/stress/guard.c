// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* A connect and a sendmsg program that refuse an address stop every TCP and UDP road to it. */
#include <netinet/tcp.h>

#include "guard.skel.h"
#include "rig.h"
#include "rival.h"

#define PORT 4000

static CALL_LIST(connect_calls, CALL_connect);
static CALL_LIST(addressed_calls, CALL_sendto, CALL_sendmsg, CALL_sendmmsg, CALL_send_zc,
		 CALL_sendmsg_zc);

static struct guard_bpf *guard;
static int tcp_sink, udp_sink;

static int dual_stack_sink(int type)
{
	int fd = keep_open(bound_socket(type | SOCK_NONBLOCK, inet("::", PORT)));

	ASSERT(type != SOCK_STREAM || !listen(fd, 16));
	return fd;
}

static void start_guard(void)
{
	if (guard)
		return;
	tcp_sink = dual_stack_sink(SOCK_STREAM);
	udp_sink = dual_stack_sink(SOCK_DGRAM);
	guard = guard_bpf__open();
	ASSERT(guard);
	object_load(guard->skeleton);
	keep_open(attach(bpf_program__fd(guard->progs.guard_connect), test_cgroup(),
			 HOOK_OF(CONNECT)));
	keep_open(attach(bpf_program__fd(guard->progs.guard_sendmsg), test_cgroup(),
			 HOOK_OF(SENDMSG)));
}

static void set_refusing(bool refusing)
{
	guard->bss->refused_port = refusing ? PORT : 1;
}

static void take_arrival(int type)
{
	if (type == SOCK_STREAM)
		close(accept_one(tcp_sink));
	else
		ASSERT_RECEIVES(udp_sink, "text");
}

/* The ways to write the address, for a socket of each family. */
static const struct spelling {
	int socket_family;
	const char *host;
	int type; /* if only one type accepts it */
	bool unspecified_family;
} spellings[] = {
	{ AF_INET, "127.0.0.1", 0, false },
	{ AF_INET, "0.0.0.0", 0, false },
	{ AF_INET6, "::1", 0, false },
	{ AF_INET6, "::", 0, false },
	{ AF_INET6, "::ffff:127.0.0.1", 0, false },
	{ AF_INET6, "::ffff:0.0.0.0", 0, false },
	{ AF_INET6, "127.0.0.1", SOCK_DGRAM, false },
	{ AF_INET, "127.0.0.1", SOCK_DGRAM, true },
};

enum transport {
	UDP,
	TCP,
	MPTCP,
	TCP_DEFERRED,
	TRANSPORT_COUNT
};

static long reach(int fd, enum transport transport, struct address to)
{
	struct message message = text_message("text");
	long result;

	if (road.call == CALL_connect) {
		result = GO(fd, &to, to.len);
		return result ?: write(fd, "text", 4);
	}
	message.address = to;
	message.flags = transport == UDP ? 0 : MSG_FASTOPEN;
	return road_send(fd, &message);
}

/* Each attempt is first shown to arrive, so that its refusal means something. */
static void try_spelling(const struct spelling *spelling, enum transport transport)
{
	int type = transport == UDP ? SOCK_DGRAM : SOCK_STREAM;
	struct address to = inet(spelling->host, PORT);

	if (spelling->unspecified_family)
		to.sa.sa_family = AF_UNSPEC;
	for (int refusing = 0; refusing <= 1; refusing++) {
		int fd = socket(spelling->socket_family, type,
				transport == MPTCP ? IPPROTO_MPTCP : 0);
		long result;

		if (fd < 0 && transport == MPTCP)
			return;
		if (transport == TCP_DEFERRED)
			set_int_option(fd, IPPROTO_TCP, TCP_FASTOPEN_CONNECT, 1);
		set_refusing(refusing);
		result = reach(fd, transport, to);
		if (refusing)
			ASSERT_EQ(result, -REFUSAL);
		else
			take_arrival(type);
		ASSERT(!is_readable(tcp_sink) && !is_readable(udp_sink));
		close(fd);
	}
}

static void try_every_spelling(void)
{
	bool connects = road.call == CALL_connect;
	bool zero_copy = road.call == CALL_send_zc || road.call == CALL_sendmsg_zc;

	start_guard();
	for (size_t i = 0; i < ARRAY_SIZE(spellings); i++) {
		for (enum transport transport = UDP; transport < TRANSPORT_COUNT; transport++) {
			/* Linux itself has none of these. To connect(), AF_UNSPEC means disconnect. */
			if ((spellings[i].type && transport != UDP) ||
			    (connects && spellings[i].unspecified_family) ||
			    (!connects && transport == TCP_DEFERRED) ||
			    (zero_copy && transport == MPTCP))
				continue;
			/* The transports share their address handling, so two spellings will do. */
			if (transport > TCP && i != 0 && i != 4)
				continue;
			test_context("%s, spelling %zu, transport %d", road_name(), i, transport);
			try_spelling(&spellings[i], transport);
		}
	}
}

ROAD_TEST(connect, to_a_refused_address_never_arrives)
{
	try_every_spelling();
}

ROAD_TEST_ON(addressed_calls, sendmsg, to_a_refused_address_never_arrives)
{
	try_every_spelling();
}

ROAD_TEST(sendmsg, on_a_socket_connected_to_a_refused_address_never_arrives)
{
	start_guard();
	for (int type = SOCK_STREAM; type <= SOCK_DGRAM; type++) {
		struct message message = text_message("text");
		int fd, sink;

		set_refusing(false);
		fd = connected_socket(type, inet("127.0.0.1", PORT));
		sink = type == SOCK_STREAM ? accept_one(tcp_sink) : udp_sink;
		ASSERT_EQ(road_send(fd, &message), 4);
		ASSERT_RECEIVES(sink, "text");
		set_refusing(true);
		ASSERT_EQ(road_send(fd, &message), -REFUSAL);
		ASSERT(!is_readable(sink));
	}
}

static struct message racing;

/* Nothing listens on the other port. */
static void flip_port(unsigned long count)
{
	*(volatile in_port_t *)&racing.address.in.sin_port = htons(PORT + count % 2);
}

static void race(long attempts)
{
	static const enum call calls[] = { CALL_connect, CALL_sendto, CALL_sendmsg, CALL_sendmmsg };
	int sockets[] = { tcp_socket(), udp_socket(), udp_socket() };
	long made = 0, refused = 0;

	start_guard();
	set_refusing(true);
	racing = text_message("text");
	racing.address = inet("127.0.0.1", PORT);
	rival_start(flip_port);
	/* On one CPU the port changes only between time slices, so go on until both were seen. */
	for (unsigned long turn = 0; made < attempts || !refused || refused == made; turn++) {
		bool tcp = turn / ARRAY_SIZE(calls) % 2;
		long result;

		road.call = calls[turn % ARRAY_SIZE(calls)];
		road.way = turn / ARRAY_SIZE(calls) / 2 % (WAY_URING + 1);
		if (!road_exists(road.call, road.way))
			continue;
		racing.flags = tcp ? MSG_FASTOPEN : 0;
		if (road.call != CALL_connect)
			result = road_send(sockets[!tcp], &racing);
		else
			result = GO(sockets[tcp ? 0 : 2], &racing.address, racing.address.len);
		if (road.call == CALL_connect && !tcp)
			ASSERT(result || port_of(peer_address(sockets[2])) != PORT);
		/* io_uring leaves a failed connection half undone. */
		if (tcp && on_uring()) {
			close(sockets[0]);
			sockets[0] = tcp_socket();
		}
		made++;
		refused += result == -REFUSAL;
	}
	rival_stop();
	test_note("%ld attempts, %ld refused", made, refused);
	ASSERT(!is_readable(tcp_sink) && !is_readable(udp_sink));
}

TEST(racing_to_change_the_address_never_reaches_a_refused_one, .timeout = 300)
{
	race(5000);
}

TEST(a_million_racing_attempts_never_reach_a_refused_address, .timeout = 3600, .slow = true)
{
	race(1000000);
}
