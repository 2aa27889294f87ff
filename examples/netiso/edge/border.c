// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Puts the edge's programs on the border of the kernel's port spaces, which every device passes. */
#include <bpf/bpf.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "command/fail.h"
#include "edge/duties.h"

#define KERNEL_TABLE "/proc/net/port_spaces"

static const struct side {
	const char *program;
	const char *name; /* in the kernel's table */
} sides[BORDER_SIDES] = {
	[BORDER_ARRIVING] = { "edge_arriving", "arriving" },
	[BORDER_LEAVING] = { "edge_leaving", "leaving" },
	[BORDER_LOOPING] = { "edge_local", "looping" },
};

static int set_side(int control_fd, enum border_side side)
{
	struct edge_request request = { .border = { side, edge_program(sides[side].program) } };
	int err = 0;

	if (request.border.program_fd < 0)
		return -1;
	if (edge_call(control_fd, EDGE_SET_BORDER, &request))
		err = fail("cannot attach %s: %m", sides[side].program);
	close(request.border.program_fd);
	return err;
}

int border_set(void)
{
	int fd = edge_program("edge_control"), err = 0;

	if (fd < 0)
		return -1;
	/* Answers must be understood before the first call goes out, so they come first. */
	for (int side = 0; !err && side < BORDER_SIDES; side++)
		err = set_side(fd, side);
	close(fd);
	return err;
}

/* @table is the start of the kernel's, which lists the border first. */
static int check_side(const struct side *side, const char *table)
{
	struct bpf_prog_info info = {};
	int fd = edge_program(side->program);
	__u32 size = sizeof(info);
	char line[64];

	if (fd < 0)
		return -1;
	bpf_obj_get_info_by_fd(fd, &info, &size);
	close(fd);
	snprintf(line, sizeof(line), "border %s %u\n", side->name, info.id);
	if (!strstr(table, line))
		return fail("the program %s is detached; run \"netiso up\"", side->program);
	return 0;
}

int border_check(void)
{
	FILE *file = fopen(KERNEL_TABLE, "re");
	char table[128] = "";
	int err = 0;

	if (!file)
		return fail("%s: %m", KERNEL_TABLE);
	table[fread(table, 1, sizeof(table) - 1, file)] = '\0';
	fclose(file);
	for (int side = 0; side < BORDER_SIDES; side++)
		err |= check_side(&sides[side], table);
	return err;
}
