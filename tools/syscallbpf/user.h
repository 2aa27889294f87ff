/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
#ifndef USER_H
#define USER_H

#include <syscallbpf.h>

#define USER_HELP "  -u, --user USER[:GROUP]  run the command as this user, by name or number\n"

/*
 * Fills the user of @opts from @spec, and sets HOME, USER and LOGNAME to match. The caller frees
 * opts->groups. On failure it prints why and returns -1.
 */
int resolve_user(const char *spec, struct syscallbpf_spawn_opts *opts);

#endif
