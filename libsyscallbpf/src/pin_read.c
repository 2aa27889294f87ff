// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Reopening and listing pins. */
#include <dirent.h>
#include <stdio.h>
#include <string.h>

#include <bpf/bpf.h>

#include "error.h"
#include "pin_dir.h"
#include "scope.h"

static int damaged(const char *pin, const char *name, struct syscallbpf_error *err)
{
	return sbpf_fail(err, -EBADMSG,
			 "%s: its entry \"%s\" is damaged; removing the directory detaches it", pin,
			 name);
}

/* Takes a number, and the space after it, from the start of `*text`. */
static bool take_number(char **text, __u64 max, __u64 *number)
{
	char *word = strsep(text, " "), *end;

	if (!*text || *word < '0' || *word > '9')
		return false;
	*number = strtoull(word, &end, 10);
	return !*end && *number <= max;
}

static bool parse_set(const char *text, struct sbpf_syscall_set *set)
{
	if (!strcmp(text, "-"))
		return true;
	if (strlen(text) != 2 * sizeof(*set) || text[strspn(text, "0123456789abcdef")])
		return false;
	for (size_t i = 0; i < sizeof(*set) / sizeof(__u64); i++) {
		char word[17] = {};

		memcpy(word, text + 16 * i, 16);
		set->words[i] = strtoull(word, NULL, 16);
	}
	return true;
}

static int open_entry(const char *pin, const char *kind, const char *name,
		      struct syscallbpf_error *err)
{
	char path[PATH_MAX];
	int fd = sbpf_pin_entry(path, pin, kind, name, err);

	if (fd)
		return fd;
	fd = bpf_obj_get(path);
	return fd < 0 ? sbpf_fail(err, fd, "%s: %m%s", path, sbpf_cure(fd)) : fd;
}

static int read_program(const char *pin, struct sbpf_bundle *bundle, bool *linked,
			struct syscallbpf_error *err)
{
	char entry[32], text[PATH_MAX], *rest = text, *name, *set;
	__u64 place, has_link, attach_type;
	struct sbpf_prog prog = {};
	int ret;

	snprintf(entry, sizeof(entry), "about/%zu", bundle->prog_count);
	ret = sbpf_pin_text(pin, entry, text, err);
	if (ret)
		return ret;
	name = strsep(&rest, " ");
	if (!rest || !take_number(&rest, SBPF_SYSTEM, &place) ||
	    !take_number(&rest, 1, &has_link) || !take_number(&rest, INT_MAX, &attach_type))
		return damaged(pin, entry, err);
	set = strsep(&rest, " ");
	if (!rest || !parse_set(set, &prog.set))
		return damaged(pin, entry, err);

	*linked = has_link;
	prog.place = place;
	prog.attach_type = attach_type;
	prog.fd = open_entry(pin, "progs", name, err);
	return prog.fd < 0 ? prog.fd : sbpf_bundle_add_prog(bundle, &prog, name, rest, err);
}

static int is_entry(const struct dirent *entry)
{
	return !strpbrk(entry->d_name, ".~");
}

static int is_pin_or_staging(const struct dirent *entry)
{
	const char *tilde = strchr(entry->d_name, '~');

	return is_entry(entry) || (tilde && !strcmp(tilde, SBPF_STAGING));
}

/* Locking removes what a killed attach left, which no listing could show. */
static void sweep(char *staging)
{
	struct sbpf_pin_dir dir;

	*strrchr(staging, '~') = '\0';
	if (!sbpf_pin_dir_lock(&dir, staging, SBPF_PIN_READ, NULL))
		sbpf_pin_dir_unlock(&dir);
}

static int by_name(const struct dirent **a, const struct dirent **b)
{
	return strcmp((*a)->d_name, (*b)->d_name);
}

static int read_maps(const char *pin, struct sbpf_bundle *bundle, struct syscallbpf_error *err)
{
	SCOPED_MEMORY struct dirent **entries = NULL;
	char path[PATH_MAX];
	int count, ret = 0;

	snprintf(path, sizeof(path), "%s/maps", pin);
	count = scandir(path, &entries, is_entry, NULL);
	if (count < 0)
		return sbpf_fail_errno(err, "%s: %m", path);
	for (int i = 0; i < count; i++) {
		char *name = entries[i]->d_name;

		for (char *c = name; (c = strchr(c, ':'));)
			*c = '.';
		if (!ret) {
			int fd = open_entry(pin, "maps", name, err);

			ret = fd < 0 ? fd : sbpf_bundle_add_map(bundle, name, fd, err);
		}
		free(entries[i]);
	}
	return ret;
}

