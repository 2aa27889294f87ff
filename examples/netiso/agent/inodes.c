// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "agent/inodes.h"

#include <syscallbpf.h>

#include "command/fail.h"
#include "pod/state.h"

int inodes_set(enum netiso_copied_file file, __u64 ino)
{
	static struct syscallbpf_map *map;
	struct syscallbpf_error error;
	__u64 inodes[NETISO_COPIED_FILES];
	__u32 zero = 0;
	int err;

	if (!map)
		map = syscallbpf_map__open_pinned(PIN_PATH, ".data.inodes", &error);
	if (!map)
		return fail("%s", error.message);
	err = syscallbpf_map__lookup(map, &zero, sizeof(zero), inodes, sizeof(inodes), &error);
	inodes[file] = ino;
	if (!err)
		err = syscallbpf_map__update(map, &zero, sizeof(zero), inodes, sizeof(inodes), 0,
					     &error);
	return err ? fail("%s", error.message) : 0;
}
