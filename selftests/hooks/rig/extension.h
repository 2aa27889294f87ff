/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Programs with a global function named "replaceable", and extensions that replace it. */
#ifndef SELFTESTS_EXTENSION_H
#define SELFTESTS_EXTENSION_H

#include "program.h"

/* The program passes its context to the function, which does nothing, and then returns PASS. */
int load_extensible(const struct hook *hook);
/* These return a descriptor, or -1 with errno set. */
int try_load_extension(int target, const struct bpf_insn *insns, size_t count);
int try_extend(int extension, int target);

#endif /* SELFTESTS_EXTENSION_H */
