// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* A 32-bit C library enters the kernel through the vDSO's fast instruction, not int $0x80. */
#include <unistd.h>

int main(void)
{
	return getppid();
}
