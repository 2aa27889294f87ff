/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Option structs, which may be older or newer than this library. */
#ifndef SBPF_OPTS_H
#define SBPF_OPTS_H

#include <string.h>

#include "error.h"

/*
 * Copies the caller's options, which may be NULL, over the zeroed @copy. @known is where the last
 * field ends: what follows may be a newer field, and an option that is set is never ignored.
 * LIBBPF_OPTS() leaves padding undefined, so the structs have reserved members in its place.
 */
static inline int sbpf_copy_opts(void *copy, size_t known, const void *opts,
				 struct syscallbpf_error *err)
{
	size_t size;

	if (!opts)
		return 0;
	size = *(const size_t *)opts;
	if (size < sizeof(size) || size > 4096)
		return sbpf_fail(err, -EINVAL,
				 "options of size %zu: declare them with LIBBPF_OPTS()", size);
	for (size_t i = known; i < size; i++) {
		if (((const char *)opts)[i])
			return sbpf_fail(err, -EINVAL,
					 "an option is set that libsyscallbpf %s does not know",
					 syscallbpf_version());
	}
	memcpy(copy, opts, size < known ? size : known);
	return 0;
}

#define SBPF_COPY_OPTS(copy, last, opts, err) \
	sbpf_copy_opts(copy, offsetof(typeof(*(copy)), last) + sizeof((copy)->last), opts, err)

#endif
