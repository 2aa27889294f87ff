// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Recognising syscall programs by their section, and checking their context type. */
#include <string.h>

#include <bpf/btf.h>

#include "error.h"
#include "hooks.h"
#include "object.h"
#include "scope.h"

/* The struct that the first parameter of @bpf points to, or NULL if it is anything else. */
static const struct btf_type *context_type(const struct btf *btf, const struct bpf_program *bpf)
{
	const struct btf_type *type;
	int id;

	if (!btf)
		return NULL;
	id = btf__find_by_name_kind(btf, bpf_program__name(bpf), BTF_KIND_FUNC);
	type = id < 0 ? NULL : btf__type_by_id(btf, btf__type_by_id(btf, id)->type);
	if (!type || !btf_is_func_proto(type) || !btf_vlen(type))
		return NULL;
	type = btf__type_by_id(btf, btf__resolve_type(btf, btf_params(type)->type));
	if (!type || !btf_is_ptr(type))
		return NULL;

	/* btf__resolve_type() refuses a struct that is only declared, as a mistyped one is. */
	type = btf__type_by_id(btf, type->type);
	for (int depth = 0; type && (btf_is_mod(type) || btf_is_typedef(type)) && depth < 32;
	     depth++)
		type = btf__type_by_id(btf, type->type);
	if (!type || !(btf_is_struct(type) || btf_is_fwd(type)))
		return NULL;
	return btf__name_by_offset(btf, type->name_off) ? type : NULL;
}

/* The hook whose context is struct @name, or a negative value. */
static int context_hook(const char *name)
{
	if (strncmp(name, SBPF_CONTEXT_PREFIX, strlen(SBPF_CONTEXT_PREFIX)))
		return -ENOENT;
	return syscallbpf_hook_by_name(name + strlen(SBPF_CONTEXT_PREFIX), NULL);
}

/* The verifier sees only offsets, so a program with another hook's context would load. */
static int check_context(struct syscallbpf_program *prog, struct syscallbpf_error *err)
{
	const struct btf *btf = bpf_object__btf(prog->obj->bpf);
	const struct btf_type *type = context_type(btf, prog->bpf);
	const char *name;
	int hook;

	if (!type)
		return 0;
	name = btf__name_by_offset(btf, type->name_off);
	if (!strcmp(name, "bpf_cgroup_syscall"))
		return 0;
	hook = context_hook(name);
	if (hook == prog->hook || (sbpf_hook_is_raw(hook) && sbpf_hook_is_raw(prog->hook))) {
		prog->context_size = btf_is_struct(type) ? type->size : 0;
		return 0;
	}
	return sbpf_fail(
		err, -EINVAL,
		"%s: %s() takes a \"struct %s *\", but the context of \"%s\" is a \"struct " SBPF_CONTEXT_PREFIX
		"%s *\"",
		prog->obj->label, bpf_program__name(prog->bpf), name,
		sbpf_hook(prog->hook)->section, sbpf_hook(prog->hook)->name);
}

/* A section that is not ours may still be a slip for one that is. */
static int check_foreign(const struct syscallbpf_object *obj, const struct bpf_program *bpf,
			 const char *section, struct syscallbpf_error *err)
{
	const struct btf *btf = bpf_object__btf(obj->bpf);
	const struct btf_type *type = context_type(btf, bpf);
	int hook = type ? context_hook(btf__name_by_offset(btf, type->name_off)) : -ENOENT;
	struct sbpf_guess guess = { .typed = section };
	enum bpf_prog_type prog_type = bpf_program__type(bpf);

	if (hook > 0 && prog_type != BPF_PROG_TYPE_EXT)
		return sbpf_fail(
			err, -EINVAL,
			"%s: %s() takes a syscall context, but is in the section \"%s\" (did you mean \"%s\"?)",
			obj->label, bpf_program__name(bpf), section, sbpf_hook(hook)->section);
	if (prog_type != BPF_PROG_TYPE_UNSPEC)
		return 0;

	syscallbpf_for_each_hook(hook)
		sbpf_guess_offer(&guess, sbpf_hook(hook)->section);
	if (!guess.hint[0])
		return 0;
	return sbpf_fail(err, -EINVAL, "%s: no section \"%s\"%s", obj->label, section, guess.hint);
}

