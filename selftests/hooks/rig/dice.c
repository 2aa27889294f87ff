// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <stdlib.h>

#include "dice.h"
#include "harness.h"

static unsigned short state[3];

void dice_start(unsigned long case_number)
{
	/* Neighbouring seeds would otherwise start with much the same rolls. */
	unsigned long mixed = (test_seed() << 32 | case_number) * 0x9e3779b97f4a7c15;

	mixed = (mixed ^ mixed >> 29) * 0xbf58476d1ce4e5b9;
	for (int i = 0; i < 3; i++)
		state[i] = mixed >> (16 + 16 * i);
}

unsigned long roll(unsigned long sides)
{
	return (nrand48(state) >> 4) % sides;
}

void roll_bytes(void *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		((unsigned char *)bytes)[i] = roll(256);
}
