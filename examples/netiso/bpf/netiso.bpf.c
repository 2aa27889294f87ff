// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* All of a node's programs. They are one unit, since libbpf 1.1 cannot link units that share kfuncs. */
#include "adoption.h"
#include "control.h"
#include "datagrams.h"
#include "ends.h"
#include "files.h"
#include "hostname.h"
#include "ioctls.h"
#include "lookups.h"
#include "netlink.h"
#include "options.h"
#include "services.h"
#include "sockets.h"
#include "wall.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";
