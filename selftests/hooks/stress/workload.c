// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <linux/openat2.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/mount.h>

#include "arena.h"
#include "rig.h"
#include "subjects.h"
#include "workload.h"

/*
 * Each generator fills in the arguments of its calls. Every choice is a statement of its own,
 * or an element of a list whose order of evaluation is the same in every run.
 */
#define FILL(...) memcpy(args, ARGS(__VA_ARGS__), 6 * sizeof(long))

static int subject_among(enum subject first, enum subject last)
{
	return make_subject(one_in(6) ? roll(SUBJECT_COUNT) : first + roll(last - first + 1));
}

static long mostly(long usual, long rare)
{
	return one_in(8) ? rare : usual;
}

/* The io_uring roads follow these pointers themselves. */
static long pointer_to_int(int value)
{
	return on_uring() ? good_pointer(&value, sizeof(value)) :
			    any_pointer(&value, sizeof(value));
}

static long address_room(void)
{
	return mostly(128, ONE_OF(0, 1, 8, 16, 129, -1));
}

static void creating(long *args)
{
	FILL(mostly(ONE_OF(AF_UNIX, AF_INET, AF_INET6), ONE_OF(-1, 0, 1000)),
	     mostly(ONE_OF(SOCK_STREAM, SOCK_DGRAM), ONE_OF(0, 15, 1 << 30)) |
		     ONE_OF(0, SOCK_NONBLOCK, SOCK_CLOEXEC),
	     mostly(0, ONE_OF(-1, IPPROTO_TCP, 1000)), any_pointer(NULL, 8));
}

static void addressing(long *args)
{
	int fd = subject_among(FRESH_TCP, FRESH_UNIX);
	struct address address = make_address(road.call == CALL_connect);

	FILL(fd, any_pointer(&address, sizeof(address)), (int)address.len);
}

static void with_a_number(long *args)
{
	FILL(subject_among(FRESH_TCP, UNIX_STREAM), ONE_OF(-1, 0, 1, 2, 3, 100000));
}

static void naming(long *args)
{
	bool accepts = road.call == CALL_accept || road.call == CALL_accept4;

	FILL(subject_among(TCP_LISTENER, accepts ? TCP_LISTENER : NETLINK), any_pointer(NULL, 128),
	     any_pointer(&(int){ address_room() }, sizeof(int)),
	     mostly(ONE_OF(0, SOCK_NONBLOCK), 1));
}

static long payload(size_t *len)
{
	*len = mostly(sizeof(netlink_request), ONE_OF(0, 3));
	return any_pointer(&netlink_request, sizeof(netlink_request));
}

static long vector_of(long buffer, size_t len)
{
	long vector[2] = {};

	put_word(vector, 0, buffer);
	put_word(vector, 1, one_in(32) ? -1 : (long)len);
	return any_pointer(vector, sizeof(vector));
}

static void fill_header(long *header, int at, long name, long name_len, long vector, long control,
			long control_len)
{
	put_word(header, at + MSG_NAME, name);
	put_word(header, at + MSG_NAMELEN, name_len);
	put_word(header, at + MSG_IOV, vector);
	put_word(header, at + MSG_IOVLEN, one_in(16) ? ONE_OF(0, 2000) : 1);
	put_word(header, at + MSG_CONTROL, control);
	put_word(header, at + MSG_CONTROLLEN, control_len);
}

static long control_to_send(long *len)
{
	struct control control = {};
	char bytes[sizeof(control.bytes)] = {};

	for (int count = ONE_OF(0, 0, 1, 2); count; count--) {
		if (one_in(2))
			control_add_int(&control, IPPROTO_IP, mostly(IP_TTL, 1000), mostly(9, -1));
		else
			control_add_int(&control, SOL_SOCKET, SCM_RIGHTS, mostly(udp_socket(), -1));
	}
	*len = control_export(&control, bytes);
	if (one_in(16))
		bytes[0] = ONE_OF(0, 1, 100);
	if (one_in(12))
		*len = ONE_OF(1, 13, 1 << 20, -1);
	return any_pointer(bytes, 64);
}

