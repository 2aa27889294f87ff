// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Strings and structs that arguments point to. */
#include <arpa/inet.h>
#include <linux/netlink.h>
#include <stddef.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <sys/utsname.h>

#include "decode.h"

void print_string(FILE *out, const void *bytes, size_t len, bool cut)
{
	static const char special[] = "\"\\\n\r\t\v\f", escaped[] = "\"\\nrtvf";
	const unsigned char *text = bytes;

	fputc('"', out);
	for (size_t i = 0; i < len; i++) {
		const char *found = text[i] ? strchr(special, text[i]) : NULL;
		bool digit_follows = i + 1 < len && text[i + 1] >= '0' && text[i + 1] <= '9';

		if (found)
			fprintf(out, "\\%c", escaped[found - special]);
		else if (text[i] >= ' ' && text[i] < 0x7f)
			fputc(text[i], out);
		else
			fprintf(out, digit_follows ? "\\%03o" : "\\%o", text[i]);
	}
	fputs(cut ? "\"..." : "\"", out);
}

static void print_unix_path(FILE *out, const char *path, size_t len)
{
	fputs(*path ? ", sun_path=" : ", sun_path=@", out);
	if (*path)
		print_string(out, path, strnlen(path, len), false);
	else
		print_string(out, path + 1, len - 1, false);
}

void print_sockaddr(FILE *out, const void *bytes, size_t len)
{
	const size_t head = sizeof(sa_family_t);
	char text[INET6_ADDRSTRLEN];
	union {
		struct sockaddr_storage any;
		struct sockaddr_in in;
		struct sockaddr_in6 in6;
		struct sockaddr_nl nl;
		char bytes[sizeof(struct sockaddr_storage)];
	} addr = {};

	len = MIN(len, sizeof(addr));
	if (len < head) {
		fputs("{}", out);
		return;
	}
	memcpy(&addr, bytes, len);
	fputs("{sa_family=", out);
	print_constant(out, 'f', addr.any.ss_family);

	if (addr.any.ss_family == AF_INET && len >= sizeof(addr.in)) {
		fprintf(out, ", sin_port=htons(%u), sin_addr=inet_addr(\"%s\")",
			ntohs(addr.in.sin_port),
			inet_ntop(AF_INET, &addr.in.sin_addr, text, sizeof(text)));
	} else if (addr.any.ss_family == AF_INET6 &&
		   len >= offsetof(struct sockaddr_in6, sin6_scope_id)) {
		fprintf(out, ", sin6_port=htons(%u), sin6_addr=\"%s\", sin6_scope_id=%u",
			ntohs(addr.in6.sin6_port),
			inet_ntop(AF_INET6, &addr.in6.sin6_addr, text, sizeof(text)),
			addr.in6.sin6_scope_id);
	} else if (addr.any.ss_family == AF_NETLINK && len >= sizeof(addr.nl)) {
		fprintf(out, ", nl_pid=%u, nl_groups=%#x", addr.nl.nl_pid, addr.nl.nl_groups);
	} else if (addr.any.ss_family == AF_UNIX && len > head) {
		print_unix_path(out, addr.bytes + head, len - head);
	} else if (len > head) {
		fputs(", sa_data=", out);
		print_string(out, addr.bytes + head, len - head, false);
	}
	fputc('}', out);
}

static void print_utsname(FILE *out, const struct utsname *names)
{
	fputs("{sysname=", out);
	print_string(out, names->sysname, strnlen(names->sysname, sizeof(names->sysname)), false);
	fputs(", nodename=", out);
	print_string(out, names->nodename, strnlen(names->nodename, sizeof(names->nodename)),
		     false);
	fputs(", release=", out);
	print_string(out, names->release, strnlen(names->release, sizeof(names->release)), false);
	fputs(", ...}", out);
}

/* A blob starts at a multiple of 8 bytes, and that of a struct has the struct's size. */
void print_memory(FILE *out, char letter, const struct trace_blob *blob)
{
	const void *bytes = blob->bytes;
	const struct timespec *time = bytes;
	const struct stat *st = bytes;
	const int *ints = bytes;

	switch (letter) {
	case 'a':
	case 'A':
		print_sockaddr(out, bytes, blob->len);
		break;
	case 't':
	case 'T':
		fprintf(out, "{tv_sec=%lld, tv_nsec=%ld}", (long long)time->tv_sec, time->tv_nsec);
		break;
	case 'F':
		fputs("{st_mode=", out);
		print_file_mode(out, st->st_mode);
		fprintf(out, ", st_size=%lld, ...}", (long long)st->st_size);
		break;
	case 'U':
		print_utsname(out, bytes);
		break;
	case 'I':
		fprintf(out, "[%d]", ints[0]);
		break;
	case 'P':
		fprintf(out, "[%d, %d]", ints[0], ints[1]);
		break;
	default:
		print_string(out, bytes, blob->len, blob->cut);
	}
}
