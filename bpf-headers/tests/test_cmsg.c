// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <netinet/in.h>
#include <sys/socket.h>

#include "builds.h"

/* Control data as a list, which is what the helpers have to preserve. */
struct list {
	struct message {
		int type;
		size_t len;
		char payload[64];
	} at[CMSG_MOST];
	size_t count;
	bool malformed; /* something that the kernel refuses follows the messages */
};

static struct list parse(struct data *data)
{
	struct list list = {};
	struct cmsghdr header;

	for (size_t offset = 0; offset + sizeof(header) <= data->len;
	     offset += CMSG_ALIGN(header.cmsg_len)) {
		struct message *message = &list.at[list.count];

		memcpy(&header, data->bytes + offset, sizeof(header));
		if (header.cmsg_len < sizeof(header) || header.cmsg_len > data->len - offset) {
			list.malformed = true;
			break;
		}
		ASSERT_LT(list.count++, CMSG_MOST);
		message->type = header.cmsg_level * 10 + header.cmsg_type;
		message->len = header.cmsg_len - sizeof(header);
		ASSERT_LE(message->len, sizeof(message->payload));
		memcpy(message->payload, data->bytes + offset + sizeof(header), message->len);
	}
	return list;
}

/* Makes random data and a random request for the probes. Returns the message that it asks for. */
static struct message random_case(struct data *data, bool tidy)
{
	static const size_t bad_lengths[] = { 0, 15, 17, 4096, 1UL << 32 | 16, -1UL, -8UL };
	struct message wanted = {};
	size_t end = 0;

	randomize(data->bytes, 512);
	data->len = 0;
	for (unsigned int count = below(6); count; count--) {
		struct cmsghdr header = { CMSG_LEN(below(20)), 10 + below(2), below(2) };

		memcpy(data->bytes + data->len, &header, sizeof(header));
		end = data->len + header.cmsg_len;
		data->len = CMSG_ALIGN(end);
	}
	if (!tidy && below(6) == 0) {
		memcpy(data->bytes + data->len, &PICK(bad_lengths), sizeof(size_t));
		data->len += sizeof(struct cmsghdr);
	} else if (!tidy && below(2)) {
		data->len = end + below(data->len - end + sizeof(struct cmsghdr));
	}

	*control = (struct cmsg_io){ .level = 10 + below(2), .type = below(2), .size = below(20) };
	randomize(control->payload, control->size);
	wanted.type = control->level * 10 + control->type;
	wanted.len = control->size;
	memcpy(wanted.payload, control->payload, wanted.len);
	return wanted;
}

static size_t find(const struct list *list, size_t from, int type)
{
	while (from < list->count && list->at[from].type != type)
		from++;
	return from;
}

static void drop(struct list *list, size_t index)
{
	memmove(&list->at[index], &list->at[index + 1],
		(--list->count - index) * sizeof(list->at[0]));
}

static int end_of(const struct list *list)
{
	return list->malformed ? -EINVAL : -ENOENT;
}

static void check(const char *probe, struct data *data, const struct list *want, int result)
{
	struct bpf_cgroup_syscall_sendmsg ctx = {};
	struct list got;

	RUN(probe, &ctx, data);
	ASSERT_EQ(control->result, result);
	got = parse(data);
	ASSERT_EQ(got.count, want->count);
	ASSERT_EQ(got.malformed, want->malformed);
	for (size_t i = 0; i < got.count; i++) {
		ASSERT_EQ(got.at[i].type, want->at[i].type);
		ASSERT_EQ(got.at[i].len, want->at[i].len);
		ASSERT_MEMEQ(got.at[i].payload, want->at[i].payload, got.at[i].len);
	}
}

