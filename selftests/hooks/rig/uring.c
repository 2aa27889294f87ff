// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <liburing.h>
#include <linux/sockios.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "program.h"
#include "puppet.h"
#include "uring.h"

/* Newer than Debian 12's liburing. */
enum {
	OP_READ_MULTISHOT = 49,
	OP_FIXED_FD_INSTALL = 54,
	OP_BIND = 56,
	OP_LISTEN = 57
};
enum {
	CMD_SIOCINQ,
	CMD_SIOCOUTQ,
	CMD_GETSOCKOPT,
	CMD_SETSOCKOPT
};
#define ACCEPT_DONTWAIT (1U << 1)
#define RECVSEND_BUNDLE (1U << 4)

#define I386_IO_URING_SETUP 425
#define I386_IO_URING_ENTER 426
#define ENTRIES 16
#define PATIENCE_MS 20000

enum {
	SLOT_IN,
	SLOT_OUT,
	SLOT_EMPTY,
	SLOTS
};
enum {
	TAG_OPERATION = 1,
	TAG_CANCEL
};

static struct ring {
	struct io_uring uring;
	struct io_uring_buf_ring *buffers;
	pid_t owner;
} rings[WAY_COUNT], *ring;

static struct operation {
	bool pending, takes_fd, makes_fd, selects_buffer, registers_buffer;
	void *buffer;
	unsigned int buffer_size;
	socklen_t *optlen;
	int *count;
} operation;

int uring_impatience_ms;

static void check(int result, const char *what)
{
	if (result < 0)
		FAIL("io_uring: %s: %s", what, strerror(-result));
}

static void set_up_ring(void)
{
	struct io_uring_params params = { .sq_thread_idle = 1 };
	struct io_uring *uring = &ring->uring;
	int fd;

	params.flags = road.way == WAY_URING_SQPOLL ? IORING_SETUP_SQPOLL : 0;
	fd = on_i386() ? i386_syscall(I386_IO_URING_SETUP, ARGS(ENTRIES, &params)) :
			 io_uring_setup(ENTRIES, &params);
	check(fd, "setup");
	fd = keep_open(fd);
	check(io_uring_queue_mmap(fd, &params, uring), "mmap");
	uring->features = params.features;
	for (int i = 0; i < ENTRIES; i++)
		uring->sq.array[i] = i;
	if (road.way == WAY_URING_FIXED)
		check(io_uring_register_files_sparse(uring, SLOTS), "files");
	ring->buffers = mmap(NULL, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1,
			     0);
	ASSERT(ring->buffers != MAP_FAILED);
	ring->owner = getpid();
}

static void submit(void)
{
	struct io_uring_sq *sq = &ring->uring.sq;

	if (!on_i386()) {
		check(io_uring_submit(&ring->uring), "submit");
		return;
	}
	sq->sqe_head = sq->sqe_tail;
	io_uring_smp_store_release(sq->ktail, sq->sqe_tail);
	check(i386_syscall(I386_IO_URING_ENTER, ARGS(ring->uring.ring_fd, 1)), "enter");
}

static struct io_uring_sqe *new_sqe(void)
{
	struct io_uring_sqe *sqe;

	/* A polling thread frees an entry after it has posted the completion. */
	WAIT_UNTIL((sqe = io_uring_get_sqe(&ring->uring)));
	memset(sqe, 0, sizeof(*sqe));
	return sqe;
}

static bool reap(struct io_uring_cqe *copy, int ms)
{
	struct __kernel_timespec timeout = { ms / 1000, ms % 1000 * 1000000L };
	struct io_uring_cqe *cqe;
	int error;

	do
		error = io_uring_wait_cqe_timeout(&ring->uring, &cqe, &timeout);
	while (error == -EINTR);
	if (error == -ETIME)
		return false;
	check(error, "wait");
	copy->res = cqe->res;
	copy->flags = cqe->flags;
	copy->user_data = cqe->user_data;
	io_uring_cqe_seen(&ring->uring, cqe);
	if (copy->user_data == TAG_OPERATION)
		operation.pending = copy->flags & IORING_CQE_F_MORE;
	return true;
}

