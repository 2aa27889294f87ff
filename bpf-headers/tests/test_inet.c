// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Where Linux decides what an address means, these tests ask it, in a namespace with only lo. */
#include <arpa/inet.h>
#include <netinet/udp.h>
#include <poll.h>
#include <unistd.h>

#include "builds.h"

#define PORT 7000

union name {
	struct sockaddr any;
	struct sockaddr_in in;
	struct sockaddr_in6 in6;
	char bytes[128];
};

static const int lengths[] = { 0, 1, 2, 8, 15, 16, 23, 24, 27, 28, 128 };
static const int families[] = { AF_UNSPEC, AF_INET, AF_INET6, AF_UNIX };

/* Returns the name's length. */
static socklen_t parse(union name *name, const char *ip)
{
	*name = (union name){ .in.sin_port = htons(PORT) };
	name->any.sa_family = strchr(ip, ':') ? AF_INET6 : AF_INET;
	if (name->any.sa_family == AF_INET) {
		ASSERT_EQ(inet_pton(AF_INET, ip, &name->in.sin_addr), 1);
		return sizeof(name->in);
	}
	ASSERT_EQ(inet_pton(AF_INET6, ip, &name->in6.sin6_addr), 1);
	return sizeof(name->in6);
}

static struct syscallbpf_inet to_inet(const union name *name)
{
	struct syscallbpf_inet inet = { .family = name->any.sa_family,
					.port = ntohs(name->in.sin_port) };

	if (inet.family == AF_INET) {
		inet.ip.words[2] = htonl(0xffff);
		inet.ip.words[3] = name->in.sin_addr.s_addr;
	} else {
		memcpy(&inet.ip, &name->in6.sin6_addr, sizeof(inet.ip));
		inet.flowinfo = name->in6.sin6_flowinfo;
		inet.scope_id = name->in6.sin6_scope_id;
	}
	return inet;
}

static struct syscallbpf_inet ask(int (*call)(int, __SOCKADDR_ARG, socklen_t *), int fd)
{
	union name name = {};
	socklen_t len = sizeof(name);

	ASSERT_OK(call(fd, &name.any, &len));
	return to_inet(&name);
}

static int bound(int type, const char *ip, int port)
{
	union name name;
	socklen_t len = parse(&name, ip);
	int fd = ASSERT_OK(socket(name.any.sa_family, type, 0));

	name.in.sin_port = htons(port);
	ASSERT_OK(bind(fd, &name.any, len));
	return fd;
}

HELPER_TEST(reading_stays_within_the_length)
{
	for (int i = 0; i < CASES; i++) {
		struct bpf_cgroup_syscall_recvmsg_exit ctx = { .addrlen = PICK(lengths) };
		int len = (int)ctx.addrlen, family = PICK(families), result = 0;
		struct syscallbpf_inet want = {};
		union name name;

		randomize(&name, sizeof(name));
		name.any.sa_family = family;
		memcpy(ctx.ss_data, &name, sizeof(name));
		if (len < 28)
			name.in6.sin6_scope_id = 0;

		if (len == 1 || (len && family == AF_INET && len < 16) ||
		    (len && family == AF_INET6 && len < 24))
			result = -EINVAL;
		else if (!len || family == AF_UNSPEC)
			result = -ENOENT;
		else if (family == AF_UNIX)
			result = -EAFNOSUPPORT;
		else
			want = to_inet(&name);

		test_context("family %d, %d bytes", family, len);
		RUN("read_result", &ctx, NULL);
		ASSERT_EQ(address->result, result);
		ASSERT_EQ(address->second, len < 2 ? result : family);
		ASSERT_MEMEQ(&address->inet, &want, sizeof(want));
	}
}

