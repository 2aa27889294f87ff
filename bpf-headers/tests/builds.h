/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* The probes, as each compiler and include mode built them. Every test runs on every build. */
#ifndef BUILDS_H
#define BUILDS_H

#include <stdlib.h>
#include <string.h>

#include <syscallbpf.h>

#include "harness.h"
#include "probes.h"

/* The probes' variables, in the build that is being tested. Zero when a test starts. */
extern struct address_io *address;
extern struct text_io *text;
extern struct path_io *path;
extern struct cmsg_io *control;

/* The value that the probes' "setting" was given before loading. */
extern const struct syscallbpf_inet setting;

/* Registers @test once for each build. */
void add_for_each_build(void (*test)(void), const char *name);

#define HELPER_TEST(name)                        \
	static void name(void);                  \
	TEST_TABLE(name)                         \
	{                                        \
		add_for_each_build(name, #name); \
	}                                        \
	static void name(void)

/* How many random cases a property gets on each build. Each build gets different ones. */
#define CASES 400

#define PICK(array) ((array)[below(ARRAY_SIZE(array))])
unsigned int below(unsigned int limit);
void randomize(void *bytes, size_t size);

struct data {
	char bytes[BPF_SYSCALL_MAX_DATA + 1];
	size_t len;
};

/* Runs a probe on a made-up context, and on @data if that is not NULL. Returns its verdict. */
int run_probe(const char *name, void *ctx, size_t size, struct data *data);
#define RUN(name, ctx, data) run_probe(name, ctx, sizeof(*(ctx)), data)

/* Attaches one probe to the test's cgroup. */
struct bpf_link *attach_probe(const char *name);

int probe_map_fd(const char *name);

#endif /* BUILDS_H */
