// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/*
 * What a program saw is what the call uses, whatever another thread does meanwhile.
 *
 * A rival that merely spins seldom lands between the hook and the operation, and on an emulator
 * that runs its CPUs in turns, almost never. So the call is also made to wait in that very gap, on
 * a page that userfaultfd withholds until the rival has made its change.
 */
#include <linux/userfaultfd.h>
#include <pthread.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "rig.h"
#include "rival.h"

#define PAGE 4096
#define ATTEMPTS 2000

static int contested, twins[2];

static void swap_descriptor(unsigned long count)
{
	ASSERT_OK(dup2(twins[count % 2], contested));
}

static int twin_that_was_seen(const struct script *script)
{
	return twins[(__u64)SEEN(script, sk) == cookie_of(twins[1])];
}

static void make_twins(void)
{
	for (int i = 0; i < 2; i++)
		twins[i] = bound_socket(SOCK_DGRAM, inet("127.0.0.1", 0));
	contested = ASSERT_OK(dup(twins[0]));
}

TEST(racing_dup2_never_swaps_the_socket_that_a_program_saw, .timeout = 300)
{
	struct script *connect = PUPPET(CONNECT), *option = PUPPET(SETSOCKOPT);
	struct script *name = PUPPET(GETSOCKNAME), *send = PUPPET(SENDMSG);
	int sink = bound_socket(SOCK_DGRAM, inet("127.0.0.1", 0)), seconds = 0;
	struct address to = local_address(sink), got;

	make_twins();
	rival_start(swap_descriptor);
	for (int i = 1; i <= ATTEMPTS / 4 || !seconds || seconds == i - 1; i++) {
		struct address unique = inet("127.0.0.2", 1 + i % 60000);

		ASSERT_EQ(CALL(connect, contested, &unique, unique.len), 0);
		ASSERT_ADDRESS(peer_address(twin_that_was_seen(connect)), unique);
		ASSERT_EQ(CALL(setsockopt, contested, SOL_SOCKET, SO_MARK, &i, sizeof(i)), 0);
		ASSERT_EQ(int_option(twin_that_was_seen(option), SOL_SOCKET, SO_MARK), i);
		got.len = sizeof(got.bytes);
		ASSERT_EQ(CALL(getsockname, contested, &got, &got.len), 0);
		ASSERT_ADDRESS(got, local_address(twin_that_was_seen(name)));
		ASSERT_EQ(CALL(sendto, contested, "", 0, 0, &to, to.len), 0);
		ASSERT_OK(recvfrom(sink, NULL, 0, 0, &got.sa, &got.len));
		ASSERT_ADDRESS(got, local_address(twin_that_was_seen(send)));
		seconds += twin_that_was_seen(send) == twins[1];
	}
	rival_stop();
}

static struct trap {
	int faults;
	char *page;
	const void *content;
	size_t size;
	void (*meanwhile)(unsigned long count);
	pthread_t thread;
} trap;

static void *spring(void *unused)
{
	static _Alignas(PAGE) char content[PAGE];
	struct uffdio_copy copy = { .dst = (long)trap.page, .src = (long)content, .len = PAGE };
	struct uffd_msg fault;

	ASSERT_OK(read(trap.faults, &fault, sizeof(fault)));
	trap.meanwhile(1);
	memcpy(content, trap.content, trap.size);
	ASSERT_OK(ioctl(trap.faults, UFFDIO_COPY, &copy));
	return NULL;
}

/* Returns memory that gets this content only after something touched it and meanwhile() ran. */
static void *set_trap(const void *content, size_t size, void (*meanwhile)(unsigned long count))
{
	struct uffdio_register range = { .range.len = PAGE, .mode = UFFDIO_REGISTER_MODE_MISSING };

	trap = (struct trap){ syscall(SYS_userfaultfd, 0), NULL, content, size, meanwhile, 0 };
	if (trap.faults < 0)
		test_skip("this kernel has no userfaultfd");
	trap.page = mmap(NULL, PAGE, PROT_READ | PROT_WRITE,
			 MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);
	range.range.start = (long)trap.page;
	ASSERT_OK(ioctl(trap.faults, UFFDIO_API, &(struct uffdio_api){ .api = UFFD_API }));
	ASSERT_OK(ioctl(trap.faults, UFFDIO_REGISTER, &range));
	ASSERT_EQ(pthread_create(&trap.thread, NULL, spring, NULL), 0);
	return trap.page;
}

