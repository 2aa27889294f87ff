// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "error.h"

#define GUESS_MAX_NAME 128

const char *syscallbpf_version(void)
{
	return SYSCALLBPF_VERSION;
}

void sbpf_report(struct syscallbpf_error *err, int code, const char *format, ...)
{
	va_list args;

	errno = -code;
	if (!err)
		return;

	err->code = code;
	va_start(args, format);
	vsnprintf(err->message, sizeof(err->message), format, args);
	va_end(args);

	/* Names come from files, and messages go to terminals. */
	for (unsigned char *c = (unsigned char *)err->message; *c; c++) {
		if (c[0] == 0xc2 && c[1] >= 0x80 && c[1] < 0xa0)
			c[0] = c[1] = '?';
		else if ((*c < ' ' && *c != '\n') || *c == 0x7f)
			*c = '?';
	}
	errno = -code;
}

const char *sbpf_cure(int code)
{
	switch (code) {
	case -EPERM:
		return " (this needs CAP_SYS_ADMIN in the initial user namespace: run as root)";
	case -EACCES:
		return " (run as root)";
	case -EMFILE:
		return " (raise \"ulimit -n\", or pin attachments and close them)";
	default:
		return "";
	}
}

/* Edits from @a to @b, ignoring case. Swapping two neighbours is one edit. */
static unsigned int distance(const char *a, size_t a_len, const char *b, size_t b_len)
{
	unsigned int rows[3][GUESS_MAX_NAME + 1];

	for (size_t i = 0; i <= a_len; i++) {
		unsigned int *row = rows[i % 3], *up = rows[(i + 2) % 3], *up2 = rows[(i + 1) % 3];

		for (size_t j = 0; j <= b_len; j++) {
			bool differ;

			if (!i || !j) {
				row[j] = i + j;
				continue;
			}
			differ = tolower((unsigned char)a[i - 1]) !=
				 tolower((unsigned char)b[j - 1]);
			row[j] = MIN(MIN(up[j], row[j - 1]) + 1, up[j - 1] + differ);
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				row[j] = MIN(row[j], up2[j - 2] + 1);
		}
	}
	return rows[a_len % 3][b_len];
}

void sbpf_guess_offer(struct sbpf_guess *guess, const char *name)
{
	size_t typed_len = strlen(guess->typed), len = strlen(name);
	unsigned int edits;

	if (typed_len > GUESS_MAX_NAME || len > GUESS_MAX_NAME)
		return;
	edits = distance(guess->typed, typed_len, name, len);
	if (edits > MIN(3, 1 + len / 5) || (guess->hint[0] && edits >= guess->distance))
		return;
	guess->distance = edits;
	snprintf(guess->hint, sizeof(guess->hint), " (did you mean \"%s\"?)", name);
}
