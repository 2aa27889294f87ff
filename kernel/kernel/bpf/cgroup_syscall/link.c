// SPDX-License-Identifier: GPL-2.0
/*
 * Links between programs and cgroups.
 *
 * The stock cgroup code keeps a flattened array for every attach type in every
 * cgroup, which fifty more types would make large and slow to create. Here a
 * call walks up the levels instead. That also shows where one cgroup's programs
 * end, and lets a link go without allocating.
 */
#include <linux/seq_file.h>

#include "internal.h"

DEFINE_STATIC_KEY_ARRAY_FALSE(cgroup_syscall_keys, CGROUP_SYSCALL_NR_IDS);
DEFINE_STATIC_KEY_ARRAY_FALSE(cgroup_syscall_broad_keys, CGROUP_SYSCALL_NR_FILTERS);

static_assert(BITS_PER_TYPE(u64) >= CGROUP_SYSCALL_NR_SLOTS);
static_assert(BITS_PER_TYPE(u32) > CGROUP_SYSCALL_OPEN_ITSELF);

/* The level of a cgroup with no links on it or above it. */
static struct cgroup_syscall_level no_level;

static struct cgroup_syscall_link *to_syscall_link(const struct bpf_link *link)
{
	return container_of(link, struct cgroup_syscall_link, link);
}

static struct static_key_false *key_of(unsigned int slot)
{
	return &cgroup_syscall_keys[cgroup_syscall_rows[slot / 2].op];
}

/* Whether it selects write(), recvfrom() or a name in an ordinary directory. */
static bool is_broad(const struct cgroup_syscall_link *link)
{
	int filter = cgroup_syscall_filter_of(link->slot / 2);

	if (filter == CGROUP_SYSCALL_FILTER_RECEIVE)
		return link->kinds & cgroup_syscall_message_kinds(true, false);
	return filter >= 0 && link->kinds & CGROUP_SYSCALL_ANY;
}

static struct static_key_false *broad_key_of(const struct cgroup_syscall_link *link)
{
	return &cgroup_syscall_broad_keys[cgroup_syscall_filter_of(link->slot / 2)];
}

/* The path walk's static call follows the lookup hook's key. */
static void update_walk(const struct cgroup_syscall_link *link)
{
	if (IS_ENABLED(CONFIG_HAVE_STATIC_CALL) && link->slot / 2 == CGROUP_SYSCALL_LOOKUP)
		cgroup_syscall_switch_walk(static_key_enabled(key_of(link->slot)));
}

static bool is_raw(unsigned int slot)
{
	return slot / 2 == CGROUP_SYSCALL_RAW;
}

static struct cgroup_syscall_level *level_of(const struct cgroup *cgrp)
{
	if (!cgrp)
		return &no_level;
	return rcu_dereference_protected(cgrp->bpf.syscall, lockdep_is_held(&cgroup_mutex));
}

/* The last bit of @set stands for all higher numbers, which can land on any bit of @raw. */
static void add_selection(unsigned long *raw, const unsigned long *set)
{
	if (test_bit(BPF_SYSCALL_RAW_NRS - 1, set))
		bitmap_fill(raw, BPF_SYSCALL_RAW_NRS);
	else
		bitmap_or(raw, raw, set, BPF_SYSCALL_RAW_NRS);
}

