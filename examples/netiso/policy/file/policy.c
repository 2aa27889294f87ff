// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "policy/file/policy.h"

#include <stdlib.h>
#include <string.h>

void policy_free(struct policy *policy)
{
	for (int direction = 0; direction < DIRECTIONS; direction++) {
		struct rule_list *list = &policy->network[direction];

		for (size_t i = 0; i < list->count; i++) {
			free(list->rules[i].fqdn);
			free(list->rules[i].binary);
			free(list->rules[i].ports);
		}
		free(list->rules);
	}
	for (size_t i = 0; i < policy->lookup_count; i++)
		free(policy->lookups[i]);
	free(policy->lookups);
	for (size_t i = 0; i < policy->file_count; i++)
		free(policy->files[i].path);
	free(policy->files);
	*policy = (struct policy){};
}

bool pattern_covers(const char *pattern, const char *other)
{
	size_t length = strlen(pattern) - 1, other_length = strlen(other);

	if (*pattern != '*')
		return !strcmp(pattern, other);
	return !length ||
	       (other_length > length && !strcmp(pattern + 1, other + other_length - length));
}

bool path_covers(const char *folder, const char *path)
{
	size_t length = folder[1] ? strlen(folder) : 0;

	return !strncmp(folder, path, length) && (!path[length] || path[length] == '/');
}
