/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
#ifndef BENCH_GROWTH_H
#define BENCH_GROWTH_H

/* Fills the node with netiso pods, and measures one more at each of the rising @sizes. */
void measure_growth(const char *label, char **sizes);

#endif /* BENCH_GROWTH_H */
