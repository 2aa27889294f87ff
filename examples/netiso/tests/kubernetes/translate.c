// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* netiso-test-translate: for each line of JSON with a world and a pod, a line with its policy. */
#include "kubernetes/translate.h"

#include <stdio.h>

int main(void)
{
	json_t *input;

	while ((input = json_loadf(stdin, JSON_DISABLE_EOF_CHECK, NULL))) {
		struct world world = { at(input, "policies"),	at(input, "service_ranges"),
				       at(input, "namespaces"), at(input, "pods"),
				       at(input, "services"),	at(input, "slices") };
		json_t *policy = translate(&world, at(input, "pod"), at(input, "local"));

		json_dumpf(policy, stdout, JSON_COMPACT);
		putchar('\n');
		json_decref(policy);
		json_decref(input);
	}
	return 0;
}
