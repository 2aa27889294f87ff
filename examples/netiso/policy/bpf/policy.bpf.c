// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* A program's name says where it goes: load.c goes by its first word, and links.c and lsm.c list it. */
#include "policy/bpf/calls.h"
#include "policy/bpf/confine.h"
#include "policy/bpf/packets.h"
#include "policy/bpf/programs.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";
