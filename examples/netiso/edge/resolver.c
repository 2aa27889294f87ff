// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/*
 * Follows the host's /etc/resolv.conf. Where that names a resolver on the loopback, pods read a
 * copy that names the node's address, and the edge leads port 53 there to the resolver.
 */
#include <arpa/inet.h>
#include <bpf/bpf.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "agent/inodes.h"
#include "agent/loop.h"
#include "command/fail.h"
#include "edge/duties.h"
#include "edge/links.h"
#include "pod/address.h"

#define RESOLV_CONF "/etc/resolv.conf"
#define KEYWORD "nameserver"
#define BOM "\xef\xbb\xbf"
#define BLANKS " \t\r"
#define REFRESH_SECONDS 30

struct resolver {
	struct in6_addr gateways[2]; /* of IPv4, then IPv6; :: where pods lack the family */
	int watch_fd, control_fd, file_fd, text_fd;
};

struct rewriting {
	const struct in6_addr *gateways;
	struct netiso_resolver_text copy;
	struct edge_request request;
	bool names_any, names_loopback;
};

static void put_line(struct rewriting *rewriting, const char *start, const char *rest)
{
	struct netiso_resolver_text *copy = &rewriting->copy;
	size_t room = sizeof(copy->text) - copy->size;
	size_t length = snprintf(copy->text + copy->size, room, "%s%s\n", start, rest);

	if (length < room)
		copy->size += length;
	else
		report_failure("%s is too long, so pods miss one of its lines", RESOLV_CONF);
}

/* Connecting to the unspecified address reaches the loopback too. */
static bool parse_loopback(const char *text, struct in6_addr *ip)
{
	struct in_addr v4;

	if (inet_aton(text, &v4))
		*ip = address_from(AF_INET, &v4);
	else if (inet_pton(AF_INET6, text, ip) != 1)
		return false;
	if (IN6_IS_ADDR_UNSPECIFIED(ip))
		*ip = in6addr_loopback;
	if (!address_is4(ip))
		return IN6_IS_ADDR_LOOPBACK(ip);
	if (!ip->s6_addr32[3])
		ip->s6_addr32[3] = htonl(INADDR_LOOPBACK);
	return ip->s6_addr[12] == IN_LOOPBACKNET;
}

/* The node has one port 53 in each family, so only the first loopback server of each is kept. */
static void put_server(struct rewriting *rewriting, const char *text)
{
	struct in6_addr ip;
	int family;

	rewriting->names_any = true;
	if (!parse_loopback(text, &ip)) {
		put_line(rewriting, KEYWORD " ", text);
		return;
	}
	rewriting->names_loopback = true;
	family = !address_is4(&ip);
	if (IN6_IS_ADDR_UNSPECIFIED(&rewriting->gateways[family]) ||
	    !IN6_IS_ADDR_UNSPECIFIED(&rewriting->request.resolvers[family]))
		return;
	rewriting->request.resolvers[family] = ip;
	put_line(rewriting, KEYWORD " ", address_format(&rewriting->gateways[family]).text);
}

static void rewrite(FILE *file, struct rewriting *rewriting)
{
	char *buffer = NULL;
	size_t room = 0;

	while (getline(&buffer, &room, file) > 0) {
		char *line = buffer + (strncmp(buffer, BOM, strlen(BOM)) ? 0 : strlen(BOM));

		line[strcspn(line, "\r\n")] = '\0';
		if (strcspn(line, BLANKS) == strlen(KEYWORD) &&
		    !strncmp(line, KEYWORD, strlen(KEYWORD))) {
			line += strlen(KEYWORD);
			line += strspn(line, BLANKS);
			line[strcspn(line, BLANKS "#;")] = '\0';
			if (*line)
				put_server(rewriting, line);
		} else if (*line && *line != '#' && *line != ';') {
			put_line(rewriting, "", line);
		}
	}
	free(buffer);
	/* As the C library does. */
	if (!rewriting->names_any)
		put_server(rewriting, "127.0.0.1");
}