static int read_links(const char *pin, struct syscallbpf_attachment *att,
		      struct sbpf_bundle *bundle, size_t count, struct syscallbpf_error *err)
{
	SCOPED_MEMORY bool *linked = calloc(count + 1, sizeof(*linked));
	int ret = linked ? read_maps(pin, bundle, err) : sbpf_no_memory(err);

	for (size_t i = 0; !ret && i < count; i++)
		ret = read_program(pin, bundle, &linked[i], err);
	if (ret)
		return ret;
	att->links = sbpf_links_new(bundle);
	if (!att->links)
		return sbpf_no_memory(err);
	for (size_t i = 0; i < count; i++) {
		if (!linked[i])
			continue;
		ret = open_entry(pin, "links", bundle->progs[i].name, err);
		if (ret < 0)
			return ret;
		att->links->at[i].fd = ret;
	}
	sbpf_links_park(att->links);
	return 0;
}

static int read_object(const char *pin, struct syscallbpf_attachment *att,
		       struct syscallbpf_error *err)
{
	char text[PATH_MAX], *rest = text;
	struct sbpf_bundle *bundle;
	__u64 count;
	int ret = sbpf_pin_text(pin, "object", text, err);

	if (ret)
		return ret;
	if (!take_number(&rest, USHRT_MAX, &count))
		return damaged(pin, "object", err);
	bundle = sbpf_bundle_new(rest);
	ret = bundle ? read_links(pin, att, bundle, count, err) : sbpf_no_memory(err);
	sbpf_bundle_put(bundle);
	return ret;
}

static int read_pin(const char *pin, struct syscallbpf_attachment *att,
		    struct syscallbpf_error *err)
{
	char text[PATH_MAX], *rest = text;
	__u64 cgroup_id, cgroup_only;
	int ret = sbpf_pin_check_format(pin, err) ?: sbpf_pin_text(pin, "id", text, err);

	if (ret)
		return ret;
	att->pin_id = strtoull(text, NULL, 16);
	att->pin_path = strdup(pin);
	ret = att->pin_path ? sbpf_pin_text(pin, "cgroup", text, err) : sbpf_no_memory(err);
	if (ret)
		return ret;
	if (!take_number(&rest, ULLONG_MAX, &cgroup_id) || !take_number(&rest, 1, &cgroup_only))
		return damaged(pin, "cgroup", err);
	att->cgroup_only = cgroup_only;
	return sbpf_cgroup_new(&att->cgroup, -1, cgroup_id, rest, err) ?:
									 read_object(pin, att, err);
}

struct syscallbpf_attachment *syscallbpf_attachment__open(const char *path,
							  struct syscallbpf_error *err)
{
	struct syscallbpf_attachment *att;
	struct sbpf_pin_dir dir;
	int ret = sbpf_pin_dir_lock(&dir, path, SBPF_PIN_READ, err);

	if (ret)
		return NULL;
	att = sbpf_attachment_new();
	ret = att ? read_pin(dir.path, att, err) : sbpf_no_memory(err);
	sbpf_pin_dir_unlock(&dir);
	if (!ret)
		return att;
	syscallbpf_attachment__close(att);
	sbpf_return(ret);
	return NULL;
}

int syscallbpf_list_pins(const char *root, syscallbpf_pin_fn fn, void *ctx,
			 struct syscallbpf_error *err)
{
	SCOPED_MEMORY struct dirent **entries = NULL;
	int count = scandir(root, &entries, is_pin_or_staging, by_name), ret = 0;

	if (count < 0 && errno != ENOENT)
		return sbpf_fail_errno(err, "%s: %m%s", root, sbpf_cure(-errno));
	for (int i = 0; i < count; i++) {
		char path[PATH_MAX];
		bool is_pin = is_entry(entries[i]);
		int len = snprintf(path, sizeof(path), "%s/%s", root, entries[i]->d_name);
		int format;

		free(entries[i]);
		if (!is_pin && len < PATH_MAX)
			sweep(path);
		if (!is_pin)
			continue;
		/* A pin that cannot be read is listed too, and opening it says why. */
		format = ret ? 0 : sbpf_pin_check_format(path, NULL);
		if (!ret && format != -ENOENT && format != -EMEDIUMTYPE)
			ret = fn(ctx, path);
	}
	return ret;
}