/* Readers run meanwhile, so a bit that stays set is never seen clear. */
static void refresh_level(struct cgroup_syscall_level *level)
{
	struct cgroup_syscall_level *above = level_of(cgroup_parent(level->owner));
	unsigned long raw[2][BITS_TO_LONGS(BPF_SYSCALL_RAW_NRS)];
	const struct cgroup_syscall_link *link;
	unsigned long ops = above->ops;
	u8 kinds[CGROUP_SYSCALL_NR_FILTERS];
	u64 slots = above->slots;
	unsigned int i;

	memcpy(raw, above->raw, sizeof(raw));
	memcpy(kinds, above->kinds, sizeof(kinds));
	for (i = 0; i < CGROUP_SYSCALL_NR_SLOTS; i++) {
		hlist_for_each_entry(link, &level->links[i], node) {
			slots |= BIT_ULL(i);
			ops |= BIT(cgroup_syscall_rows[i / 2].op);
			if (i / 2 == CGROUP_SYSCALL_OPEN)
				ops |= BIT(CGROUP_SYSCALL_OPEN_ITSELF);
			if (is_raw(i)) {
				add_selection(raw[0], link->raw[0]);
				add_selection(raw[1], link->raw[1]);
			} else if (cgroup_syscall_filter_of(i / 2) >= 0) {
				kinds[cgroup_syscall_filter_of(i / 2)] |= link->kinds;
			} else {
				break;
			}
		}
	}

	rcu_assign_pointer(level->parent, above == &no_level ? NULL : above);
	for (i = 0; i < ARRAY_SIZE(raw[0]); i++) {
		WRITE_ONCE(level->raw[0][i], raw[0][i]);
		WRITE_ONCE(level->raw[1][i], raw[1][i]);
	}
	for (i = 0; i < ARRAY_SIZE(kinds); i++)
		WRITE_ONCE(level->kinds[i], kinds[i]);
	WRITE_ONCE(level->slots, slots);
	WRITE_ONCE(level->ops, ops);
}

static void refresh_subtree(struct cgroup *root)
{
	struct cgroup_subsys_state *css;

	css_for_each_descendant_pre(css, &root->self) {
		struct cgroup *cgrp = container_of(css, struct cgroup, self);

		if (percpu_ref_is_zero(&cgrp->bpf.refcnt))
			continue;
		if (level_of(cgrp)->owner == cgrp)
			refresh_level(level_of(cgrp));
		else
			cgroup_syscall_inherit(cgrp);
	}
}

void cgroup_syscall_inherit(struct cgroup *cgrp)
{
	rcu_assign_pointer(cgrp->bpf.syscall, level_of(cgroup_parent(cgrp)));
}

static struct cgroup_syscall_level *own_level(struct cgroup *cgrp)
{
	struct cgroup_syscall_level *level = level_of(cgrp);

	if (level->owner == cgrp)
		return level;

	level = kzalloc(sizeof(*level), GFP_USER);
	if (!level)
		return NULL;
	level->owner = cgrp;
	refresh_level(level);
	rcu_assign_pointer(cgrp->bpf.syscall, level);
	return level;
}

static int add_link(struct cgroup *cgrp, struct cgroup_syscall_link *link)
{
	struct cgroup_syscall_level *level;

	guard(mutex)(&cgroup_mutex);

	/* Nothing would take the link off a cgroup that has been removed. */
	if (!(cgrp->self.flags & CSS_ONLINE))
		return -ENOENT;
	level = own_level(cgrp);
	if (!level)
		return -ENOMEM;
	if (hlist_count_nodes(&level->links[link->slot]) >= BPF_SYSCALL_MAX_PROGS)
		return -E2BIG;

	link->cgroup = cgrp;
	hlist_add_tail_rcu(&link->node, &level->links[link->slot]);
	refresh_subtree(cgrp);
	if (is_broad(link))
		static_branch_inc(broad_key_of(link));
	static_branch_inc(key_of(link->slot));
	update_walk(link);
	return 0;
}

/* Leaves the link defunct. The caller gets its reference to the cgroup. */
static struct cgroup *remove_link(struct cgroup_syscall_link *link)
{
	struct cgroup *cgrp = link->cgroup;

	hlist_del_rcu(&link->node);
	link->cgroup = NULL;
	static_branch_dec(key_of(link->slot));
	update_walk(link);
	if (is_broad(link))
		static_branch_dec(broad_key_of(link));
	return cgrp;
}

/* Descendants hold cgrp->bpf.refcnt, so by now none of them points at this level. */
void cgroup_syscall_release(struct cgroup *cgrp)
{
	struct cgroup_syscall_level *level = level_of(cgrp);
	struct cgroup_syscall_link *link;
	struct hlist_node *next;
	unsigned int slot;

	rcu_assign_pointer(cgrp->bpf.syscall, &no_level);
	if (level->owner != cgrp)
		return;

	for (slot = 0; slot < CGROUP_SYSCALL_NR_SLOTS; slot++) {
		hlist_for_each_entry_safe(link, next, &level->links[slot], node)
			cgroup_put(remove_link(link));
	}
	kfree_rcu(level, rcu);
}