static void sending(long *args)
{
	int fd = subject_among(FRESH_UDP, NETLINK);
	long flags = mostly(ONE_OF(0, MSG_DONTWAIT, MSG_NOSIGNAL),
			    ONE_OF(MSG_OOB, MSG_MORE, MSG_EOR, MSG_FASTOPEN, 1L << 31, 1 << 27));
	struct address to = one_in(2) ? make_address(true) : (struct address){ .bytes = {} };
	long name = to.len ? any_pointer(&to, sizeof(to)) : 0, headers[2 * MSG_WORDS] = {};
	size_t len;
	long buffer = payload(&len), control_len, control;

	if (road.call == CALL_writev) {
		FILL(fd, vector_of(buffer, len), 1);
	} else if (!road_carries_control()) {
		FILL(fd, buffer, len, flags, name, (int)to.len);
	} else {
		for (int at = 0; at <= MSG_WORDS; at += MSG_WORDS) {
			control = control_to_send(&control_len);
			fill_header(headers, at, name, (int)to.len, vector_of(buffer, len), control,
				    control_len);
		}
		FILL(fd, any_pointer(headers, sizeof(headers)),
		     road.call == CALL_sendmmsg ? 2 : flags, flags);
	}
}

static void receiving(long *args)
{
	int fd = subject_among(TCP_STREAM, NETLINK);
	long flags = mostly(ONE_OF(0, MSG_PEEK, MSG_TRUNC, MSG_CMSG_CLOEXEC, MSG_ERRQUEUE),
			    ONE_OF(MSG_OOB, MSG_WAITALL, 1L << 31));
	long len = ONE_OF(0, 3, 7, 64, 64), buffer = any_pointer(NULL, len);
	long name = one_in(4) ? 0 : any_pointer(NULL, 128), headers[2 * MSG_WORDS] = {};

	if (road.call == CALL_readv) {
		FILL(fd, vector_of(buffer, len), 1);
	} else if (!road_carries_control()) {
		FILL(fd, buffer, len, flags, name,
		     any_pointer(&(int){ address_room() }, sizeof(int)));
	} else {
		for (int at = 0; at <= MSG_WORDS; at += MSG_WORDS)
			fill_header(headers, at, name, address_room(), vector_of(buffer, len),
				    any_pointer(NULL, 128), one_in(2) ? 128 : roll(60));
		FILL(fd, any_pointer(headers, sizeof(headers)),
		     road.call == CALL_recvmmsg ? 2 : flags, flags);
	}
}

static void splicing(long *args)
{
	int fd = subject_among(FRESH_UDP, NETLINK), ends[2];

	ASSERT_OK(pipe2(ends, O_NONBLOCK));
	ASSERT_OK(write(ends[1], "piped", 5));
	if (road.call == CALL_sendfile)
		FILL(fd, ASSERT_OK(open("still", O_RDONLY)), NULL, ONE_OF(0, 2, 4));
	else if (one_in(2))
		FILL(ends[0], NULL, fd, NULL, ONE_OF(0, 2, 5), SPLICE_F_NONBLOCK);
	else
		FILL(fd, NULL, ends[1], NULL, ONE_OF(0, 2, 64), SPLICE_F_NONBLOCK);
}

static void with_an_option(long *args)
{
	static const int options[][2] = {
		{ SOL_SOCKET, SO_PRIORITY },
		{ SOL_SOCKET, SO_TYPE },
		{ SOL_SOCKET, SO_PEERNAME },
		{ SOL_SOCKET, SO_PEERNAME },
		{ SOL_SOCKET, SO_RCVTIMEO },
		{ SOL_SOCKET, SO_BINDTODEVICE },
		{ SOL_SOCKET, SO_ATTACH_FILTER },
		{ IPPROTO_IP, IP_TTL },
		{ IPPROTO_IP, IP_OPTIONS },
		{ IPPROTO_IP, IP_ADD_MEMBERSHIP },
		{ IPPROTO_IPV6, IPV6_V6ONLY },
		{ IPPROTO_TCP, TCP_NODELAY },
		{ IPPROTO_TCP, TCP_CONGESTION },
		{ SOL_SOCKET, 1000 },
		{ 1000, 1 },
	};
	const int *option = options[roll(ARRAY_SIZE(options))];
	long len = ONE_OF(4, 4, 4, 16, 16, 0, 1, 8, 64, 100000, -1);
	char value[64] = { 1 };

	if (one_in(4))
		snprintf(value, sizeof(value), "%s", one_in(2) ? "reno" : "lo");
	FILL(subject_among(FRESH_TCP, NETLINK), option[0], option[1],
	     any_pointer(value, sizeof(value)),
	     road.call == CALL_setsockopt ? len : pointer_to_int(len));
}

