/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* What the whole machine spends, which includes the work that the kernel and agents put off. */
#ifndef BENCH_MACHINE_H
#define BENCH_MACHINE_H

/* The time that all CPUs have spent outside their idle loops. */
long busy_time(void);

/* Waits until the machine is quiet. Returns the busy time since @start, less what it would be anyway. */
long settle(long start);

/* Bytes that are neither free, nor a process's pages or page tables, nor a file's. */
long kernel_memory(void);

#endif /* BENCH_MACHINE_H */
