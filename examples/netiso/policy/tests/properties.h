/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* What holds for any input at all. Each aborts if it does not. The seeded tests and the fuzzers share them. */
#ifndef NETISO_POLICY_TESTS_PROPERTIES_H
#define NETISO_POLICY_TESTS_PROPERTIES_H

#include <stdbool.h>
#include <stddef.h>

/*
 * A text is refused with a line, or else it survives being written and read again, and its compiled
 * form decides as a plain walk through its rules does. Returns whether it was accepted.
 */
bool check_policy_text(const char *text, size_t size);

/*
 * Where the C library's resolver can read a message, the programs find the same name in it, and the
 * same addresses and TTLs. Returns how many addresses they found.
 */
int check_dns_message(const unsigned char *bytes, size_t size);

#endif /* NETISO_POLICY_TESTS_PROPERTIES_H */