static bool set_slot(int slot, int fd)
{
	return io_uring_register_files_update(&ring->uring, slot, &fd, 1) == 1;
}

void uring_return_buffer(void)
{
	io_uring_buf_ring_add(ring->buffers, operation.buffer, operation.buffer_size, 0, 1, 0);
	io_uring_buf_ring_advance(ring->buffers, 1);
}

static void select_buffer(struct io_uring_sqe *sqe, long buffer, long size)
{
	struct io_uring_buf_reg request = { .ring_addr = (long)ring->buffers, .ring_entries = 2 };

	io_uring_buf_ring_init(ring->buffers);
	check(io_uring_register_buf_ring(&ring->uring, &request, 0), "buffer ring");
	operation.selects_buffer = true;
	operation.buffer = (void *)buffer;
	operation.buffer_size = size;
	uring_return_buffer();
	sqe->flags |= IOSQE_BUFFER_SELECT;
}

static void register_buffer(long buffer, long size)
{
	/* The ring's ABI decides the layout. */
	long vector[2] = { on_i386() ? buffer | size << 32 : buffer, size };

	check(io_uring_register_buffers(&ring->uring, (struct iovec *)vector, 1), "buffers");
	operation.registers_buffer = true;
}

static void prepare(struct io_uring_sqe *sqe, int opcode, long fd, long addr, long len, long off,
		    long flags)
{
	io_uring_prep_rw(opcode, sqe, fd, (void *)addr, len, off);
	sqe->rw_flags = flags;
}

static void prepare_option(struct io_uring_sqe *sqe, int command, const long *a, long len)
{
	prepare(sqe, IORING_OP_URING_CMD, a[0], (unsigned int)a[1] | a[2] << 32, 0, command, 0);
	sqe->addr3 = a[3];
	sqe->file_index = len;
}

static bool prepare_transfer(struct io_uring_sqe *sqe, enum call call, const long *a)
{
	int msg_nowait = uring_impatience_ms ? MSG_DONTWAIT : 0;
	int nowait = uring_impatience_ms ? RWF_NOWAIT : 0;

	switch (call) {
	case CALL_sendto:
	case CALL_send_zc:
		prepare(sqe, call == CALL_sendto ? IORING_OP_SEND : IORING_OP_SEND_ZC, a[0], a[1],
			a[2], a[4], a[3] | msg_nowait);
		sqe->addr_len = a[5];
		return true;
	case CALL_sendmsg:
	case CALL_sendmsg_zc:
		prepare(sqe, call == CALL_sendmsg ? IORING_OP_SENDMSG : IORING_OP_SENDMSG_ZC, a[0],
			a[1], 1, 0, a[2] | msg_nowait);
		return true;
	case CALL_recv:
		prepare(sqe, IORING_OP_RECV, a[0], a[1], a[2], 0, a[3] | msg_nowait);
		return true;
	case CALL_recvmsg:
		prepare(sqe, IORING_OP_RECVMSG, a[0], a[1], 1, 0, a[2] | msg_nowait);
		return true;
	case CALL_send_bundle:
	case CALL_recv_bundle:
	case CALL_recv_multishot:
		prepare(sqe, call == CALL_send_bundle ? IORING_OP_SEND : IORING_OP_RECV, a[0], 0, 0,
			0, a[3] | msg_nowait);
		sqe->ioprio = call == CALL_recv_multishot ? IORING_RECV_MULTISHOT : RECVSEND_BUNDLE;
		select_buffer(sqe, a[1], a[2]);
		return true;
	case CALL_recvmsg_multishot:
		/* recvmsg's arguments, then the buffer and its size. */
		prepare(sqe, IORING_OP_RECVMSG, a[0], a[1], 1, 0, a[2] | msg_nowait);
		sqe->ioprio = IORING_RECV_MULTISHOT;
		select_buffer(sqe, a[3], a[4]);
		return true;
	case CALL_read_multishot:
		prepare(sqe, OP_READ_MULTISHOT, a[0], 0, 0, 0, nowait);
		select_buffer(sqe, a[1], a[2]);
		return true;
	case CALL_write_fixed:
	case CALL_read_fixed:
		register_buffer(a[1], a[2]);
		prepare(sqe, call == CALL_read_fixed ? IORING_OP_READ_FIXED : IORING_OP_WRITE_FIXED,
			a[0], a[1], a[2], 0, nowait);
		return true;
	case CALL_write:
	case CALL_read:
		prepare(sqe, call == CALL_read ? IORING_OP_READ : IORING_OP_WRITE, a[0], a[1], a[2],
			0, nowait);
		return true;
	case CALL_writev:
	case CALL_readv:
		prepare(sqe, call == CALL_readv ? IORING_OP_READV : IORING_OP_WRITEV, a[0], a[1],
			a[2], 0, nowait);
		return true;
	case CALL_splice:
		io_uring_prep_splice(sqe, a[0], -1, a[2], -1, a[4], a[5]);
		return true;
	default:
		return false;
	}
}