static void controlling(long *args)
{
	int fd = subject_among(FRESH_TCP, A_DIRECTORY);
	struct ifreq request = { .ifr_name = "lo" };
	long command = ONE_OF(SIOCINQ, SIOCGIFINDEX, SIOCGIFMTU, SIOCGIFCONF, FIONBIO, FIOCLEX,
			      SIOCGSKNS, TIOCGWINSZ, _IOW('x', 1, long), _IOR('x', 1, long));

	if (on_uring()) {
		FILL(fd, SIOCINQ, pointer_to_int(0));
		return;
	}
	if (command == SIOCGIFCONF) {
		put_word(&request, 0, ONE_OF(0, 32, 40, 100, -1));
		put_word(&request, 1, any_pointer(NULL, 100));
	}
	FILL(fd, command, any_pointer(&request, sizeof(request)));
}

static void with_a_name(long *args)
{
	char name[400] = "a name";

	ASSERT_OK(sethostname("old", 3));
	ASSERT_OK(setdomainname("old", 3));
	FILL(any_pointer(name, sizeof(name)), mostly(6, ONE_OF(0, 64, 65, -1)));
}

static long any_path(const char *usual)
{
	static const char *const odd[] = { "", "missing", "still/inside", "missing/inside" };
	const char *path = one_in(6) ? odd[roll(ARRAY_SIZE(odd))] : usual;

	return any_pointer(path, strlen(path) + 1);
}

static long any_directory(void)
{
	return one_in(6) ? make_subject(A_FILE + roll(4)) : AT_FDCWD;
}

static void opening(long *args)
{
	static const char *const paths[] = { "scratch/file", "scratch/link", "scratch/new",
					     "scratch" };
	struct open_how how = {
		.flags = roll(4) |
			 ONE_OF(0, 0, O_CREAT, O_TRUNC, O_PATH, O_CREAT | O_EXCL, O_TMPFILE) |
			 mostly(0, ONE_OF(O_DIRECTORY, O_NOFOLLOW, O_CLOEXEC, 1 << 30)),
		.mode = mostly(0, ONE_OF(0644, 1 << 20)),
		.resolve = mostly(0, ONE_OF(RESOLVE_NO_SYMLINKS, RESOLVE_BENEATH, 1 << 20)),
	};
	long path = any_path(paths[roll(ARRAY_SIZE(paths))]);
	int handle[16] = { 48 }, mount;

	write_file("scratch/file", "text");
	if (road.call == CALL_open) {
		FILL(path, how.flags, how.mode);
	} else if (road.call == CALL_openat) {
		FILL(any_directory(), path, how.flags, how.mode);
	} else if (road.call == CALL_openat2) {
		FILL(any_directory(), path, any_pointer(&how, sizeof(how)), mostly(sizeof(how), 8));
	} else {
		ASSERT_OK(name_to_handle_at(AT_FDCWD, "scratch/file", (void *)handle, &mount, 0));
		handle[2] += one_in(8);
		FILL(any_directory(), any_pointer(handle, sizeof(handle)), how.flags);
	}
}

/* Only "still" and "link" exist for these, because their times never change. */
static void inspecting(long *args)
{
	long path = any_path(one_in(2) ? "still" : "link"), out = any_pointer(NULL, 256);
	long flags = mostly(ONE_OF(0, AT_SYMLINK_NOFOLLOW), 1);

	if (road.call == CALL_statx)
		FILL(any_directory(), path, flags,
		     mostly(STATX_BASIC_STATS, ONE_OF(0, 0x7fffffff, -1)), out);
	else if (road.call == CALL_newfstatat || road.call == CALL_fstatat64)
		FILL(any_directory(), path, out, flags);
	else if (road.call == CALL_fstat || road.call == CALL_fstat64)
		FILL(make_subject(ONE_OF(A_FILE, A_PATH, NOT_OPEN)), out);
	else
		FILL(path, out, mostly(256, ONE_OF(0, 2, -1)));
}

static void listing(long *args)
{
	FILL(subject_among(A_DIRECTORY, A_DIRECTORY), any_pointer(NULL, 256),
	     ONE_OF(0, 8, 24, 60, 256, 256));
}

