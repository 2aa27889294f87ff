// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* One translation unit, since bpftool 7.1 cannot link two that call the same kfunc. */
#include <syscallbpf.bpf.h>

#include "probes.h"

#include "probes/address.bpf.h"
#include "probes/cmsg.bpf.h"
#include "probes/context.bpf.h"
#include "probes/path.bpf.h"
#include "probes/text.bpf.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";
