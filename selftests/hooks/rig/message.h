/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Sends and receives one message on the current road, whatever its call and layout. */
#ifndef SELFTESTS_MESSAGE_H
#define SELFTESTS_MESSAGE_H

#include "address.h"
#include "road.h"

extern const enum call sendmsg_calls[], recvmsg_calls[];

/* Control messages, in the native layout. */
struct control {
	_Alignas(struct cmsghdr) char bytes[512];
	size_t len;
};

void control_add(struct control *control, int level, int type, const void *data, size_t size);
void control_add_int(struct control *control, int level, int type, int value);
/* Returns the first such message's data, or NULL. */
void *control_find(struct control *control, int level, int type);

struct message {
	char data[256];
	size_t len; /* the payload to send, or the room to receive it */
	struct address address; /* receiving, len is the room, and 0 asks for no address */
	struct control control; /* the same */
	int flags;
	int returned_flags;
};

struct message text_message(const char *text);
/* Has room for everything that the road can return. */
struct message empty_message(void);

/* What the road's call can carry. The parts that it cannot are left out. */
bool road_carries_flags(void);
bool road_carries_address(void);
bool road_carries_control(void);

/* These return the length of the payload, or a negative errno. */
long road_send(int fd, struct message *message);
long road_receive(int fd, struct message *message);

/* A msghdr and an iovec in the road's layout: each field is one word of its ABI. */
enum {
	MSG_NAME,
	MSG_NAMELEN,
	MSG_IOV,
	MSG_IOVLEN,
	MSG_CONTROL,
	MSG_CONTROLLEN,
	MSG_FLAGS,
	MSG_LEN,
	MSG_WORDS
};
void put_word(void *structure, int index, long value);
/* Reads the word's lower half, which is all that any result occupies. */
unsigned int get_word(const void *structure, int index);
/* Converts to the road's layout, and returns the length. */
size_t control_export(const struct control *control, void *out);

#endif /* SELFTESTS_MESSAGE_H */
