// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* The names of flags and other constants. */
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "../commands.h"
#include "decode.h"

/* A name applies if the bits of its mask have its value. The mask of a flag is the flag. */
struct name {
	__u32 mask;
	__u32 value;
	const char *text;
};

/* clang-format off */
#define FLAG(name) { name, name, #name }
#define FIELD(mask, name) { mask, name, #name }
#define ONE(name) { ~0U, name, #name }
#define SET(letter, ...) { letter, (const struct name[]){ __VA_ARGS__, {} } }

static const struct {
	char letter;
	const struct name *names;
} sets[] = {
	SET('o', FIELD(3, O_RDONLY), FIELD(3, O_WRONLY), FIELD(3, O_RDWR), FLAG(O_CREAT),
	    FLAG(O_EXCL), FLAG(O_NOCTTY), FLAG(O_TRUNC), FLAG(O_APPEND), FLAG(O_NONBLOCK),
	    FLAG(O_SYNC), FLAG(O_DSYNC), FLAG(O_DIRECT), FLAG(O_NOFOLLOW), FLAG(O_NOATIME),
	    FLAG(O_CLOEXEC), FLAG(O_PATH), FLAG(O_TMPFILE), FLAG(O_DIRECTORY), FLAG(O_ASYNC)),
	SET('c', ONE(F_OK), FLAG(R_OK), FLAG(W_OK), FLAG(X_OK)),
	SET('e', FLAG(AT_SYMLINK_NOFOLLOW), FLAG(AT_SYMLINK_FOLLOW), FLAG(AT_NO_AUTOMOUNT),
	    FLAG(AT_EMPTY_PATH), FLAG(AT_STATX_FORCE_SYNC), FLAG(AT_STATX_DONT_SYNC)),
	SET('f', ONE(AF_UNSPEC), ONE(AF_UNIX), ONE(AF_INET), ONE(AF_INET6), ONE(AF_NETLINK),
	    ONE(AF_PACKET), ONE(AF_KEY), ONE(AF_CAN), ONE(AF_BLUETOOTH), ONE(AF_ALG),
	    ONE(AF_VSOCK), ONE(AF_XDP)),
	SET('y', FIELD(15, SOCK_STREAM), FIELD(15, SOCK_DGRAM), FIELD(15, SOCK_RAW),
	    FIELD(15, SOCK_SEQPACKET), FLAG(SOCK_CLOEXEC), FLAG(SOCK_NONBLOCK)),
	SET('g', FLAG(MSG_OOB), FLAG(MSG_PEEK), FLAG(MSG_DONTROUTE), FLAG(MSG_CTRUNC),
	    FLAG(MSG_TRUNC), FLAG(MSG_DONTWAIT), FLAG(MSG_EOR), FLAG(MSG_WAITALL),
	    FLAG(MSG_CONFIRM), FLAG(MSG_ERRQUEUE), FLAG(MSG_NOSIGNAL), FLAG(MSG_MORE),
	    FLAG(MSG_WAITFORONE), FLAG(MSG_ZEROCOPY), FLAG(MSG_FASTOPEN), FLAG(MSG_CMSG_CLOEXEC)),
	SET('r', ONE(PROT_NONE), FLAG(PROT_READ), FLAG(PROT_WRITE), FLAG(PROT_EXEC)),
	SET('j', FIELD(3, MAP_SHARED), FIELD(3, MAP_PRIVATE), FIELD(3, MAP_SHARED_VALIDATE),
	    FLAG(MAP_FIXED), FLAG(MAP_ANONYMOUS), FLAG(MAP_NORESERVE), FLAG(MAP_POPULATE),
	    FLAG(MAP_GROWSDOWN), FLAG(MAP_DENYWRITE), FLAG(MAP_LOCKED), FLAG(MAP_STACK),
	    FLAG(MAP_HUGETLB), FLAG(MAP_FIXED_NOREPLACE)),
	SET('w', ONE(SEEK_SET), ONE(SEEK_CUR), ONE(SEEK_END), ONE(SEEK_DATA), ONE(SEEK_HOLE)),
	SET('n', ONE(SOL_SOCKET), ONE(SOL_IP), ONE(SOL_IPV6), ONE(SOL_TCP), ONE(SOL_UDP),
	    ONE(SOL_NETLINK), ONE(SOL_PACKET)),
	SET('q', ONE(F_DUPFD), ONE(F_GETFD), ONE(F_SETFD), ONE(F_GETFL), ONE(F_SETFL),
	    ONE(F_GETLK), ONE(F_SETLK), ONE(F_SETLKW), ONE(F_SETOWN), ONE(F_GETOWN),
	    ONE(F_OFD_GETLK), ONE(F_OFD_SETLK), ONE(F_OFD_SETLKW), ONE(F_DUPFD_CLOEXEC),
	    ONE(F_SETPIPE_SZ), ONE(F_GETPIPE_SZ), ONE(F_ADD_SEALS), ONE(F_GET_SEALS)),
	SET('h', ONE(CLOCK_REALTIME), ONE(CLOCK_MONOTONIC), ONE(CLOCK_PROCESS_CPUTIME_ID),
	    ONE(CLOCK_THREAD_CPUTIME_ID), ONE(CLOCK_MONOTONIC_RAW), ONE(CLOCK_BOOTTIME)),
	SET('K', ONE(SIG_BLOCK), ONE(SIG_UNBLOCK), ONE(SIG_SETMASK)),
	SET('/', FIELD(S_IFMT, S_IFREG), FIELD(S_IFMT, S_IFDIR), FIELD(S_IFMT, S_IFLNK),
	    FIELD(S_IFMT, S_IFCHR), FIELD(S_IFMT, S_IFBLK), FIELD(S_IFMT, S_IFIFO),
	    FIELD(S_IFMT, S_IFSOCK)),
};
/* clang-format on */

