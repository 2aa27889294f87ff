/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
#ifndef NETISO_FAIL_H
#define NETISO_FAIL_H

/* netiso's own failure, apart from any status that a pod's command is likely to give. */
#define EXIT_NETISO 125

/*
 * Prints an error, with control characters escaped. fail() is -1. Whichever function finds a
 * failure reports it; its callers only pass the -1 on.
 */
__attribute__((format(printf, 1, 2))) void report_failure(const char *format, ...);

/* The message of this thread's last failure, for those who must pass it on. */
const char *last_failure(void);

#define fail(...) (report_failure(__VA_ARGS__), -1)

#endif /* NETISO_FAIL_H */