static bool prepare_on_socket(struct io_uring_sqe *sqe, enum call call, const long *a)
{
	switch (call) {
	case CALL_bind:
	case CALL_connect:
		prepare(sqe, call == CALL_bind ? OP_BIND : IORING_OP_CONNECT, a[0], a[1], 0, a[2],
			0);
		return true;
	case CALL_listen:
	case CALL_shutdown:
		prepare(sqe, call == CALL_listen ? OP_LISTEN : IORING_OP_SHUTDOWN, a[0], 0, a[1], 0,
			0);
		return true;
	case CALL_accept4:
	case CALL_accept_multishot:
		prepare(sqe, IORING_OP_ACCEPT, a[0], a[1], 0, a[2], a[3]);
		sqe->ioprio = call == CALL_accept4 ? 0 : IORING_ACCEPT_MULTISHOT;
		sqe->ioprio |= uring_impatience_ms ? ACCEPT_DONTWAIT : 0;
		operation.makes_fd = true;
		return true;
	case CALL_setsockopt:
		prepare_option(sqe, CMD_SETSOCKOPT, a, a[4]);
		return true;
	case CALL_getsockopt:
		operation.optlen = (socklen_t *)a[4];
		prepare_option(sqe, CMD_GETSOCKOPT, a, *operation.optlen);
		return true;
	case CALL_ioctl:
		ASSERT(a[1] == SIOCINQ || a[1] == SIOCOUTQ);
		prepare(sqe, IORING_OP_URING_CMD, a[0], 0, 0,
			a[1] == SIOCINQ ? CMD_SIOCINQ : CMD_SIOCOUTQ, 0);
		operation.count = (int *)a[2];
		return true;
	default:
		return prepare_transfer(sqe, call, a);
	}
}

static void prepare_other(struct io_uring_sqe *sqe, enum call call, const long *a)
{
	operation.makes_fd = call == CALL_socket || call == CALL_openat || call == CALL_openat2;
	switch (call) {
	case CALL_socket:
		prepare(sqe, IORING_OP_SOCKET, a[0], 0, a[2], a[1], 0);
		break;
	case CALL_openat:
		prepare(sqe, IORING_OP_OPENAT, a[0], a[1], a[3], 0, a[2]);
		break;
	case CALL_openat2:
		prepare(sqe, IORING_OP_OPENAT2, a[0], a[1], a[3], a[2], 0);
		break;
	case CALL_statx:
		prepare(sqe, IORING_OP_STATX, a[0], a[1], a[3], a[4], a[2]);
		break;
	case CALL_mkdirat:
		prepare(sqe, IORING_OP_MKDIRAT, a[0], a[1], a[2], 0, 0);
		break;
	case CALL_unlinkat:
		prepare(sqe, IORING_OP_UNLINKAT, a[0], a[1], 0, 0, a[2]);
		break;
	case CALL_renameat2:
	case CALL_linkat:
		prepare(sqe, call == CALL_linkat ? IORING_OP_LINKAT : IORING_OP_RENAMEAT, a[0],
			a[1], a[2], a[3], a[4]);
		break;
	case CALL_symlinkat:
		prepare(sqe, IORING_OP_SYMLINKAT, a[1], a[0], 0, a[2], 0);
		break;
	case CALL_setxattr:
	case CALL_getxattr:
		prepare(sqe, call == CALL_setxattr ? IORING_OP_SETXATTR : IORING_OP_GETXATTR, 0,
			a[1], a[3], a[2], a[4]);
		sqe->addr3 = a[0];
		break;
	default:
		FAIL("call %d has no io_uring form", call);
	}
}

