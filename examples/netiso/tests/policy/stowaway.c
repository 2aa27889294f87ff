// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* A library that says when it has been loaded. */
#include <stdio.h>

__attribute__((constructor)) static void announce(void)
{
	puts("stowaway=aboard");
}
