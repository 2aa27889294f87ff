/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Reading the objects of the Kubernetes API. Any object here may be NULL. */
#ifndef NETISO_KUBERNETES_OBJECT_H
#define NETISO_KUBERNETES_OBJECT_H

#include <jansson.h>
#include <stdbool.h>

#define TENANT_LABEL "netiso/tenant"
#define POLICY_ANNOTATION "netiso/policy"

/* The value at a path of keys, borrowed, or NULL. */
#define at(object, ...) value_at(object, (const char *const[]){ __VA_ARGS__, NULL })
json_t *value_at(const json_t *object, const char *const *keys);

/* The string there, or "". */
#define string_at(object, ...) ((const char *)(json_string_value(at(object, __VA_ARGS__)) ?: ""))

#define name_of(object) string_at(object, "metadata", "name")
#define namespace_of(object) string_at(object, "metadata", "namespace")

/* Runs the next statement with @element, which it declares, set to each of @array in turn. */
/* NOLINTBEGIN(bugprone-macro-parentheses): @element is a declarator */
#define for_each(element, array)                                                   \
	for (json_t *element##_list = (json_t *)(array), *element; element##_list; \
	     element##_list = NULL)                                                \
		for (size_t element##_index = 0;                                   \
		     (element = json_array_get(element##_list, element##_index));  \
		     element##_index++)
/* NOLINTEND(bugprone-macro-parentheses) */

bool list_has(const json_t *strings, const char *wanted);

/* Whether a label selector picks @object. An empty one picks all, and so does NULL. */
bool selects(const json_t *selector, const json_t *object);

#endif /* NETISO_KUBERNETES_OBJECT_H */
