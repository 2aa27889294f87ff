// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "cluster/border.h"

#include <bpf/bpf.h>
#include <errno.h>
#include <net/if.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "cluster/maps.h"
#include "command/fail.h"
#include "edge/links.h"
#include "edge/tables.h"

#define CONTROL_PIN CLUSTER_PINS "/change_border"
#define KERNEL_TABLE "/proc/net/port_spaces"

static int call(int control, struct cluster_request request)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &request, .ctx_size_in = sizeof(request));

	errno = -(bpf_prog_test_run_opts(control, &run) ?: (int)run.retval);
	return errno ? -1 : 0;
}

static int change_ports(int control, enum cluster_operation operation, int first, int last)
{
	struct cluster_request request = { operation, .first = first, .last = last };

	return first > last ? 0 : call(control, request);
}

static int unclaim(int control, int first, int last)
{
	return change_ports(control, CLUSTER_UNCLAIM, first, MIN(last, CLUSTER_PORT - 1)) ?:
		       change_ports(control, CLUSTER_UNCLAIM, MAX(first, CLUSTER_PORT + 1), last);
}

int underlay_attach(const struct border_programs *programs, const struct member *self)
{
	struct cluster_request attach = { CLUSTER_ATTACH, .sending = programs->sending,
					  .receiving = programs->receiving };
	int control = programs->control, first = (int)self->first_port, last = (int)self->last_port;

	if (access(CONTROL_PIN, F_OK) && bpf_obj_pin(control, CONTROL_PIN))
		return fail(CONTROL_PIN ": %m");
	/* On "vxlan" too, since peers on another transport drop what comes from their reserved ports. */
	if (change_ports(control, CLUSTER_CLAIM, first, last) || call(control, attach))
		return fail("cannot attach the cluster's programs to the underlay: %m");
	/* Whatever any earlier "up" claimed, but no port that stays reserved, even for a moment. */
	if (unclaim(control, 1, first - 1) || unclaim(control, last + 1, EDGE_FIRST_PORT - 1))
		return fail("cannot let go of the cluster's former ports: %m");
	return 0;
}

int underlay_check(const struct settings *settings)
{
	char table[256] = "", line[32], name[IF_NAMESIZE];
	FILE *file = fopen(KERNEL_TABLE, "re");

	if (!file)
		return fail(KERNEL_TABLE ": %m");
	/* It lists the border first. */
	table[fread(table, 1, sizeof(table) - 1, file)] = '\0';
	fclose(file);
	snprintf(line, sizeof(line), "underlay %d\n", settings->underlay);
	if (!strstr(table, "border sending ") || !strstr(table, "border receiving ") ||
	    !strstr(table, line) || !if_indextoname(settings->underlay, name))
		return fail("the cluster's programs are not on the underlay; run \"netiso up\"");
	return 0;
}

int underlay_detach(void)
{
	int control = pinned_open(CONTROL_PIN), err = 0;

	if (control < 0)
		return errno == ENOENT ? 0 : fail(CONTROL_PIN ": %m");
	/* With no range, there is no border. */
	if (call(control, (struct cluster_request){ .operation = CLUSTER_DETACH }) &&
	    errno != ENODEV)
		err = fail("cannot detach the cluster's programs from the underlay: %m");
	close(control);
	return err;
}