HELPER_TEST(control_messages_are_walked_as_the_kernel_walks_them)
{
	for (int i = 0; i < CASES; i++) {
		struct data data;
		struct list list;

		random_case(&data, false);
		list = parse(&data);
		check("cmsg_list", &data, &list, end_of(&list));
		ASSERT_EQ(control->count, list.count);
		for (size_t j = 0; j < list.count; j++) {
			ASSERT_EQ(control->seen[j].level * 10 + control->seen[j].type,
				  list.at[j].type);
			ASSERT_EQ(control->seen[j].len, list.at[j].len);
		}
	}
}

HELPER_TEST(a_payload_is_read_only_if_it_is_long_enough)
{
	for (int i = 0; i < CASES; i++) {
		struct bpf_cgroup_syscall_recvmsg_exit ctx = {};
		struct data data;
		struct message wanted = random_case(&data, true);
		struct list list = parse(&data);
		size_t first = find(&list, 0, wanted.type);

		RUN("cmsg_read", &ctx, &data);
		if (first == list.count) {
			ASSERT_EQ(control->result, -ENOENT);
		} else if (list.at[first].len < wanted.len) {
			ASSERT_EQ(control->result, -EINVAL);
		} else {
			ASSERT_EQ(control->result, 0);
			ASSERT_MEMEQ(control->payload, list.at[first].payload, wanted.len);
		}
	}
}

HELPER_TEST(resizing_and_removing_a_message_keep_the_others)
{
	for (int i = 0; i < CASES; i++) {
		struct data data;
		struct message wanted = random_case(&data, false);
		struct list list = parse(&data);
		size_t first = find(&list, 0, wanted.type);
		size_t second = find(&list, first + 1, wanted.type);
		int result = second < list.count ? 0 : end_of(&list);

		if (first < list.count)
			list.at[first] = wanted;
		if (second < list.count)
			drop(&list, second);
		check("cmsg_edit", &data, &list, result);
	}
}

HELPER_TEST(remove_all_leaves_no_message_of_the_kind)
{
	for (int i = 0; i < CASES; i++) {
		struct data data;
		struct message wanted = random_case(&data, false);
		struct list list = parse(&data);

		while (find(&list, 0, wanted.type) < list.count)
			drop(&list, find(&list, 0, wanted.type));
		check("cmsg_remove_all", &data, &list, list.malformed ? -EINVAL : 0);
	}
}

HELPER_TEST(a_message_is_appended_however_the_data_ends)
{
	for (int i = 0; i < CASES; i++) {
		struct data data;
		struct message wanted = random_case(&data, false);
		struct list list = parse(&data);

		if (!list.malformed)
			list.at[list.count++] = wanted;
		check("cmsg_append", &data, &list, list.malformed ? -EINVAL : 0);
	}
}

HELPER_TEST(linux_obeys_an_appended_message)
{
	struct sockaddr_in self = { .sin_family = AF_INET,
				    .sin_port = htons(7000),
				    .sin_addr = { htonl(INADDR_LOOPBACK) } };
	int fd = ASSERT_OK(socket(AF_INET, SOCK_DGRAM, 0)), ttl = 17;
	struct data data = {};
	struct msghdr message = { .msg_control = data.bytes, .msg_controllen = 64 };
	struct list got;

	ASSERT_OK(bind(fd, (struct sockaddr *)&self, sizeof(self)));
	ASSERT_OK(setsockopt(fd, SOL_IP, IP_RECVTTL, &(int){ 1 }, sizeof(int)));
	*control = (struct cmsg_io){ .level = SOL_IP, .type = IP_TTL, .size = sizeof(ttl) };
	memcpy(control->payload, &ttl, sizeof(ttl));
	attach_probe("cmsg_append");

	ASSERT_OK(sendto(fd, "x", 1, 0, (struct sockaddr *)&self, sizeof(self)));
	ASSERT_OK(recvmsg(fd, &message, 0));
	data.len = message.msg_controllen;
	got = parse(&data);
	ASSERT_EQ(got.count, 1);
	ASSERT_MEMEQ(got.at[0].payload, &ttl, sizeof(ttl));
}
