/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
#ifndef TRACE_SIGNATURES_H
#define TRACE_SIGNATURES_H

#include <stdbool.h>

#include "event.h"

/*
 * A signature has a letter for each argument.
 *
 *   numbers    i int, u unsigned int, l long, z size, x hex, m file mode, p pointer
 *              M the mode of open, shown only when a file is created
 *   constants  d dirfd, k signal, o O_*, c R_OK..., e AT_*, f AF_*, y SOCK_*, g MSG_*, r PROT_*,
 *              j MAP_*, w SEEK_*, n SOL_*, q F_*, h CLOCK_*, K SIG_BLOCK...
 *   inputs     s string, v array of strings, b buffer, a sockaddr, t timespec, < iovecs,
 *              ( msghdr
 *   outputs    S string, B buffer, A sockaddr, T timespec, F stat, U utsname, I int, P two ints,
 *              > iovecs, ) msghdr
 *
 * A buffer, a sockaddr or an array of iovecs is followed by its length.
 */
struct signature {
	char name[32];
	const char *args;
};

/* A call that is unknown gets six numbers in hex. */
struct signature signature_of(__u32 arch, int nr);

struct trace_plan signature_plan(const struct signature *signature, bool native);

#endif
