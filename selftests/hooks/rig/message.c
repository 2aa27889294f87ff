// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <fcntl.h>
#include <liburing.h>
#include <linux/aio_abi.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "message.h"

CALL_LIST(sendmsg_calls, CALL_send, CALL_sendto, CALL_sendmsg, CALL_sendmmsg, CALL_send_zc,
	  CALL_sendmsg_zc, CALL_send_bundle, CALL_write, CALL_write_fixed, CALL_writev,
	  CALL_pwritev2, CALL_io_submit, CALL_splice, CALL_sendfile, CALL_sendfile64);
CALL_LIST(recvmsg_calls, CALL_recv, CALL_recvfrom, CALL_recvmsg, CALL_recvmmsg,
	  CALL_recvmmsg_time64, CALL_recv_multishot, CALL_recvmsg_multishot, CALL_recv_bundle,
	  CALL_read, CALL_read_fixed, CALL_read_multishot, CALL_readv, CALL_preadv2, CALL_io_submit,
	  CALL_splice);

#define COMPAT_CMSG_HEADER 12

void control_add(struct control *control, int level, int type, const void *data, size_t size)
{
	struct cmsghdr *header = (struct cmsghdr *)(control->bytes + control->len);

	ASSERT_LE(control->len + CMSG_SPACE(size), sizeof(control->bytes));
	memset(header, 0, CMSG_SPACE(size));
	header->cmsg_len = CMSG_LEN(size);
	header->cmsg_level = level;
	header->cmsg_type = type;
	memcpy(CMSG_DATA(header), data, size);
	control->len += CMSG_SPACE(size);
}

void control_add_int(struct control *control, int level, int type, int value)
{
	control_add(control, level, type, &value, sizeof(value));
}

void *control_find(struct control *control, int level, int type)
{
	struct msghdr msg = { .msg_control = control->bytes, .msg_controllen = control->len };

	for (struct cmsghdr *each = CMSG_FIRSTHDR(&msg); each; each = CMSG_NXTHDR(&msg, each))
		if (each->cmsg_level == level && each->cmsg_type == type)
			return CMSG_DATA(each);
	return NULL;
}

size_t control_export(const struct control *control, void *out)
{
	size_t len = 0;

	if (!on_compat()) {
		memcpy(out, control->bytes, control->len);
		return control->len;
	}
	for (size_t at = 0; at < control->len;) {
		const struct cmsghdr *header = (const struct cmsghdr *)(control->bytes + at);
		size_t size = header->cmsg_len - CMSG_LEN(0);
		int compat[] = { COMPAT_CMSG_HEADER + size, header->cmsg_level, header->cmsg_type };

		memcpy(mempcpy((char *)out + len, compat, sizeof(compat)), CMSG_DATA(header), size);
		len += (compat[0] + 3) & ~3;
		at += CMSG_SPACE(size);
	}
	return len;
}

static void control_import(struct control *control, const char *in, size_t len)
{
	int header[3];

	ASSERT_LE(len, sizeof(control->bytes));
	memcpy(control->bytes, in, len);
	control->len = on_compat() ? 0 : len;
	for (size_t at = 0; on_compat() && at < len; at += (header[0] + 3) & ~3) {
		memcpy(header, in + at, sizeof(header));
		ASSERT_GE(header[0], COMPAT_CMSG_HEADER);
		ASSERT_LE(at + header[0], len);
		control_add(control, header[1], header[2], in + at + COMPAT_CMSG_HEADER,
			    header[0] - COMPAT_CMSG_HEADER);
	}
}

struct message text_message(const char *text)
{
	struct message message = { .len = strlen(text) };

	memcpy(message.data, text, message.len);
	return message;
}

struct message empty_message(void)
{
	return (struct message){ .len = 100, .address.len = 128, .control.len = 256 };
}

bool road_carries_control(void)
{
	return road.call == CALL_sendmsg || road.call == CALL_sendmmsg ||
	       road.call == CALL_sendmsg_zc || road.call == CALL_recvmsg ||
	       road.call == CALL_recvmmsg || road.call == CALL_recvmmsg_time64 ||
	       road.call == CALL_recvmsg_multishot;
}

bool road_carries_address(void)
{
	return road_carries_control() || road.call == CALL_sendto || road.call == CALL_send_zc ||
	       road.call == CALL_recvfrom;
}

bool road_carries_flags(void)
{
	return road_carries_address() || road.call == CALL_send || road.call == CALL_send_bundle ||
	       road.call == CALL_recv || road.call == CALL_recv_multishot ||
	       road.call == CALL_recv_bundle;
}

static size_t word_size(void)
{
	return on_compat() ? 4 : 8;
}

void put_word(void *structure, int index, long value)
{
	memcpy((char *)structure + index * word_size(), &value, word_size());
}

unsigned int get_word(const void *structure, int index)
{
	unsigned int value;

	memcpy(&value, (const char *)structure + index * word_size(), sizeof(value));
	return value;
}

struct header {
	long words[MSG_WORDS], vector[2];
	_Alignas(struct cmsghdr) char control[512];
};

static void fill_header(struct header *header, struct message *message, size_t control_len)
{
	put_word(header->vector, 0, (long)message->data);
	put_word(header->vector, 1, message->len);
	put_word(header->words, MSG_NAME, message->address.len ? (long)&message->address : 0);
	put_word(header->words, MSG_NAMELEN, message->address.len);
	put_word(header->words, MSG_IOV, (long)header->vector);
	put_word(header->words, MSG_IOVLEN, 1);
	put_word(header->words, MSG_CONTROL, control_len ? (long)header->control : 0);
	put_word(header->words, MSG_CONTROLLEN, control_len);
}

