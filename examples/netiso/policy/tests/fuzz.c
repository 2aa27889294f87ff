// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* libFuzzer's entry. fuzz.sh builds it once for each of the checks. */
#include "policy/tests/properties.h"

int LLVMFuzzerTestOneInput(const void *data, size_t size)
{
	CHECK(data, size);
	return 0;
}