HELPER_TEST(a_key_keeps_only_what_picks_the_destination)
{
	static const struct {
		const char *dialled, *stored;
		__u32 scope_id;
	} cases[] = {
		{ "192.0.2.1", "192.0.2.1" },	  { "::ffff:192.0.2.1", "192.0.2.1" },
		{ "2001:db8::1", "2001:db8::1" }, { "fec0::1", "fec0::1" },
		{ "ff05::1", "ff05::1" },	  { "fe80::1", "fe80::1", 6 },
		{ "ff02::1", "ff02::1", 6 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		struct bpf_cgroup_syscall_connect ctx = {};
		struct syscallbpf_inet want;
		union name name;

		test_context("%s", cases[i].dialled);
		ctx.addrlen = parse(&name, cases[i].dialled);
		if (name.any.sa_family == AF_INET6) {
			name.in6.sin6_flowinfo = htonl(5);
			name.in6.sin6_scope_id = 6;
		}
		memcpy(ctx.ss_data, &name, sizeof(name));
		RUN("read_key", &ctx, NULL);

		parse(&name, cases[i].stored);
		want = to_inet(&name);
		want.scope_id = cases[i].scope_id;
		ASSERT_EQ(address->result, 0);
		ASSERT_MEMEQ(&address->inet, &want, sizeof(want));
	}
}

HELPER_TEST(writing_gives_the_sockaddr_of_the_family)
{
	static const char *const ips[] = { "192.0.2.9", "::ffff:192.0.2.9", "fe80::1:2" };

	for (size_t i = 0; i < ARRAY_SIZE(ips); i++) {
		struct bpf_cgroup_syscall_accept_exit ctx = { .addrlen = 3 };
		union name name;
		socklen_t len = parse(&name, ips[i]);

		if (name.any.sa_family == AF_INET6) {
			name.in6.sin6_flowinfo = htonl(5);
			name.in6.sin6_scope_id = 6;
		}
		memset(ctx.ss_data, 0xff, sizeof(ctx.ss_data));
		address->inet = to_inet(&name);
		RUN("write_inet", &ctx, NULL);
		ASSERT_EQ(address->result, 0);
		ASSERT_EQ(ctx.addrlen, len);
		ASSERT_MEMEQ(ctx.ss_data, &name, len);
	}
}

HELPER_TEST(an_ipv6_address_is_not_cut_to_fit_a_sockaddr_in)
{
	struct bpf_cgroup_syscall_accept_exit ctx = {}, before = {};

	address->inet = (struct syscallbpf_inet){ .ip = SYSCALLBPF_IP6(1, 2, 3, 4, 5, 6, 7, 8),
						  .family = AF_INET };
	RUN("write_inet", &ctx, NULL);
	ASSERT_EQ(address->result, -EAFNOSUPPORT);
	ASSERT_MEMEQ(&ctx, &before, sizeof(ctx));
}

/* One way to spell an address, on one kind of socket. */
struct spelling {
	int domain, type;
	const char *ip;
	union name name;
	socklen_t len;
};

static void for_each_spelling(void (*try)(const struct spelling *spelling))
{
	static const char *const ips[] = { "127.0.0.1", "127.0.0.2",	    "0.0.0.0",	     "::1",
					   "::",	"::ffff:127.0.0.1", "::ffff:0.0.0.0" };
	static const int types[] = { SOCK_DGRAM, SOCK_STREAM, SOCK_RAW };

	for (size_t i = 0; i < ARRAY_SIZE(ips) * ARRAY_SIZE(types) * 2; i++) {
		struct spelling s = {
			.domain = i % 2 ? AF_INET6 : AF_INET,
			.type = types[i / 2 % ARRAY_SIZE(types)],
			.ip = ips[i / 2 / ARRAY_SIZE(types)],
		};
		int least = parse(&s.name, s.ip) == sizeof(s.name.in) ? 16 : 24;
		const int marks[] = { s.name.any.sa_family, AF_UNSPEC, AF_UNIX };

		/* A raw socket takes the port for a protocol. */
		if (s.type == SOCK_RAW)
			s.name.in.sin_port = 0;
		for (size_t j = 0; j < ARRAY_SIZE(marks) * 2; j++) {
			s.name.any.sa_family = marks[j / 2];
			s.len = least - j % 2;
			test_context("socket(%d, %d), %s marked %d, %u bytes", s.domain, s.type,
				     s.ip, marks[j / 2], s.len);
			try(&s);
		}
	}
}

static int socket_for(const struct spelling *s)
{
	return ASSERT_OK(socket(s->domain, s->type, s->type == SOCK_RAW ? IPPROTO_UDP : 0));
}

static unsigned int accepted, accepted_unmarked;

static void count_accepted(const struct spelling *s)
{
	accepted++;
	accepted_unmarked += s->name.any.sa_family != AF_INET && s->name.any.sa_family != AF_INET6;
}

static void try_bind(const struct spelling *s)
{
	int fd = socket_for(s);

	if (!bind(fd, &s->name.any, s->len)) {
		struct syscallbpf_inet got = ask(getsockname, fd);

		count_accepted(s);
		ASSERT_EQ(address->result, 0);
		ASSERT_MEMEQ(&address->inet.ip, &got.ip, sizeof(got.ip));
	}
	close(fd);
}

HELPER_TEST(whatever_linux_binds_is_read_as_that_address)
{
	attach_probe("read_bind");
	for_each_spelling(try_bind);
	ASSERT_GT(accepted_unmarked, 0);
}

enum road {
	CONNECT,
	SENDTO,
	ROADS
};

static const char *const servers[] = { "127.0.0.1", "127.0.0.2", "::1" };
static struct pollfd listeners[2 * ARRAY_SIZE(servers)];
static bool from_second_address;

/* Returns the index of the server that was reached, or a negative errno. */
static int reach(const struct spelling *s, enum road road)
{
	struct udphdr packet = { .dest = htons(PORT), .len = htons(sizeof(packet)) };
	int fd = socket_for(s), reached = -ENOMSG, checksum = offsetof(struct udphdr, check);
	union name source;
	socklen_t len = parse(&source, s->domain == AF_INET ? "127.0.0.2" : "::ffff:127.0.0.2");
	long sent;

	source.in.sin_port = 0;
	if (s->type == SOCK_RAW && s->domain == AF_INET6)
		ASSERT_OK(setsockopt(fd, SOL_IPV6, IPV6_CHECKSUM, &checksum, sizeof(checksum)));
	else if (from_second_address)
		ASSERT_OK(bind(fd, &source.any, len));

	if (road == SENDTO)
		sent = sendto(fd, &packet, sizeof(packet),
			      s->type == SOCK_STREAM ? MSG_FASTOPEN : 0, &s->name.any, s->len);
	else if (!(sent = connect(fd, &s->name.any, s->len)))
		sent = send(fd, &packet, sizeof(packet), MSG_NOSIGNAL);

	if (sent < 0)
		reached = -errno;
	else
		ASSERT_OK(poll(listeners, ARRAY_SIZE(listeners), 20));
	for (size_t i = 0; sent >= 0 && i < ARRAY_SIZE(listeners); i++) {
		if (!listeners[i].revents)
			continue;
		reached = (int)i / 2;
		if (i % 2)
			close(ASSERT_OK(accept(listeners[i].fd, NULL, NULL)));
		else
			ASSERT_OK(recv(listeners[i].fd, NULL, 0, 0));
	}
	close(fd);
	return reached;
}

static void try_reach(const struct spelling *s)
{
	for (enum road road = 0; road < ROADS; road++) {
		union name server;
		int reached;

		/* A raw socket's connect has no port for the rule to match. */
		if (s->type == SOCK_RAW && road == CONNECT)
			continue;
		address->other = (struct syscallbpf_inet){};
		reached = reach(s, road);
		if (reached < 0)
			continue;
		count_accepted(s);
		parse(&server, servers[reached]);
		address->other = to_inet(&server);
		ASSERT_EQ(reach(s, road), -EKEYREJECTED);
	}
}

static void start_servers(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(listeners); i++) {
		listeners[i].fd = bound(i % 2 ? SOCK_STREAM : SOCK_DGRAM, servers[i / 2], PORT);
		listeners[i].events = POLLIN;
		if (i % 2)
			ASSERT_OK(listen(listeners[i].fd, 8));
	}
}

