// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "pod/tenant.h"

#include <ctype.h>
#include <sha2.h>
#include <string.h>

#include "command/fail.h"

/* Any value of a Kubernetes label is a name. */
int tenant_parse(const char *name, struct netiso_tenant *tenant)
{
	size_t length = 0;

	while (isalnum((unsigned char)name[length]) ||
	       (length && name[length] && strchr("-_.", name[length])))
		length++;
	if (!length || name[length] || length > NETISO_MAX_NAME)
		return fail(
			"\"%s\" is not a tenant's name: use up to %d letters, digits, \"-\", \"_\" and \".\", starting with a letter or digit",
			name, NETISO_MAX_NAME);

	*tenant = (struct netiso_tenant){};
	if (strcmp(name, DEFAULT_TENANT))
		memcpy(tenant->name, name, length);
	return 0;
}

/* With a weaker hash, whoever picks a name could join another tenant. */
void tenant_identify(struct netiso_tenant *tenant)
{
	__u8 digest[SHA256_DIGEST_LENGTH];
	SHA2_CTX hash;

	SHA256Init(&hash);
	SHA256Update(&hash, (const __u8 *)tenant->name, strlen(tenant->name));
	SHA256Final(digest, &hash);
	memcpy(&tenant->id, digest, sizeof(tenant->id));
}

const char *tenant_name(const struct netiso_tenant *tenant)
{
	return tenant->name[0] ? tenant->name : DEFAULT_TENANT;
}