static int unknown_hook(const char *label, const char *name, struct syscallbpf_error *err)
{
	const char *bare = name + strlen("syscall_");
	struct sbpf_guess guess = { .typed = name };
	struct sbpf_syscall_set set;
	int hook;

	/* Each name here starts with "syscall_". */
	syscallbpf_for_each_hook(hook)
		sbpf_guess_offer(&guess, sbpf_hook(hook)->section + strlen("cgroup/"));
	if (!sbpf_syscall_set_parse(&set, bare, label, NULL))
		return sbpf_fail(err, -EINVAL,
				 "%s: no hook \"%s\"%s; \"" SBPF_SECTION_PREFIX
				 "raw/%s\" hooks that syscall's registers",
				 label, name, guess.hint, bare);
	return sbpf_fail(err, -EINVAL, "%s: no hook \"%s\"%s", label, name,
			 guess.hint[0] ? guess.hint : " (\"syscallbpf probe\" lists the hooks)");
}

/* The kinds of call that a section may name. */
struct kinds {
	const char *names[4]; /* in the order of the kernel's bits, then NULL */
	const char *listed;
};

static const struct kinds *kinds_of(int hook)
{
	static const struct kinds send = { { "address", "control", "device" },
					   "\"address\", \"control\" and \"device\"" };
	static const struct kinds receive = { { "address", "control" },
					      "\"address\" and \"control\"" };
	static const struct kinds directory = { { "proc", "sysfs" }, "\"proc\" and \"sysfs\"" };

	switch (hook) {
	case BPF_CGROUP_SYSCALL_SENDMSG:
	case BPF_CGROUP_SYSCALL_SENDMSG_EXIT:
		return &send;
	case BPF_CGROUP_SYSCALL_RECVMSG:
	case BPF_CGROUP_SYSCALL_RECVMSG_EXIT:
		return &receive;
	case BPF_CGROUP_SYSCALL_LOOKUP:
		return &directory;
	default:
		return NULL;
	}
}

static int parse_kinds(struct syscallbpf_program *prog, const char *names,
		       struct syscallbpf_error *err)
{
	const struct kinds *kinds = kinds_of(prog->hook);
	const char *section = sbpf_hook(prog->hook)->section;
	SCOPED_MEMORY char *list = strdup(names);
	char *rest = list, *name;

	if (!kinds)
		return sbpf_fail(
			err, -EINVAL,
			"%s: no section \"%s/%s\": only the raw hooks take syscall names (did you mean \"%s\"?)",
			prog->obj->label, section, names, section);
	if (!list)
		return sbpf_no_memory(err);
	while ((name = strsep(&rest, ","))) {
		unsigned int bit = 0;

		name += strspn(name, " ");
		while (kinds->names[bit] && strcmp(name, kinds->names[bit]))
			bit++;
		if (!kinds->names[bit])
			return sbpf_fail(err, -EINVAL, "%s: \"%s\" can select %s, but not \"%s\"",
					 prog->obj->label, section, kinds->listed, name);
		prog->set.words[0] |= 1U << bit;
	}
	return 0;
}

int sbpf_read_section(struct syscallbpf_program *prog, struct syscallbpf_object *obj,
		      struct bpf_program *bpf, struct syscallbpf_error *err)
{
	const char *section = bpf_program__section_name(bpf);
	SCOPED_MEMORY char *copy = NULL;
	char *name, *names, *last;
	int ret;

	if (strncmp(section, SBPF_SECTION_PREFIX, strlen(SBPF_SECTION_PREFIX)))
		return check_foreign(obj, bpf, section, err);

	copy = strdup(section);
	if (!copy)
		return sbpf_no_memory(err);
	*prog = (struct syscallbpf_program){ .obj = obj, .bpf = bpf };
	last = copy + strlen(copy) - 1;
	prog->optional = *last == '?';
	if (prog->optional)
		*last = '\0';
	names = copy + strlen(SBPF_SECTION_PREFIX);
	name = strsep(&names, "/");

	prog->hook = syscallbpf_hook_by_name(name, NULL);
	if (prog->hook < 0)
		return unknown_hook(obj->label, copy + strlen("cgroup/"), err);
	ret = check_context(prog, err);
	if (ret || !names)
		return ret ?: 1;

	if (sbpf_hook_is_raw(prog->hook))
		ret = sbpf_syscall_set_parse(&prog->set, names, obj->label, err);
	else
		ret = parse_kinds(prog, names, err);
	if (ret == -ENOENT) {
		/* From opening, ENOENT means that there is no such file. */
		ret = -EINVAL;
		if (err)
			err->code = ret;
	}
	if (ret)
		return ret;
	prog->names = strdup(names);
	return prog->names ? 1 : sbpf_no_memory(err);
}
