// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Makes a known sequence of calls for the tracer. It is built for both word sizes. */
#include <arpa/inet.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(void)
{
	struct sockaddr_in addr = { AF_INET, htons(9), { htonl(INADDR_LOOPBACK) }, {} };
	long fd = syscall(SYS_socket, AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	char buffer[64];
	int ends[2];
	struct iovec parts[] = { { "ab", 2 }, { "cde", 3 } }, room = { buffer, sizeof(buffer) };
	struct msghdr message = { &addr, sizeof(addr), parts, 2, NULL, 0, 0 };

	syscall(SYS_sendmsg, -1, &message, MSG_NOSIGNAL);
	syscall(SYS_connect, fd, &addr, sizeof(addr));
	syscall(SYS_pipe2, ends, 0);
	syscall(SYS_write, ends[1], "a\"\n\0331 and more than thirty-two bytes in all", 43);
	syscall(SYS_read, ends[0], buffer, 2);
	syscall(SYS_readv, ends[0], &room, 1);
	syscall(SYS_openat, AT_FDCWD, "/none/file", O_WRONLY | O_CREAT | O_TRUNC, 0640);
	umask(077);
	mkdir("/none/folder", 0777);
	getppid();
	return 3;
}