static void syscall_link_release(struct bpf_link *bpf_link)
{
	struct cgroup_syscall_link *link = to_syscall_link(bpf_link);
	struct cgroup *cgrp;

	guard(mutex)(&cgroup_mutex);
	if (!link->cgroup)
		return;
	cgrp = remove_link(link);
	refresh_subtree(cgrp);
	cgroup_put(cgrp);
}

static void syscall_link_dealloc(struct bpf_link *link)
{
	kfree(to_syscall_link(link));
}

static int syscall_link_detach(struct bpf_link *link)
{
	syscall_link_release(link);
	return 0;
}

static int syscall_link_update(struct bpf_link *link, struct bpf_prog *new_prog,
			       struct bpf_prog *old_prog)
{
	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;

	guard(mutex)(&cgroup_mutex);
	if (!to_syscall_link(link)->cgroup)
		return -ENOLINK;
	if (old_prog && link->prog != old_prog)
		return -EPERM;
	if (new_prog->type != BPF_PROG_TYPE_CGROUP_SYSCALL ||
	    cgroup_syscall_slot(new_prog) != to_syscall_link(link)->slot)
		return -EINVAL;

	bpf_prog_put(xchg(&link->prog, new_prog));
	return 0;
}

static int syscall_link_fill_info(const struct bpf_link *bpf_link, struct bpf_link_info *info)
{
	const struct cgroup_syscall_link *link = to_syscall_link(bpf_link);

	guard(mutex)(&cgroup_mutex);
	info->cgroup.cgroup_id = link->cgroup ? cgroup_id(link->cgroup) : 0;
	info->cgroup.attach_type = BPF_CGROUP_SYSCALL_BASE + link->slot;
	return 0;
}

static void syscall_link_show_fdinfo(const struct bpf_link *link, struct seq_file *seq)
{
	struct bpf_link_info info;

	syscall_link_fill_info(link, &info);
	seq_printf(seq, "cgroup_id:\t%llu\nattach_type:\t%u\n", info.cgroup.cgroup_id,
		   info.cgroup.attach_type);
}

static const struct bpf_link_ops syscall_link_ops = {
	.release = syscall_link_release,
	.dealloc_deferred = syscall_link_dealloc,
	.detach = syscall_link_detach,
	.update_prog = syscall_link_update,
	.show_fdinfo = syscall_link_show_fdinfo,
	.fill_link_info = syscall_link_fill_info,
};

static int read_set(struct cgroup_syscall_link *link, void __user *set, u32 size)
{
	u64 kinds, known = BPF_SYSCALL_MSG_ADDRESS | BPF_SYSCALL_MSG_CONTROL;

	if (link->slot / 2 == CGROUP_SYSCALL_SENDMSG)
		known |= BPF_SYSCALL_MSG_DEVICE;
	else if (link->slot / 2 == CGROUP_SYSCALL_LOOKUP)
		known = BPF_SYSCALL_DIR_PROC | BPF_SYSCALL_DIR_SYSFS;

	if (is_raw(link->slot) && size == BPF_SYSCALL_RAW_SET_SIZE)
		return copy_from_user(link->raw, set, size) ? -EFAULT : 0;
	if (cgroup_syscall_filter_of(link->slot / 2) < 0 || size != sizeof(kinds))
		return -EINVAL;
	if (copy_from_user(&kinds, set, size))
		return -EFAULT;
	if (!kinds || kinds & ~known)
		return -EINVAL;
	link->kinds = kinds;
	return 0;
}

static struct cgroup_syscall_link *alloc_link(const union bpf_attr *attr, unsigned int slot)
{
	void __user *set = u64_to_user_ptr(attr->link_create.cgroup_syscall.set);
	u32 set_size = attr->link_create.cgroup_syscall.set_size;
	size_t raw_size = is_raw(slot) ? BPF_SYSCALL_RAW_SET_SIZE : 0;
	struct cgroup_syscall_link *link;
	int err;

