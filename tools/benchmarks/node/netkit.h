/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
#ifndef BENCH_NETKIT_H
#define BENCH_NETKIT_H

/* An offset is the lower half of an address. A pod's device has the index FIRST_INDEX + offset. */
#define GATEWAY_OFFSET 1
#define FIRST_INDEX 1000000

/* In the current folder, where tools/lib/bench/contenders.py mounts a bpffs. */
#define NETKIT_PIN "pins/netkit"

#endif /* BENCH_NETKIT_H */
