/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
#ifndef PINS_H
#define PINS_H

#include <limits.h>

#include <syscallbpf.h>

/* Where the attachment @name is pinned. A name with a "/" is a path. */
void pin_path(char path[PATH_MAX], const char *name);

/* On failure it prints why and returns NULL. */
struct syscallbpf_attachment *open_attachment(const char *name);

#endif
