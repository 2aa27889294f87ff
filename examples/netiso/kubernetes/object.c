// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "kubernetes/object.h"

#include <string.h>

json_t *value_at(const json_t *object, const char *const *keys)
{
	while (*keys)
		object = json_object_get(object, *keys++);
	return json_is_null(object) ? NULL : (json_t *)object;
}

bool list_has(const json_t *strings, const char *wanted)
{
	for_each(string, strings) {
		if (json_is_string(string) && !strcmp(json_string_value(string), wanted))
			return true;
	}
	return false;
}

static bool meets(const json_t *expression, const json_t *labels)
{
	const char *value = json_string_value(at(labels, string_at(expression, "key")));
	const char *test = string_at(expression, "operator");
	bool listed = value && list_has(at(expression, "values"), value);

	if (!strcmp(test, "In") || !strcmp(test, "NotIn"))
		return listed == (*test == 'I');
	return !strcmp(test, value ? "Exists" : "DoesNotExist");
}

bool selects(const json_t *selector, const json_t *object)
{
	const json_t *labels = at(object, "metadata", "labels");
	json_t *wanted = at(selector, "matchLabels"), *value;
	const char *key;

	json_object_foreach(wanted, key, value) {
		if (!json_equal(at(labels, key), value))
			return false;
	}
	for_each(expression, at(selector, "matchExpressions")) {
		if (!meets(expression, labels))
			return false;
	}
	return true;
}
