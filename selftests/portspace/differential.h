/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * A scenario runs among namespaces and among port spaces, and must observe the same in both.
 * Its assertions apply to both too, so the namespaces check the scenario.
 */
#ifndef PORTSPACE_DIFFERENTIAL_H
#define PORTSPACE_DIFFERENTIAL_H

#include "endpoints.h"

typedef void scenario_fn(const struct kind *kind);

/* The first of ten ports that no other test uses. */
extern int port;

void observe(const char *format, ...) TEST_PRINTF(1, 2);
/* "ok", or the name of errno if result is negative. */
const char *outcome(long result);

enum scenario_mode {
	SAME_AS_NAMESPACES,
	DIFFERS_IF_UNISOLATED, /* shows that the comparison can fail */
	SHARED_PORT_SPACES,
	PRIVATE_PORT_SPACES,
};

/* Adds a test for each kind of socket in the mask. */
void scenario_add(const char *name, scenario_fn *run, unsigned int mask, enum scenario_mode mode);

#define SCENARIO(name, mask, mode)                     \
	static scenario_fn name;                       \
	TEST_TABLE(name)                               \
	{                                              \
		scenario_add(#name, name, mask, mode); \
	}                                              \
	static void name(const struct kind *kind)

#define DIFFERENTIAL(name, mask) SCENARIO(name, mask, SAME_AS_NAMESPACES)

#endif /* PORTSPACE_DIFFERENTIAL_H */
