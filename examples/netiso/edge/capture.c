// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* netiso capture. Nothing is pinned, so the programs go with the process, however it ends. */
#include <bpf/bpf.h>
#include <errno.h>
#include <limits.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include <linux/netfilter.h>

#include "command/commands.h"
#include "command/fail.h"
#include "edge/capture.h"
#include "edge/duties.h"
#include "edge/links.h"

#include "capture.skel.h"

#define PROGRAM_TYPE_NETFILTER 32
#define PCAP_IN_MICROSECONDS 0xa1b2c3d4
#define PCAP_RAW_IP 101
#define SECOND 1000000000LL
#define POLL_MS 200

/* Two programs cannot share a priority at a hook, and other captures may be running. */
#define MAX_CAPTURES 64

/* The programs' own flag. Reading ends when the ring is empty, which a busy pod would prevent. */
static volatile bool *stopped;

static void stop(int signal __attribute__((unused)))
{
	*stopped = true;
}

static __s64 nanoseconds(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * SECOND + now.tv_nsec;
}

static void write_file_header(void)
{
	struct {
		__u32 magic;
		__u16 major, minor;
		__u32 unused[2], longest, link_type;
	} header = { PCAP_IN_MICROSECONDS, 2, 4, {}, CAPTURE_MAX_BYTES, PCAP_RAW_IP };

	fwrite(&header, sizeof(header), 1, stdout);
}

static int write_packet(void *boot_time, void *data, size_t size __attribute__((unused)))
{
	const struct captured *packet = data;
	__u64 time = *(__s64 *)boot_time + packet->time;
	__u32 header[] = { time / SECOND, time % SECOND / 1000, packet->kept, packet->length };

	fwrite(header, sizeof(header), 1, stdout);
	fwrite(packet->bytes, 1, packet->kept, stdout);
	return ferror(stdout) ? -EIO : 0;
}

static int hook(int program_fd, __u32 family, __u32 number)
{
	for (int rank = 1; rank <= MAX_CAPTURES; rank++) {
		struct {
			__u32 family, number;
			__s32 priority;
		} place = { family, number,
			    number == NF_INET_LOCAL_OUT ? INT_MIN + rank : INT_MAX - rank };
		union bpf_attr attr;

		memset(&attr, 0, sizeof(attr));
		attr.link_create.prog_fd = program_fd;
		attr.link_create.attach_type = ATTACH_NETFILTER;
		/* The headers of Debian 12 lack the member "netfilter", which starts here. */
		memcpy(&attr.link_create.tracing, &place, sizeof(place));
		if (bpf_call(BPF_LINK_CREATE, &attr) >= 0)
			return 0;
		if (errno != EBUSY)
			return fail("cannot attach to netfilter: %m");
	}
	return fail("a node can run at most %d captures at once", MAX_CAPTURES);
}

static int start(struct capture_bpf *skeleton, __u32 tag)
{
	struct bpf_program *program = skeleton->progs.capture;
	int fd;

	skeleton->rodata->tag = tag;
	bpf_program__set_type(program, PROGRAM_TYPE_NETFILTER);
	bpf_program__set_expected_attach_type(program, ATTACH_NETFILTER);
	if (share_core_maps(skeleton->obj))
		return -1;
	if (capture_bpf__load(skeleton))
		return fail("cannot load the capture's program, which needs CONFIG_NETFILTER: %m");
	fd = bpf_program__fd(program);
	if (hook(fd, NFPROTO_IPV4, NF_INET_LOCAL_IN) || hook(fd, NFPROTO_IPV6, NF_INET_LOCAL_IN) ||
	    hook(fd, NFPROTO_IPV4, NF_INET_LOCAL_OUT))
		return -1;
	return hook(fd, NFPROTO_IPV6, NF_INET_LOCAL_OUT);
}

static int copy_packets(struct capture_bpf *skeleton, const struct netiso_pod *pod)
{
	__s64 boot_time = nanoseconds(CLOCK_REALTIME) - nanoseconds(CLOCK_MONOTONIC);
	struct ring_buffer *ring = ring_buffer__new(bpf_map__fd(skeleton->maps.captured_packets),
						    write_packet, &boot_time, NULL);

	if (!ring)
		return fail("cannot read the packets: %m");
	/* The header tells a reader that the capture has begun. */
	write_file_header();
	while (!fflush(stdout) && !ferror(stdout) && !*stopped &&
	       pod_cgroup_id(pod->name) == pod->cgroup && pod_is_running(pod->name))
		ring_buffer__poll(ring, POLL_MS);
	*stopped = true;
	ring_buffer__consume(ring);
	ring_buffer__free(ring);
	if (skeleton->bss->lost)
		report_failure("%llu packets came too fast, and are missing from the capture",
			       skeleton->bss->lost);
	return 0;
}

int command_capture(int argc, char **argv)
{
	static const struct option none[] = { {} };
	struct sigaction action = { .sa_handler = stop, .sa_flags = SA_RESTART | SA_RESETHAND };
	struct capture_bpf *skeleton;
	struct netiso_pod pod;
	struct node node;
	const char *name;
	int err;

	next_option(argc, argv, none, false);
	name = name_operand(argc, argv);
	if (!name || node_open(&node, name))
		return -1;
	if (pod_find_running(&node, name, &pod))
		return -1;
	if (isatty(STDOUT_FILENO))
		return fail("a capture is binary; send it to a file, or to \"tcpdump -nr -\"");

	skeleton = capture_bpf__open();
	if (!skeleton)
		return fail("cannot open the capture's program: %m");
	err = start(skeleton, pod.tag);
	unlock_name(node.state_fd, name);
	if (!err) {
		stopped = &skeleton->bss->stopped;
		sigaction(SIGINT, &action, NULL);
		sigaction(SIGTERM, &action, NULL);
		err = copy_packets(skeleton, &pod);
		signal(SIGINT, SIG_IGN);
		signal(SIGTERM, SIG_IGN);
	}
	capture_bpf__destroy(skeleton);
	return err;
}