static const struct generator {
	void (*fill)(long *args);
	enum call calls[10];
	size_t count;
} generators[] = {
#define GENERATOR(fill, ...)                                                                    \
	{                                                                                       \
		fill, { __VA_ARGS__ }, sizeof((enum call[]){ __VA_ARGS__ }) / sizeof(enum call) \
	}
	GENERATOR(creating, CALL_socket, CALL_socketpair),
	GENERATOR(addressing, CALL_bind, CALL_connect),
	GENERATOR(with_a_number, CALL_listen, CALL_shutdown),
	GENERATOR(naming, CALL_accept, CALL_accept4, CALL_getsockname, CALL_getpeername),
	GENERATOR(sending, CALL_send, CALL_sendto, CALL_send_zc, CALL_write, CALL_writev),
	GENERATOR(sending, CALL_sendmsg, CALL_sendmmsg, CALL_sendmsg_zc),
	GENERATOR(receiving, CALL_recv, CALL_recvfrom, CALL_read, CALL_readv),
	GENERATOR(receiving, CALL_recvmsg, CALL_recvmmsg),
	GENERATOR(splicing, CALL_splice, CALL_sendfile),
	GENERATOR(with_an_option, CALL_setsockopt, CALL_getsockopt),
	GENERATOR(controlling, CALL_ioctl),
	GENERATOR(with_a_name, CALL_uname, CALL_olduname, CALL_oldolduname, CALL_sethostname,
		  CALL_setdomainname),
	GENERATOR(opening, CALL_open, CALL_openat, CALL_openat2, CALL_open_by_handle_at),
	GENERATOR(inspecting, CALL_stat, CALL_lstat, CALL_fstat, CALL_newfstatat, CALL_statx,
		  CALL_oldstat, CALL_stat64, CALL_fstat64, CALL_fstatat64, CALL_readlink),
	GENERATOR(listing, CALL_getdents, CALL_getdents64, CALL_readdir),
};

void workload_prepare(void)
{
	ASSERT_OK(mount(NULL, ".", NULL, MS_REMOUNT | MS_BIND | MS_NOATIME, NULL));
	ASSERT_OK(chroot("."));
	ASSERT_OK(mkdir("scratch", 0755));
	ASSERT_OK(mkdir("listed", 0755));
	ASSERT_OK(symlink("file", "scratch/link"));
	ASSERT_OK(symlink("still", "link"));
	write_file("still", "text");
	write_file("listed/one", "");
	write_file("listed/a longer name", "");
	arena_create();
}

void workload_start_round(void)
{
	struct ifreq request = { .ifr_name = "lo", .ifr_flags = IFF_UP };
	int fd;

	ASSERT_OK(unshare(CLONE_NEWNET));
	fd = udp_socket();
	ASSERT_OK(ioctl(fd, SIOCSIFFLAGS, &request));
	close(fd);
	mark_descriptors();
}

static void collect(int fd, char *text, size_t room)
{
	long result;

	memset(text, 0, room);
	if (fd < 0)
		return;
	result = recv(fd, text, room - 1, MSG_DONTWAIT);
	text[room - 1] = result < 0 ? -errno : result;
}

static void remove_what_opening_made(void)
{
	static const char *const paths[] = { "scratch/new", "missing", "listed/missing",
					     "listed/scratch" };

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++)
		unlink(paths[i]);
}

void workload_run(unsigned long number, struct outcome *outcome)
{
	const struct generator *generator;
	int free_before;

	dice_start(number);
	generator = &generators[roll(ARRAY_SIZE(generators))];
	do {
		road.call = generator->calls[roll(generator->count)];
		road.way = roll(WAY_COUNT);
	} while (!road_exists(road.call, road.way));
	test_context("seed %lu, case %lu: %s", test_seed(), number, road_name());
	arena_reset();
	subjects_reset(number);
	generator->fill(outcome->args);

	free_before = lowest_free_fd();
	outcome->road = road;
	/* A full descriptor table is one more error whose place in the order matters. */
	if (!on_uring() && one_in(16))
		limit_descriptors(free_before + roll(2));
	outcome->result = road_call(road.call, outcome->args);
	limit_descriptors(MOST_FDS);
	outcome->descriptors_made = lowest_free_fd() - free_before;
	memcpy(outcome->arena, arena_bytes(), ARENA_SIZE);
	/* io_uring closes a connection that it failed to accept in its own time. */
	if (on_uring() && road.call == CALL_accept4)
		subject_peer = -1;
	collect(subject_peer, outcome->at_peer, sizeof(outcome->at_peer));
	collect(subject_sink, outcome->at_sink, sizeof(outcome->at_sink));
	sweep_descriptors();
	if (generator->fill == opening)
		remove_what_opening_made();
}
