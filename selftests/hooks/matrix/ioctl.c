// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <linux/magic.h>
#include <linux/sockios.h>
#include <net/if.h>
#include <sys/ioctl.h>

#include "rig.h"

static CALL_LIST(ioctl_calls, CALL_ioctl);

static int socket_with_text(void)
{
	int fd, sender;

	udp_pair(&fd, &sender);
	ASSERT_OK(write(sender, "text", 4));
	wait_readable(fd);
	return fd;
}

static size_t ifreq_size(void)
{
	return on_compat() ? 32 : sizeof(struct ifreq);
}

MATRIX_TEST(ioctl, pass, shows_the_command_and_the_socket)
{
	struct script *entry = PUPPET(IOCTL), *exit = PUPPET(IOCTL_EXIT);
	int fd = socket_with_text(), count = 0;

	ASSERT_EQ(GO(fd, SIOCINQ, &count), 0);
	ASSERT_EQ(count, 4);
	ASSERT_RAN(entry);
	ASSERT_RAN(exit);
	ASSERT_EQ(SEEN(entry, fd), SHOWN_FD(fd));
	ASSERT_EQ(SEEN(entry, sk), cookie_of(fd));
	ASSERT_EQ(SEEN(entry, cmd), SIOCINQ);
	ASSERT_EQ(SEEN(entry, obj_magic), SOCKFS_MAGIC);
	if (on_uring())
		return;
	ASSERT_EQ(SEEN(entry, arg), (long)&count);
	ASSERT_EQ(SEEN(entry, compat), on_compat());
}

MATRIX_TEST(ioctl, rewrite, supplies_the_result)
{
	struct script *entry = PUPPET(IOCTL);
	int count = 0;

	script_reply(entry, &(int){ 77 }, sizeof(int));
	script_answer(entry, 0);
	ASSERT_EQ(GO(socket_with_text(), SIOCINQ, &count), 0);
	ASSERT_EQ(count, 77);
	ASSERT_EQ(GO(socket_with_text(), SIOCOUTQ, &count), 0);
	ASSERT_EQ(SEEN(entry, cmd), SIOCOUTQ);
	ASSERT_EQ(count, 77);
}

MATRIX_TEST(ioctl, answer, answers_without_acting)
{
	int fd = socket_with_text(), count = 1;

	script_answer(PUPPET(IOCTL), -REFUSAL);
	ASSERT_EQ(GO(fd, SIOCINQ, &count), -REFUSAL);
	ASSERT_EQ(count, 1);
	if (on_uring())
		return;
	/* The VFS handles these itself, before any driver. */
	script_answer(PUPPET(IOCTL), 0);
	ASSERT_EQ(GO(fd, FIONBIO, &count), 0);
	ASSERT_EQ(GO(fd, FIOCLEX), 0);
	ASSERT_EQ(fcntl(fd, F_GETFL) & O_NONBLOCK, 0);
	ASSERT_EQ(fcntl(fd, F_GETFD), 0);
	/* Some commands return a descriptor. */
	script_answer(PUPPET(IOCTL), 1);
	ASSERT_EQ(GO(fd, SIOCGSKNS), -EINVAL);
}

MATRIX_TEST(ioctl, exit, rewrites_the_result)
{
	struct script *exit = PUPPET(IOCTL_EXIT);
	int fd = socket_with_text(), count;

	SET(exit, ret, -REFUSAL);
	ASSERT_EQ(GO(fd, SIOCINQ, &count), -REFUSAL);
	if (on_uring())
		return;
	SET(exit, ret, 0);
	ASSERT_EQ(GO(fd, TIOCEXCL), 0);
	ASSERT_EQ(SEEN(exit, ret), -ENOTTY);
	PUPPET(IOCTL_EXIT);
	ASSERT_GT(GO(fd, SIOCGSKNS), STDERR_FILENO);
}