static void print_names(FILE *out, const struct name *names, __u32 value)
{
	__u32 named = 0;
	bool any = false;

	for (const struct name *name = names; name->text; name++) {
		if ((named & name->mask) || (value & name->mask) != name->value)
			continue;
		fprintf(out, "%s%s", any ? "|" : "", name->text);
		named |= name->mask;
		any = true;
	}
	if (!any || (value & ~named))
		fprintf(out, "%s%#x", any ? "|" : "", value & ~named);
}

bool print_constant(FILE *out, char letter, __u64 value)
{
	int number = value;

	if (letter == 'd' || letter == 'k') {
		if (letter == 'd' && number == AT_FDCWD)
			fputs("AT_FDCWD", out);
		else if (letter == 'k' && number && sigabbrev_np(number))
			fprintf(out, "SIG%s", sigabbrev_np(number));
		else
			fprintf(out, "%d", number);
		return true;
	}
	for (size_t i = 0; i < ARRAY_SIZE(sets); i++) {
		if (sets[i].letter == letter) {
			print_names(out, sets[i].names, value);
			return true;
		}
	}
	return false;
}

void print_file_mode(FILE *out, unsigned int mode)
{
	if (mode & S_IFMT) {
		print_constant(out, '/', mode & S_IFMT);
		fputc('|', out);
	}
	fprintf(out, "%#03o", mode & ~S_IFMT);
}

void print_result(FILE *out, __s64 result, bool as_address)
{
	static const char *const restarts[] = { "ERESTARTSYS", "ERESTARTNOINTR", "ERESTARTNOHAND",
						"ENOIOCTLCMD", "ERESTART_RESTARTBLOCK" };

	if (result <= -512 && result >= -516)
		fprintf(out, "? %s (interrupted by a signal)", restarts[-result - 512]);
	else if (result < 0 && result >= -4095 && strerrorname_np(-result))
		fprintf(out, "-1 %s (%s)", strerrorname_np(-result), strerrordesc_np(-result));
	else if (result < 0 && result >= -4095)
		fprintf(out, "-1 (errno %lld)", -result);
	else
		fprintf(out, as_address ? "%#llx" : "%lld", result);
}
