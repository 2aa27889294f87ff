/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Requests to rtnetlink, one at a time. libmnl would do, but cannot be linked statically. */
#ifndef BENCH_RTNL_H
#define BENCH_RTNL_H

#include <linux/rtnetlink.h>
#include <stddef.h>

int rtnl_open(void);

void rtnl_begin(int type, int flags, const void *header, size_t size);

/* Later attributes lie within this one if rtnl_end() is called on it. */
struct rtattr *rtnl_add(int type, const void *data, size_t size);
void rtnl_end(struct rtattr *attribute);

#define RTNL_ADD(type, value) rtnl_add(type, &(typeof(value)){ value }, sizeof(value))

/* Ends the program if the kernel refuses. */
void rtnl_send(int fd, const char *what);

#endif /* BENCH_RTNL_H */