/* On btrfs and overlayfs, stat() shows another device than the file system's, which hooks see. */
static struct netiso_file identify(int fd, const char *path, int flags)
{
	struct netiso_file identity = {};
	FILE *mounts = fopen("/proc/self/mountinfo", "re");
	unsigned int major, minor;
	unsigned long long mount;
	struct statx status;

	if (!mounts)
		return identity;
	if (!statx(fd, flags & AT_EMPTY_PATH ? "" : path, flags, STATX_INO | STATX_MNT_ID,
		   &status)) {
		/* NOLINTNEXTLINE(cert-err34-c): the kernel wrote these numbers */
		while (fscanf(mounts, "%llu %*u %u:%u%*[^\n]", &mount, &major, &minor) == 3) {
			if (mount == status.stx_mnt_id)
				identity = (struct netiso_file){ .ino = status.stx_ino,
								 .dev = makedev(major, minor) };
		}
	}
	fclose(mounts);
	snprintf(identity.name, sizeof(identity.name), "%s", strrchr(path, '/') + 1);
	return identity;
}

/* The file is often a link into /run, where a service renames new ones into place. */
static void renew_watches(int watch_fd)
{
	char path[PATH_MAX], events[4096];

	while (read(watch_fd, events, sizeof(events)) > 0)
		;
	inotify_add_watch(watch_fd, "/etc", IN_CREATE | IN_MOVED_TO);
	inotify_add_watch(watch_fd, RESOLV_CONF, IN_MODIFY | IN_ATTRIB);
	if (realpath(RESOLV_CONF, path))
		inotify_add_watch(watch_fd, dirname(path), IN_CREATE | IN_MOVED_TO);
}

static int refresh(const struct resolver *resolver)
{
	struct rewriting rewriting = { .gateways = resolver->gateways };
	struct netiso_file files[NETISO_RESOLVER_FILES] = {};
	__u32 zero = 0, one = 1;
	char path[PATH_MAX];
	FILE *file;

	renew_watches(resolver->watch_fd);
	file = fopen(RESOLV_CONF, "re");
	if (file) {
		rewrite(file, &rewriting);
		if (rewriting.names_loopback && realpath(RESOLV_CONF, path) &&
		    strlen(path) < sizeof(rewriting.copy.path)) {
			memcpy(rewriting.copy.path, path, strlen(path));
			files[NETISO_RESOLVER_TARGET] = identify(fileno(file), path, AT_EMPTY_PATH);
			files[NETISO_RESOLVER_ENTRY] = identify(AT_FDCWD, RESOLV_CONF,
								AT_SYMLINK_NOFOLLOW);
		}
		fclose(file);
	}
	if (edge_call(resolver->control_fd, EDGE_SET_RESOLVERS, &rewriting.request) ||
	    bpf_map_update_elem(resolver->text_fd, &zero, &rewriting.copy, BPF_ANY) ||
	    bpf_map_update_elem(resolver->file_fd, &zero, &files[zero], BPF_ANY) ||
	    bpf_map_update_elem(resolver->file_fd, &one, &files[one], BPF_ANY))
		return fail("cannot give pods their %s: %m", RESOLV_CONF);
	return inodes_set(NETISO_COPIED_RESOLVER, files[NETISO_RESOLVER_TARGET].ino);
}

static void on_change(void *resolver)
{
	refresh(resolver);
}

int resolver_watch(const struct state *state)
{
	static struct resolver resolver;

	for (__u32 i = state->range_count; i--;)
		resolver.gateways[!address_is4(&state->ranges[i].prefix)] =
			range_gateway(&state->ranges[i]);
	resolver.watch_fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	resolver.file_fd = pinned_open(PIN_PATH "/maps/resolver_file");
	resolver.text_fd = pinned_open(PIN_PATH "/maps/resolver_text");
	if (resolver.watch_fd < 0 || resolver.file_fd < 0 || resolver.text_fd < 0)
		return fail("cannot follow %s: %m", RESOLV_CONF);
	resolver.control_fd = edge_program("edge_control");
	if (resolver.control_fd < 0 || refresh(&resolver) ||
	    loop_watch(resolver.watch_fd, on_change, &resolver))
		return -1;
	return loop_every(REFRESH_SECONDS, on_change, &resolver);
}
