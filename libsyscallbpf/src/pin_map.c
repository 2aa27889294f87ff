// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Opening one map of a pin. Apart from the rest, so that a static link brings in little. */
#include <bpf/bpf.h>

#include "error.h"
#include "pin_dir.h"

static int open_map(struct syscallbpf_map **map, const char *pin, const char *name,
		    struct syscallbpf_error *err)
{
	char path[PATH_MAX];
	int fd = sbpf_pin_check_format(pin, err) ?: sbpf_pin_entry(path, pin, "maps", name, err);
	int ret;

	if (fd)
		return fd;
	fd = bpf_obj_get(path);
	if (fd == -ENOENT)
		return sbpf_fail(err, fd, "%s: no map \"%s\"", pin, name);
	if (fd < 0)
		return sbpf_fail(err, fd, "%s: %m%s", path, sbpf_cure(fd));
	ret = sbpf_map_new(map, name, fd, err);
	if (!ret)
		(*map)->callers = true;
	return ret;
}

struct syscallbpf_map *syscallbpf_map__open_pinned(const char *path, const char *name,
						   struct syscallbpf_error *err)
{
	struct syscallbpf_map *map = NULL;
	struct sbpf_pin_dir dir;

	/* Only a miss needs the lock: a replace may have removed the pin that we had entered. */
	if (!open_map(&map, path, name, NULL))
		return map;
	if (sbpf_pin_dir_lock(&dir, path, SBPF_PIN_READ, err))
		return NULL;
	open_map(&map, dir.path, name, err);
	sbpf_pin_dir_unlock(&dir);
	return map;
}