HELPER_TEST(a_rule_on_the_destination_stops_every_spelling_that_reaches_it)
{
	start_servers();
	attach_probe("judge_connect");
	attach_probe("judge_send");
	for_each_spelling(try_reach);
	from_second_address = true;
	for_each_spelling(try_reach);
	ASSERT_GT(accepted, 50);
	ASSERT_GT(accepted_unmarked, 0);
}

static void try_with_and_without(const struct spelling *s)
{
	struct bpf_link *link;
	int without;

	if (s->type == SOCK_RAW || s->len % 2 || (strcmp(s->ip, "::") && !strstr(s->ip, "0.0.0.0")))
		return;
	without = reach(s, CONNECT);
	link = attach_probe("judge_connect");
	ASSERT_EQ(reach(s, CONNECT), without);
	bpf_link__destroy(link);
	accepted += without >= 0;
}

HELPER_TEST(a_wildcard_destination_still_goes_where_linux_sends_it)
{
	start_servers();
	for_each_spelling(try_with_and_without);
	from_second_address = true;
	for_each_spelling(try_with_and_without);
	ASSERT_GT(accepted, 10);
}

HELPER_TEST(a_socket_reads_as_getsockname_and_getpeername_show_it)
{
	static const char *const ips[] = { "127.0.0.3", "::1", "::ffff:127.0.0.3" };
	struct bpf_cgroup_syscall_listen ctx = {};

	for (size_t i = 0; i < ARRAY_SIZE(ips); i++) {
		int fd = bound(SOCK_DGRAM, ips[i], PORT + 1);
		struct syscallbpf_inet want = ask(getsockname, fd);
		union name peer;

		memcpy(&ctx.sk, &(__u64){ fd }, sizeof(__u64));
		RUN("read_socket", &ctx, NULL);
		ASSERT_MEMEQ(&address->inet, &want, sizeof(want));
		ASSERT_EQ(address->second, -ENOTCONN);

		ASSERT_OK(connect(fd, &peer.any, parse(&peer, ips[i])));
		want = ask(getpeername, fd);
		memcpy(&ctx.sk, &(__u64){ fd }, sizeof(__u64));
		RUN("read_socket", &ctx, NULL);
		ASSERT_MEMEQ(&address->other, &want, sizeof(want));
		close(fd);
	}
	memcpy(&ctx.sk, &(__u64){ ASSERT_OK(socket(AF_UNIX, SOCK_DGRAM, 0)) }, sizeof(__u64));
	RUN("read_socket", &ctx, NULL);
	ASSERT_EQ(address->result, -EAFNOSUPPORT);
	ASSERT_EQ(address->second, -EAFNOSUPPORT);
}

HELPER_TEST(bind_first_binds_in_either_form)
{
	static const char *const ips[] = { "127.0.0.3", "::1", "::ffff:127.0.0.4" };

	attach_probe("bind_first");
	for (size_t i = 0; i < ARRAY_SIZE(ips); i++) {
		struct syscallbpf_inet got;
		union name name;
		int fd;

		parse(&name, ips[i]);
		address->inet = to_inet(&name);
		fd = ASSERT_OK(socket(name.any.sa_family, SOCK_STREAM, 0));
		ASSERT_OK(listen(fd, 1));
		got = ask(getsockname, fd);
		ASSERT_MEMEQ(&got, &address->inet, sizeof(got));
	}
}