static long through_aio(int fd, int opcode, struct message *message)
{
	static aio_context_t contexts[2];
	aio_context_t *context = &contexts[on_compat()];
	struct iocb request = { .aio_lio_opcode = opcode,
				.aio_fildes = fd,
				.aio_buf = (long)message->data,
				.aio_nbytes = message->len };
	struct iocb *list = &request;
	struct io_event event;
	long result;

	/* A context's id is its address, so a 32-bit caller needs one that it made itself. */
	if (!*context && on_compat())
		ASSERT_EQ(i386_syscall(245 /* io_setup */, ARGS(1, context)), 0);
	else if (!*context)
		ASSERT_OK(syscall(SYS_io_setup, 1, context));
	result = GO(*context, 1, &list);
	if (result != 1)
		return result;
	ASSERT_EQ(syscall(SYS_io_getevents, *context, 1, 1, &event, NULL), 1);
	return event.res;
}

/* The calls whose arguments are the same in both directions. */
static long transfer(int fd, struct message *message, struct header *header)
{
	long result;

	switch (road.call) {
	case CALL_sendmsg:
	case CALL_sendmsg_zc:
	case CALL_recvmsg:
		return GO(fd, header->words, message->flags);
	case CALL_sendmmsg:
	case CALL_recvmmsg:
	case CALL_recvmmsg_time64:
		result = GO(fd, header->words, 1, message->flags);
		return result == 1 ? get_word(header->words, MSG_LEN) : result;
	case CALL_writev:
	case CALL_readv:
		return GO(fd, header->vector, 1);
	case CALL_pwritev2:
	case CALL_preadv2:
		/* x32 passes the offset whole, and the others in two halves. */
		return GO(fd, header->vector, 1, -1, road.way == WAY_X32 ? 0 : -1);
	default:
		return GO(fd, message->data, message->len, message->flags);
	}
}

static long send_from_file(int fd, const struct message *message)
{
	int ends[2];
	long result;

	if (road.call == CALL_splice) {
		ASSERT_OK(pipe(ends));
		ASSERT_OK(write(ends[1], message->data, message->len));
		result = GO(ends[0], NULL, fd, NULL, message->len, 0);
		close(ends[1]);
	} else {
		ends[0] = ASSERT_OK(memfd_create("payload", 0));
		ASSERT_OK(pwrite(ends[0], message->data, message->len, 0));
		result = GO(fd, ends[0], NULL, message->len);
	}
	close(ends[0]);
	return result;
}

long road_send(int fd, struct message *message)
{
	struct header header = {};

	fill_header(&header, message, control_export(&message->control, header.control));
	switch (road.call) {
	case CALL_sendto:
	case CALL_send_zc:
		return GO(fd, message->data, message->len, message->flags,
			  message->address.len ? &message->address : NULL, message->address.len);
	case CALL_io_submit:
		return through_aio(fd, IOCB_CMD_PWRITE, message);
	case CALL_splice:
	case CALL_sendfile:
	case CALL_sendfile64:
		return send_from_file(fd, message);
	default:
		return transfer(fd, message, &header);
	}
}

static long receive_into_pipe(int fd, struct message *message)
{
	int ends[2];
	long result;

	ASSERT_OK(pipe2(ends, O_NONBLOCK));
	result = GO(fd, NULL, ends[1], NULL, message->len, 0);
	if (result > 0)
		ASSERT_EQ(read(ends[0], message->data, message->len), result);
	close(ends[0]);
	close(ends[1]);
	return result;
}

static long receive_multishot(int fd, struct message *message, struct header *header)
{
	struct {
		struct io_uring_recvmsg_out out;
		char rest[1024];
	} buffer = {};
	size_t name_room = message->address.len, control_room = message->control.len;
	char *control = buffer.rest + name_room, *payload = control + control_room;
	long result;

	memcpy(payload, message->data, message->len);
	put_word(header->words, MSG_IOVLEN, 0);
	result = GO(fd, header->words, message->flags, &buffer,
		    payload + message->len - (char *)&buffer);
	if (result <= 0)
		return result;
	memcpy(message->address.bytes, buffer.rest, name_room);
	message->address.len = buffer.out.namelen;
	control_import(&message->control, control, buffer.out.controllen);
	message->returned_flags = buffer.out.flags;
	memcpy(message->data, payload, message->len);
	return result - (payload - (char *)&buffer);
}

long road_receive(int fd, struct message *message)
{
	bool wants_address = message->address.len;
	struct header header = {};
	long result;

	fill_header(&header, message, message->control.len);
	switch (road.call) {
	case CALL_recvfrom:
		return GO(fd, message->data, message->len, message->flags,
			  wants_address ? &message->address : NULL, &message->address.len);
	case CALL_io_submit:
		return through_aio(fd, IOCB_CMD_PREAD, message);
	case CALL_splice:
		return receive_into_pipe(fd, message);
	case CALL_recvmsg_multishot:
		return receive_multishot(fd, message, &header);
	default:
		result = transfer(fd, message, &header);
	}
	if (result >= 0 && road_carries_control()) {
		message->address.len = get_word(header.words, MSG_NAMELEN);
		message->returned_flags = get_word(header.words, MSG_FLAGS);
		control_import(&message->control, header.control,
			       get_word(header.words, MSG_CONTROLLEN));
	}
	return result;
}
