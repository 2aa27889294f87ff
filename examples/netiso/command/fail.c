// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "command/fail.h"

#include <errno.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>

#define MAX_MESSAGE 1200

static _Thread_local char escaped[4 * MAX_MESSAGE];

const char *last_failure(void)
{
	return escaped;
}

void report_failure(const char *format, ...)
{
	char message[MAX_MESSAGE], *end = escaped;
	int saved = errno;
	va_list args;

	va_start(args, format);
	vsnprintf(message, sizeof(message), format, args);
	va_end(args);

	for (const unsigned char *c = (unsigned char *)message; *c; c++) {
		/* libsyscallbpf indents the further lines of a message. */
		bool plain = (*c >= ' ' && *c <= '~') || (c[0] == '\n' && c[1] == ' ');

		end += sprintf(end, plain ? "%c" : "\\x%02x", *c);
	}
	*end = '\0';
	fprintf(stderr, "netiso: %s\n", escaped);
	errno = saved;
}
