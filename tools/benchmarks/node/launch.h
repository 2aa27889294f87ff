/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Starting and removing the numbered pods of one contender. */
#ifndef BENCH_LAUNCH_H
#define BENCH_LAUNCH_H

#include <netinet/in.h>
#include <stdbool.h>
#include <sys/types.h>

/* @contender is a network, "netiso", "netiso-tenant" for one tenant, or "netiso-tenants". */
void launch_prepare(const char *contender);

bool launch_is_isolated(void);
struct in_addr launch_gateway(int pod);

/* Through the library. Like fork(), with the child in the pod. @address is set for netiso only. */
pid_t launch_fork(int pod, struct in_addr *address);

/* Clears away a pod whose process has been waited for. */
void launch_reap(int pod);

/* As whole commands, which the caller waits for. The pod answers the roll call. */
pid_t launch_start_command(int pod);
pid_t launch_remove_command(int pod);

/* Runs a program by its path. */
pid_t command_start(char *const argv[]);

/* Waits for a command, or for any if @pid is -1, and checks that it succeeded. */
void command_wait(pid_t pid);

#endif /* BENCH_LAUNCH_H */
