// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* The syscalls that are timed, each with a check that it did its work. */
#include <fcntl.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "bench.h"

#define REQUEST(...) memcpy(request, (long[7]){ __VA_ARGS__ }, sizeof(long[7]))
#define EXPECT(condition)                                                 \
	do {                                                              \
		if (!(condition))                                         \
			errx(1, "%s: expected %s", __func__, #condition); \
	} while (0)

/* In memory: a file of the host's would be reached through 9p. */
static char path[] = "/dev/shm/bench-XXXXXX";
static const char payload[64] = "payload";

static int file, sender, receiver, fresh;
static struct sockaddr_in receiver_address, free_address;
static socklen_t length;
static union {
	char data[sizeof(payload)];
	struct sockaddr_in address;
	struct stat status;
	struct utsname names;
} answer;

static int udp_socket(void)
{
	return MUST(socket(AF_INET, SOCK_DGRAM, 0));
}

static int bound_socket(struct sockaddr_in *address)
{
	int fd = udp_socket();

	*address = (struct sockaddr_in){ .sin_family = AF_INET,
					 .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	length = sizeof(*address);
	MUST(bind(fd, address, length));
	MUST(getsockname(fd, address, &length));
	return fd;
}

static void remove_file(void)
{
	unlink(path);
}

void calls_prepare(void)
{
	file = MUST(mkstemp(path));
	atexit(remove_file);
	MUST(write(file, payload, sizeof(payload)));
	sender = udp_socket();
	receiver = bound_socket(&receiver_address);
	close(bound_socket(&free_address));
}

static void before_getppid(long request[7])
{
	REQUEST(SYS_getppid);
}

static void after_getppid(long result)
{
	EXPECT(result == getppid());
}

static void before_read(long request[7])
{
	memset(&answer, 0, sizeof(answer));
	MUST(lseek(file, 0, SEEK_SET));
	REQUEST(SYS_read, file, (long)&answer, sizeof(payload));
}

static void after_data(long result)
{
	EXPECT(result == sizeof(payload) && !strcmp(answer.data, payload));
}

static void before_socket(long request[7])
{
	REQUEST(SYS_socket, AF_INET, SOCK_DGRAM);
}

static void after_descriptor(long result)
{
	EXPECT(result > STDERR_FILENO && !close(result));
}

static void before_bind(long request[7])
{
	fresh = udp_socket();
	REQUEST(SYS_bind, fresh, (long)&free_address, sizeof(free_address));
}

static void after_bind(long result)
{
	MUST(getsockname(fresh, &answer.address, &length));
	EXPECT(!result && answer.address.sin_port == free_address.sin_port);
	close(fresh);
}

static void before_connect(long request[7])
{
	fresh = udp_socket();
	/* Otherwise connect would search for a port, for a random time. */
	MUST(bind(fresh, &free_address, sizeof(free_address)));
	REQUEST(SYS_connect, fresh, (long)&receiver_address, sizeof(receiver_address));
}

static void after_connect(long result)
{
	MUST(getpeername(fresh, &answer.address, &length));
	EXPECT(!result && answer.address.sin_port == receiver_address.sin_port);
	close(fresh);
}

static void before_getsockname(long request[7])
{
	memset(&answer, 0, sizeof(answer));
	REQUEST(SYS_getsockname, receiver, (long)&answer, (long)&length);
}

static void after_getsockname(long result)
{
	EXPECT(!result && answer.address.sin_port == receiver_address.sin_port);
}

static void before_sendto(long request[7])
{
	memset(&answer, 0, sizeof(answer));
	REQUEST(SYS_sendto, sender, (long)payload, sizeof(payload), 0, (long)&receiver_address,
		sizeof(receiver_address));
}

static void after_sendto(long result)
{
	EXPECT(result == sizeof(payload));
	after_data(recv(receiver, &answer, sizeof(answer), 0));
}

static void before_recvfrom(long request[7])
{
	static struct sockaddr_in source;

	memset(&answer, 0, sizeof(answer));
	MUST(sendto(sender, payload, sizeof(payload), 0, &receiver_address, length));
	REQUEST(SYS_recvfrom, receiver, (long)&answer, sizeof(answer), 0, (long)&source,
		(long)&length);
}

static void before_uname(long request[7])
{
	memset(&answer, 0, sizeof(answer));
	REQUEST(SYS_uname, (long)&answer);
}

static void after_uname(long result)
{
	EXPECT(!result && !strcmp(answer.names.sysname, "Linux"));
}

static void before_stat(long request[7])
{
	memset(&answer, 0, sizeof(answer));
	REQUEST(SYS_newfstatat, AT_FDCWD, (long)path, (long)&answer);
}

static void after_stat(long result)
{
	EXPECT(!result && answer.status.st_size == sizeof(payload));
}

static void before_open(long request[7])
{
	REQUEST(SYS_openat, AT_FDCWD, (long)path, O_RDONLY);
}

const struct call calls[] = {
	{ "getppid", false, before_getppid, after_getppid },
	{ "read", false, before_read, after_data },
	{ "socket", true, before_socket, after_descriptor },
	{ "bind", true, before_bind, after_bind },
	{ "connect", true, before_connect, after_connect },
	{ "getsockname", true, before_getsockname, after_getsockname },
	{ "sendto", true, before_sendto, after_sendto },
	{ "recvfrom", true, before_recvfrom, after_data },
	{ "uname", true, before_uname, after_uname },
	{ "stat", true, before_stat, after_stat },
	{ "open", true, before_open, after_descriptor },
	{},
};
