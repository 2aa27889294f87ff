/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Building the answers to a netlink request. */
#ifndef NETISO_BPF_REPLY_H
#define NETISO_BPF_REPLY_H

#include "routes.h"

struct request {
	struct nlmsghdr header;
	__u32 offset; /* of the header, in the hook's data */
	__u32 portid;
	__u32 family;
	__u16 dump;
	__u8 strict; /* a dump's header and attributes are a filter */
	__u8 filtered;
};

#define REPLY_WORDS 58

/*
 * One message. Callers keep its length, in words, in a variable of their own, so that the verifier
 * knows it exactly.
 */
union reply {
	struct nlmsghdr header;
	__u32 words[REPLY_WORDS];
};

#define WORDS(bytes) (((bytes) + 3) / 4)

/* Starts @reply with the @size bytes at @body, and returns its length. */
static __always_inline __u64 reply_start(union reply *reply, const void *body, __u32 size)
{
	__builtin_memcpy(&reply->words[WORDS(sizeof(reply->header))],
			 __builtin_assume_aligned(body, 4), size);
	return WORDS(sizeof(reply->header) + size);
}

/* Appends an attribute, and leaves its value as the zeros that @reply starts with. */
static __always_inline void put_zeros(union reply *reply, __u64 *length, __u16 type, __u16 size)
{
	union {
		struct rtattr header;
		__u32 word;
	} attribute = { .header = { .rta_len = RTA_LENGTH(size), .rta_type = type } };

	barrier_var(*length);
	reply->words[*length] = attribute.word;
	*length += 1 + WORDS(size);
}

/* Appends an attribute. @value must be padded to whole words. */
static __always_inline void put(union reply *reply, __u64 *length, __u16 type, const __u32 *value,
				__u16 size)
{
	barrier_var(*length);
	for (__u32 i = 0; i < WORDS(size); i++)
		reply->words[*length + 1 + i] = value[i];
	put_zeros(reply, length, type, size);
}

static __always_inline void put_u32(union reply *reply, __u64 *length, __u16 type, __u32 value)
{
	put(reply, length, type, &value, sizeof(value));
}

static __always_inline void put_u8(union reply *reply, __u64 *length, __u16 type, __u8 value)
{
	union {
		__u32 word;
		__u8 byte;
	} padded = {};

	padded.byte = value;
	put(reply, length, type, &padded.word, sizeof(value));
}

static __always_inline void put_ip(union reply *reply, __u64 *length, __u16 type,
				   const struct in6_addr *ip, bool is4)
{
	if (is4)
		put_u32(reply, length, type, ip->s6_addr32[3]);
	else
		put(reply, length, type, ip->s6_addr32, sizeof(*ip));
}

static __always_inline void put_name(union reply *reply, __u64 *length, __u16 type, __u32 index)
{
	union interface_name name = interface_name(index);

	if (index == LO)
		put(reply, length, type, name.words, sizeof("lo"));
	else
		put(reply, length, type, name.words, sizeof("eth0"));
}

/* Queues @reply. A failure fails the caller's send, so nobody waits for half an answer. */
static __always_inline int reply_send(void *ctx, const struct request *request, union reply *reply,
				      __u64 length, __u16 type, __u16 flags)
{
	reply->header = (struct nlmsghdr){
		.nlmsg_len = length * 4,
		.nlmsg_type = type,
		.nlmsg_flags = flags | (request->dump ? NLM_F_MULTI : 0) |
			       (request->filtered ? NLM_F_DUMP_FILTERED : 0),
		.nlmsg_seq = request->header.nlmsg_seq,
		.nlmsg_pid = request->portid,
	};
	bpf_syscall_reply(ctx, reply, length * 4);
	return 0;
}

#endif /* NETISO_BPF_REPLY_H */