void uring_start(enum call call, const long args[static 6])
{
	struct io_uring_sqe *sqe;

	ring = &rings[road.way];
	if (ring->owner != getpid())
		set_up_ring();
	operation = (struct operation){ .pending = true };
	sqe = new_sqe();
	operation.takes_fd = prepare_on_socket(sqe, call, args);
	if (!operation.takes_fd)
		prepare_other(sqe, call, args);
	if (on_a_worker(road.way))
		sqe->flags |= IOSQE_ASYNC;
	if (road.way == WAY_URING_FIXED && operation.takes_fd) {
		sqe->fd = set_slot(SLOT_IN, sqe->fd) ? SLOT_IN : SLOT_EMPTY;
		sqe->flags |= IOSQE_FIXED_FILE;
	}
	/* A multishot accept cannot name its slot, so it returns ordinary descriptors. */
	operation.makes_fd &= road.way == WAY_URING_FIXED && call != CALL_accept_multishot;
	if (operation.makes_fd)
		sqe->file_index = SLOT_OUT + 1;
	sqe->user_data = TAG_OPERATION;
	puppet_set_live(true);
	submit();
}

static int install_direct_descriptor(void)
{
	struct io_uring_sqe *sqe = new_sqe();
	struct io_uring_cqe cqe;

	/* The flag leaves close-on-exec clear, as the syscalls do. */
	prepare(sqe, OP_FIXED_FD_INSTALL, SLOT_OUT, 0, 0, 0, 1);
	sqe->flags = IOSQE_FIXED_FILE;
	submit();
	ASSERT(reap(&cqe, PATIENCE_MS));
	check(cqe.res, "installing a direct descriptor");
	ASSERT(set_slot(SLOT_OUT, -1));
	return cqe.res;
}

long uring_next(void)
{
	struct io_uring_cqe cqe;

	ASSERT(operation.pending);
	if (!reap(&cqe, uring_impatience_ms ?: PATIENCE_MS)) {
		if (uring_impatience_ms)
			return -ECANCELED;
		FAIL("the operation never completed");
	}
	if (cqe.res < 0)
		return cqe.res;
	if (operation.makes_fd)
		return install_direct_descriptor();
	/* These results are what the syscalls store. */
	if (operation.optlen)
		*operation.optlen = cqe.res;
	else if (operation.count)
		*operation.count = cqe.res;
	else
		return cqe.res;
	return 0;
}

void uring_cancel(void)
{
	struct io_uring_sqe *sqe;
	struct io_uring_cqe cqe;

	/* A request that is between a worker and its poll cannot be found, so ask again. */
	for (int tries = 0; operation.pending; tries++) {
		ASSERT_LT(tries, PATIENCE_MS / 20);
		sqe = new_sqe();
		io_uring_prep_cancel64(sqe, TAG_OPERATION, 0);
		sqe->user_data = TAG_CANCEL;
		submit();
		do
			ASSERT(reap(&cqe, PATIENCE_MS));
		while (cqe.user_data != TAG_CANCEL);
		while (operation.pending && reap(&cqe, 20))
			continue;
	}
}

void uring_finish(void)
{
	puppet_set_live(false);
	uring_cancel();
	if (operation.selects_buffer)
		check(io_uring_unregister_buf_ring(&ring->uring, 0), "buffer ring");
	if (operation.registers_buffer)
		check(io_uring_unregister_buffers(&ring->uring), "buffers");
	if (road.way == WAY_URING_FIXED && operation.takes_fd)
		ASSERT(set_slot(SLOT_IN, -1));
}
