/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Makes the socket calls of the file that includes it, and its opens, go through io_uring. */
#ifndef NETISO_TESTS_RING_H
#define NETISO_TESTS_RING_H

#include <err.h>
#include <errno.h>
#include <liburing.h>

/* Newer than Debian 12's liburing. */
#define RING_OP_BIND 56
#define RING_CMD_SETSOCKOPT 3

static struct io_uring ring;

static struct io_uring_sqe *next_entry(void)
{
	if (!ring.ring_fd && io_uring_queue_init(1, &ring, 0))
		errx(1, "cannot make a ring");
	return io_uring_get_sqe(&ring);
}

static int complete(void)
{
	struct io_uring_cqe *cqe;
	int result;

	if (io_uring_submit(&ring) != 1 || io_uring_wait_cqe(&ring, &cqe))
		errx(1, "cannot use the ring");
	result = cqe->res;
	io_uring_cqe_seen(&ring, cqe);
	errno = -result;
	return result < 0 ? -1 : result;
}

static inline int ring_bind(int fd, const void *address, socklen_t size)
{
	io_uring_prep_rw(RING_OP_BIND, next_entry(), fd, address, 0, size);
	return complete();
}

static inline int ring_setsockopt(int fd, int level, int name, const void *value, socklen_t size)
{
	struct io_uring_sqe *sqe = next_entry();

	io_uring_prep_rw(IORING_OP_URING_CMD, sqe, fd, NULL, 0, RING_CMD_SETSOCKOPT);
	sqe->addr = (__u64)name << 32 | level;
	sqe->file_index = size;
	sqe->addr3 = (__u64)value;
	return complete();
}

#define THROUGH_RING(name, ...) (io_uring_prep_##name(next_entry(), __VA_ARGS__), complete())

#define socket(...) THROUGH_RING(socket, __VA_ARGS__, 0)
#define bind(...) ring_bind(__VA_ARGS__)
#define setsockopt(...) ring_setsockopt(__VA_ARGS__)
#define accept(...) THROUGH_RING(accept, __VA_ARGS__, 0)
#define connect(fd, ...)                                        \
	({                                                      \
		int connecting = (fd);                          \
		THROUGH_RING(connect, connecting, __VA_ARGS__); \
	})
#define send(...) THROUGH_RING(send, __VA_ARGS__)
#define recv(...) THROUGH_RING(recv, __VA_ARGS__)
#define sendmsg(...) THROUGH_RING(sendmsg, __VA_ARGS__)
#define recvmsg(...) THROUGH_RING(recvmsg, __VA_ARGS__)
#define openat(...) THROUGH_RING(openat, __VA_ARGS__)

#endif /* NETISO_TESTS_RING_H */
