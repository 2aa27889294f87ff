/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Tenants, as users name them. */
#ifndef NETISO_POD_TENANT_H
#define NETISO_POD_TENANT_H

#include "records.h"

#define DEFAULT_TENANT "default"

/* Fills in the name. Enrolment adds the rest. */
int tenant_parse(const char *name, struct netiso_tenant *tenant);

/* Fills in the id, from the name. */
void tenant_identify(struct netiso_tenant *tenant);

const char *tenant_name(const struct netiso_tenant *tenant);

#endif /* NETISO_POD_TENANT_H */
