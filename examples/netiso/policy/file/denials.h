/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * A pod can always shed a name: it connects by address, or runs a copy of a program. So a rule that
 * denies by domain or by program holds only where shedding the name gains the pod nothing.
 */
#ifndef NETISO_POLICY_FILE_DENIALS_H
#define NETISO_POLICY_FILE_DENIALS_H

#include "policy/file/document.h"

/* Complains of each rule that would not hold. @policy has no other mistake. */
void check_denials(const struct policy *policy, struct critic *critic);

#endif /* NETISO_POLICY_FILE_DENIALS_H */