ROAD_TEST(ioctl, shows_a_file_and_the_bytes_that_the_command_writes)
{
	struct script *entry = PUPPET(IOCTL);
	char argument[1000] = "argument";
	int fd;

	if (on_uring())
		return;
	write_file("file", "");
	fd = ASSERT_OK(open("file", O_RDONLY));
	script_object_path(entry, 0);
	ASSERT_EQ(GO(fd, _IOR('x', 1, long), argument), -ENOTTY);
	ASSERT_EQ(SEEN(entry, sk), 0);
	ASSERT_EQ(SEEN(entry, obj_ino), stat_of("file").st_ino);
	ASSERT_EQ(SEEN(entry, data_len), 0);
	ASSERT_STREQ(entry->out, absolute("file"));

	script_read(entry);
	ASSERT_EQ(GO(fd, _IOW('x', 1, char[3]), argument), -ENOTTY);
	ASSERT_STREQ(entry->out, "arg");
	ASSERT_EQ(GO(fd, _IOW('x', 1, char[1000]), argument), -ENOTTY);
	ASSERT_EQ(SEEN(entry, data_len), 256);
	ASSERT_EQ(GO(fd, _IOW('x', 1, long), 8), -ENOTTY);
	ASSERT_EQ(SEEN(entry, data_len), 0);
	ASSERT_EQ(entry->hits, 4);
}

ROAD_TEST(ioctl, cuts_a_reply_to_what_the_command_reads)
{
	const struct {
		unsigned int command;
		size_t size;
	} cases[] = {
		{ _IOR('x', 1, char[3]), 3 }, { _IOWR('x', 1, char[300]), 300 },
		{ _IOW('x', 1, long), 0 },    { SIOCGIFFLAGS, ifreq_size() },
		{ TIOCGWINSZ, 256 },
	};
	struct script *entry = PUPPET(IOCTL);
	char reply[400], got[sizeof(reply)];
	int fd = udp_socket();

	if (on_uring())
		return;
	memset(reply, 'r', sizeof(reply));
	script_reply(entry, reply, sizeof(reply));
	script_answer(entry, 0);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		memset(got, 0, sizeof(got));
		ASSERT_EQ(GO(fd, cases[i].command, got), 0);
		ASSERT_EQ(strnlen(got, sizeof(got)), cases[i].size);
	}
	ASSERT_EQ(GO(fd, cases[0].command, 8), -EFAULT);
}

ROAD_TEST(ioctl, shows_the_name_in_an_interface_request)
{
	struct script *entry = PUPPET(IOCTL);
	struct ifreq request = { .ifr_name = "lo" };

	if (on_uring())
		return;
	script_read(entry);
	ASSERT_EQ(GO(udp_socket(), SIOCGIFINDEX, &request), 0);
	ASSERT_EQ(request.ifr_ifindex, 1);
	ASSERT_STREQ(entry->out, "lo");
	ASSERT_EQ(entry->hits, 1);
}

static long list_interfaces(char *buffer, size_t room)
{
	long conf[2] = {}, result;

	put_word(conf, 0, room);
	put_word(conf, 1, (long)buffer);
	result = GO(udp_socket(), SIOCGIFCONF, conf);
	return result ?: get_word(conf, 0);
}

ROAD_TEST(ioctl, answers_the_interface_list_in_the_callers_layout)
{
	struct ifreq replies[2] = { { .ifr_name = "first" }, { .ifr_name = "second" } };
	struct script *entry = PUPPET(IOCTL);
	size_t size = ifreq_size();
	char got[200] = "";

	if (on_uring())
		return;
	replies[1].ifr_addr = inet("10.1.2.3", 0).sa;
	script_reply(entry, &replies[0], sizeof(replies[0]));
	script_reply(entry, &replies[1], sizeof(replies[1]));
	script_answer(entry, 0);
	ASSERT_EQ(list_interfaces(NULL, 0), 2 * size);
	ASSERT_EQ(list_interfaces(got, 2 * size - 1), size);
	ASSERT_STREQ(got, "first");
	ASSERT_STREQ(got + size, "");
	ASSERT_EQ(list_interfaces(got, sizeof(got)), 2 * size);
	ASSERT_MEMEQ(got + size, &replies[1], size);
	ASSERT_EQ(list_interfaces((char *)8, sizeof(got)), -EFAULT);
}
