/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Every call that takes a path, with arguments that suit it. */
#ifndef SELFTESTS_PATHS_H
#define SELFTESTS_PATHS_H

#include "road.h"

/*
 * Every call is given either GOOD or BAD. GOOD goes through a directory that holds whatever the
 * call needs. BAD goes through one that does not exist, so there the call fails with ENOENT.
 */
#define GOOD "good/object"
#define BAD "missing/object"

extern const enum call path_calls[];

/* Makes the object, and returns what the call gives for it: 0 for any success. */
long prepare_object(void);
long road_call_with(const char *path);
/* The same, with 0 for any success. */
long road_use(const char *path);

#endif /* SELFTESTS_PATHS_H */