	if (!set && set_size)
		return ERR_PTR(-EINVAL);

	link = kzalloc(sizeof(*link) + raw_size, GFP_USER);
	if (!link)
		return ERR_PTR(-ENOMEM);
	link->slot = slot;
	link->kinds = CGROUP_SYSCALL_ANY;
	memset(link->raw, 0xff, raw_size);
	err = set ? read_set(link, set, set_size) : 0;
	if (err) {
		kfree(link);
		return ERR_PTR(err);
	}
	return link;
}

int cgroup_syscall_link_attach(const union bpf_attr *attr, struct bpf_prog *prog)
{
	struct cgroup_syscall_link *link;
	struct bpf_link_primer primer;
	struct cgroup *cgrp;
	int err;

	/* A program can redirect what a setuid binary opens. */
	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	/* There is one order, so that no descendant gets the last word. */
	if (attr->link_create.flags)
		return -EINVAL;

	cgrp = cgroup_get_from_fd(attr->link_create.target_fd);
	if (IS_ERR(cgrp))
		return PTR_ERR(cgrp);

	link = alloc_link(attr, cgroup_syscall_slot(prog));
	if (IS_ERR(link)) {
		err = PTR_ERR(link);
		goto put_cgroup;
	}
	bpf_link_init(&link->link, BPF_LINK_TYPE_CGROUP, &syscall_link_ops, prog);
	err = bpf_link_prime(&link->link, &primer);
	if (err) {
		kfree(link);
		goto put_cgroup;
	}
	err = add_link(cgrp, link);
	if (err) {
		bpf_link_cleanup(&primer);
		goto put_cgroup;
	}
	return bpf_link_settle(&primer);

put_cgroup:
	cgroup_put(cgrp);
	return err;
}

static int put_element(u64 array, u32 i, u32 value)
{
	return array ? put_user(value, (u32 __user *)u64_to_user_ptr(array) + i) : 0;
}

/* Returns how many links there are, and reports as many of them as fit. */
static int list_links(struct cgroup *cgrp, const union bpf_attr *attr)
{
	unsigned int slot = attr->query.attach_type - BPF_CGROUP_SYSCALL_BASE;
	const struct cgroup_syscall_link *link;
	int n = 0;

	guard(mutex)(&cgroup_mutex);
	do {
		if (level_of(cgrp)->owner != cgrp)
			continue;
		hlist_for_each_entry(link, &level_of(cgrp)->links[slot], node) {
			if (n < attr->query.prog_cnt &&
			    (put_element(attr->query.prog_ids, n, link->link.prog->aux->id) ||
			     put_element(attr->query.link_ids, n, link->link.id) ||
			     put_element(attr->query.prog_attach_flags, n, BPF_F_ALLOW_MULTI)))
				return -EFAULT;
			n++;
		}
	} while ((attr->query.query_flags & BPF_F_QUERY_EFFECTIVE) && (cgrp = cgroup_parent(cgrp)));
	return n;
}

int cgroup_syscall_query(const union bpf_attr *attr, union bpf_attr __user *uattr)
{
	bool effective = attr->query.query_flags & BPF_F_QUERY_EFFECTIVE;
	struct cgroup *cgrp;
	int n;

	if (!cgroup_syscall_hook_exists(attr->query.attach_type) ||
	    (effective && attr->query.prog_attach_flags))
		return -EINVAL;

	cgrp = cgroup_get_from_fd(attr->query.target_fd);
	if (IS_ERR(cgrp))
		return PTR_ERR(cgrp);
	n = list_links(cgrp, attr);
	cgroup_put(cgrp);
	if (n < 0)
		return n;

	if (put_user(n && !effective ? BPF_F_ALLOW_MULTI : 0, &uattr->query.attach_flags) ||
	    put_user(n, &uattr->query.prog_cnt))
		return -EFAULT;
	return attr->query.prog_ids && attr->query.prog_cnt && n > attr->query.prog_cnt ? -ENOSPC :
											  0;
}
