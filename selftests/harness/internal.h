/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* What the parts of the harness share. */
#ifndef SELFTESTS_HARNESS_INTERNAL_H
#define SELFTESTS_HARNESS_INTERNAL_H

#include "harness.h"

/* Memory that the runner shares with every process of the running test. */
struct test_outcome {
	bool failed;
	bool returned;
	char skip_reason[256];
	char context[512];
};

extern struct test_outcome *test_outcome;

double test_now(void);

/* Returns why no sandbox can be made on this machine, or NULL. */
const char *sandbox_init(void);
void sandbox_create(void);
void sandbox_enter(int unshare_flags);
void sandbox_destroy(void);

#endif /* SELFTESTS_HARNESS_INTERNAL_H */
