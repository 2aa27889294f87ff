/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* The one include of a hook test. */
#ifndef SELFTESTS_RIG_H
#define SELFTESTS_RIG_H

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "address.h"
#include "dice.h"
#include "dry_run.h"
#include "files.h"
#include "harness.h"
#include "message.h"
#include "program.h"
#include "puppet.h"
#include "road.h"
#include "uring.h"

/* An errno that none of the calls under test would give by itself. */
#define REFUSAL EDOM

#endif /* SELFTESTS_RIG_H */
