/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* The kernel's port space interface, as the tests reach it through spaces.bpf.c. */
#ifndef PORTSPACE_SPACES_H
#define PORTSPACE_SPACES_H

#include <netinet/in.h>

#include "harness.h"
#include "spaces.skel.h"
#include "table_request.h"

extern struct spaces_bpf *programs;

void spaces_load(void);

/* These return the kfunc's result. IPv4 prefix lengths are out of 32. */
int table_change(enum table_op op, const char *address, __u64 arg);
int table_call(struct table_request request);

/* Makes a socket and tries to tag it. The kfunc's result is in programs->bss->set_result. */
int socket_try_tag(__u64 tag, int family, int type, int protocol);
int socket_tagged(__u64 tag, int family, int type, int protocol);
/* Detaches the program that tags inet sockets. */
void spaces_stop_tagging(void);

/* Fills programs->bss->inspected. */
void socket_inspect(int fd);

/* The socket that the steering programs choose. */
void choose_target(int fd);
void attach_to_device(const char *name, const struct bpf_program *program,
		      enum bpf_tc_attach_point point);

#endif /* PORTSPACE_SPACES_H */
