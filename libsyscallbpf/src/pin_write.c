// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Writing a pin. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>

#include <bpf/bpf.h>

#include "error.h"
#include "pin_dir.h"
#include "scope.h"

static int cannot_pin(const char *path, struct syscallbpf_error *err)
{
	return sbpf_fail_errno(err, "cannot pin %s: %m%s", path, sbpf_cure(-errno));
}

/* bpffs has no plain files, but a symbolic link can hold text. */
SBPF_PRINTF(4)
static int write_text(const char *pin, const char *name, struct syscallbpf_error *err,
		      const char *format, ...)
{
	char path[PATH_MAX], text[PATH_MAX];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	snprintf(path, sizeof(path), "%s/%s", pin, name);
	return symlink(text, path) ? cannot_pin(path, err) : 0;
}

static int pin_fd(const char *pin, const char *kind, const char *name, int fd,
		  struct syscallbpf_error *err)
{
	char path[PATH_MAX];
	int ret = sbpf_pin_entry(path, pin, kind, name, err);

	if (ret)
		return ret;
	return bpf_obj_pin(fd, path) ? cannot_pin(path, err) : 0;
}

static int pin_program(const char *pin, const struct sbpf_links *links, size_t index,
		       struct syscallbpf_error *err)
{
	const struct sbpf_prog *prog = &links->bundle->progs[index];
	char set[2 * sizeof(prog->set) + 1] = "-", name[32];
	int link = links->at[index].fd;
	int ret = pin_fd(pin, "progs", prog->name, prog->fd, err);

	if (!ret && link >= 0)
		ret = pin_fd(pin, "links", prog->name, link, err);
	if (ret)
		return ret;

	if (!sbpf_syscall_set_is_all(&prog->set)) {
		for (size_t i = 0; i < sizeof(prog->set) / sizeof(__u64); i++)
			snprintf(set + 16 * i, 17, "%016llx",
				 (unsigned long long)prog->set.words[i]);
	}
	snprintf(name, sizeof(name), "about/%zu", index);
	return write_text(pin, name, err, "%s %d %d %d %s %s", prog->name, prog->place, link >= 0,
			  prog->attach_type, set, prog->section);
}

static int make_folders(const char *pin, struct syscallbpf_error *err)
{
	static const char *const folders[] = { "", "about", "links", "maps", "progs" };
	char path[PATH_MAX];

	for (size_t i = 0; i < sizeof(folders) / sizeof(folders[0]); i++) {
		snprintf(path, sizeof(path), "%s/%s", pin, folders[i]);
		if (mkdir(path, 0700))
			return cannot_pin(path, err);
	}
	return 0;
}

int sbpf_pin_stage(struct sbpf_pin_dir *dir, const struct syscallbpf_attachment *att,
		   const struct sbpf_links *links, __u64 *pin_id, struct syscallbpf_error *err)
{
	const struct sbpf_bundle *bundle = links->bundle;
	const char *pin = dir->staging;
	int ret;

	if (getrandom(pin_id, sizeof(*pin_id), GRND_INSECURE) != sizeof(*pin_id))
		return cannot_pin(dir->path, err);
	ret = make_folders(pin, err);
	ret = ret ?: write_text(pin, "syscallbpf-format", err, "%d", SBPF_PIN_FORMAT);
	ret = ret ?: write_text(pin, "id", err, "%016llx", (unsigned long long)*pin_id);
	ret = ret ?: write_text(pin, "object", err, "%zu %s", bundle->prog_count, bundle->name);
	ret = ret   ?:
		      write_text(pin, "cgroup", err, "%llu %d %s",
				 (unsigned long long)att->cgroup->id, att->cgroup_only,
				 att->cgroup->path);

	for (const struct syscallbpf_map *map = bundle->maps; !ret && map; map = map->next)
		ret = pin_fd(pin, "maps", map->name, map->fd, err);
	for (size_t i = 0; !ret && i < bundle->prog_count; i++)
		ret = pin_program(pin, links, i, err);
	return ret;
}

int sbpf_pin_create(struct sbpf_pin_dir *dir, struct syscallbpf_attachment *att,
		    struct syscallbpf_error *err)
{
	char *path = strdup(dir->path);
	int ret;

	if (!path)
		return sbpf_no_memory(err);
	ret = sbpf_pin_stage(dir, att, att->links, &att->pin_id, err) ?:
		      sbpf_pin_dir_publish(dir, err);
	if (ret) {
		free(path);
		return ret;
	}
	att->pin_path = path;
	sbpf_links_park(att->links);
	return 0;
}

int sbpf_pin_lock_own(struct sbpf_pin_dir *dir, const struct syscallbpf_attachment *att,
		      struct syscallbpf_error *err)
{
	int ret = sbpf_pin_dir_lock(dir, att->pin_path, SBPF_PIN_CHANGE, err);
	char id[PATH_MAX];

	if (!ret) {
		ret = sbpf_pin_text(dir->path, "id", id, err);
		if (!ret && strtoull(id, NULL, 16) == att->pin_id)
			return 0;
		sbpf_pin_dir_unlock(dir);
	}
	if (ret && ret != -ENOENT)
		return sbpf_return(ret);
	return sbpf_fail(err, -ESTALE, "%s: it was replaced or removed meanwhile; open it again",
			 att->pin_path);
}

int syscallbpf_attachment__pin(struct syscallbpf_attachment *att, const char *path,
			       struct syscallbpf_error *err)
{
	SCOPED_LOCK(&att->lock);
	struct sbpf_pin_dir dir;
	int ret;

	if (att->pin_path)
		return sbpf_fail(err, -EBUSY, "%s: it is pinned already, at %s",
				 att->links->bundle->name, att->pin_path);
	ret = sbpf_attachment_require_live(att, err) ?:
		      sbpf_pin_dir_lock(&dir, path, SBPF_PIN_CREATE, err);
	if (ret)
		return ret;
	ret = sbpf_pin_create(&dir, att, err);
	sbpf_pin_dir_unlock(&dir);
	return sbpf_return(ret);
}
