/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
#ifndef FAULTS_H
#define FAULTS_H

#include <linux/types.h>

struct fault_plan {
	__u32 tid;
	__u32 countdown; /* the thread's call that brings this to 0 fails */
	__s32 last; /* the number of its latest step */
	__s32 nr_read;
	__s32 nr_bpf;
	__u32 missing_hook; /* loading a program for it fails, as on a kernel that lacks it */
	__u8 spared[512];
};

#endif