static void wait_for_trap(void)
{
	ASSERT_EQ(pthread_join(trap.thread, NULL), 0);
}

static CALL_LIST(connect_calls, CALL_connect);
static CALL_LIST(setsockopt_calls, CALL_setsockopt);
static CALL_LIST(header_calls, CALL_sendmsg, CALL_sendmmsg);

ROAD_TEST(connect, uses_the_socket_it_showed_despite_dup2_during_the_copy)
{
	struct script *entry = PUPPET(CONNECT);
	struct address to = inet("127.0.0.2", 99);

	make_twins();
	ASSERT_EQ(GO(contested, set_trap(&to, to.len, swap_descriptor), to.len), 0);
	wait_for_trap();
	ASSERT_ADDRESS(peer_address(twin_that_was_seen(entry)), to);
}

ROAD_TEST(setsockopt, uses_the_socket_it_showed_despite_dup2_during_the_copy)
{
	struct script *entry = PUPPET(SETSOCKOPT);
	int mark = 77;

	make_twins();
	ASSERT_EQ(GO(contested, SOL_SOCKET, SO_MARK, set_trap(&mark, 4, swap_descriptor), 4), 0);
	wait_for_trap();
	ASSERT_EQ(int_option(twin_that_was_seen(entry), SOL_SOCKET, SO_MARK), mark);
}

static struct address changing;

static void change_host(unsigned long count)
{
	changing.bytes[7]++;
}

/* Control data is copied after the address. */
ROAD_TEST_ON(header_calls, sendmsg, uses_the_address_it_showed_despite_a_change_during_the_call)
{
	struct script *entry = PUPPET(SENDMSG);
	struct hosts hosts = three_hosts(SOCK_DGRAM);
	long header[MSG_WORDS] = {}, vector[2];
	struct control control = {};
	char exported[64];
	size_t size;

	control_add_int(&control, IPPROTO_IP, IP_TTL, 9);
	size = control_export(&control, exported);
	changing = local_address(hosts.asked);
	put_word(vector, 0, (long)"text");
	put_word(vector, 1, 4);
	put_word(header, MSG_NAME, (long)&changing);
	put_word(header, MSG_NAMELEN, changing.len);
	put_word(header, MSG_IOV, (long)vector);
	put_word(header, MSG_IOVLEN, 1);
	put_word(header, MSG_CONTROL, (long)set_trap(exported, size, change_host));
	put_word(header, MSG_CONTROLLEN, size);
	ASSERT_GT(GO(udp_socket(), header, road.call == CALL_sendmmsg, 0), 0);
	wait_for_trap();
	ASSERT_ADDRESS(script_seen_address(entry), local_address(hosts.asked));
	ASSERT_RECEIVES(hosts.asked, "text");
}

static volatile char flipping[8];

static void flip_first_byte(unsigned long count)
{
	flipping[0] = '1' + count % 2;
}

TEST(racing_to_change_a_path_or_an_option_never_changes_what_a_program_read, .timeout = 300)
{
	struct script *path = PUPPET(PATH), *option = PUPPET(SETSOCKOPT);
	int fd = udp_socket(), seconds = 0;

	write_file("1", "1");
	write_file("2", "2");
	script_read(path);
	script_read(option);
	rival_start(flip_first_byte);
	for (int i = 0; i < ATTEMPTS / 2 || !seconds || seconds == i; i++) {
		int file = CALL(open, flipping, O_RDONLY);

		ASSERT_STREQ(read_rest(file), path->out);
		close(file);
		ASSERT_EQ(CALL(setsockopt, fd, SOL_SOCKET, SO_MARK, flipping, sizeof(int)), 0);
		ASSERT_EQ(int_option(fd, SOL_SOCKET, SO_MARK), option->out[0]);
		seconds += path->out[0] == '2';
	}
	rival_stop();
}
