/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _CGROUP_SYSCALL_INTERNAL_H
#define _CGROUP_SYSCALL_INTERNAL_H

#include <linux/bpf-cgroup-syscall.h>
#include <linux/bpf.h>
#include <linux/filter.h>
#include <linux/fs.h>
#include <linux/net.h>

/*
 * struct cgroup_syscall_<name> is a context with its private part in front. The
 * kernel uses none of the UAPI header's own types, which keeps them out of its
 * BTF: a program can then include that header after any vmlinux.h.
 */
/* clang-format off */
#define DEFINE_CONTEXT(name, ...) BPF_SYSCALL_LIST(						\
	struct cgroup_syscall_##name {								\
		struct bpf_cgroup_syscall_kern kern;						\
		BPF_SYSCALL_FIELDS_##name(BPF_SYSCALL_DECLARE)					\
	};)

BPF_CGROUP_SYSCALL_HOOKS(DEFINE_CONTEXT, DEFINE_CONTEXT)

/* How every typed context starts. */
struct cgroup_syscall_head {
	struct bpf_cgroup_syscall_kern kern;

	BPF_SYSCALL_HEAD(BPF_SYSCALL_DECLARE, __s32)
};

/* clang-format on */

#define CTX_OFFSET sizeof(struct bpf_cgroup_syscall_kern)

enum cgroup_syscall_kind { FIELD_VAL = 1, FIELD_LEN, FIELD_ARRAY, FIELD_SOCK };
enum cgroup_syscall_access { FIELD_RO, FIELD_RW, FIELD_SET, FIELD_OPT };

/* Arrays of two are indexed by the low bit of the slot: entry, then exit. */
struct cgroup_syscall_field {
	u16 offset;
	u16 size;
	u8 kind;
	u8 access[2];
	bool is_data_len;
};

struct cgroup_syscall_row {
	const struct cgroup_syscall_field *(*fields)(void);
	u16 size;
	u8 op;
	bool has_exit;
	u8 kfuncs[2];
};

extern const struct cgroup_syscall_row cgroup_syscall_rows[CGROUP_SYSCALL_NR_IDS];

#define for_each_field(field, slot) \
	for (field = cgroup_syscall_rows[(slot) / 2].fields(); field->kind; field++)

static inline unsigned int cgroup_syscall_slot(const struct bpf_prog *prog)
{
	return prog->expected_attach_type - BPF_CGROUP_SYSCALL_BASE;
}

/* The operation's enum cgroup_syscall_filter, or -1. */
static __always_inline int cgroup_syscall_filter_of(enum cgroup_syscall_id id)
{
	switch (id) {
	case CGROUP_SYSCALL_SENDMSG:
		return CGROUP_SYSCALL_FILTER_SEND;
	case CGROUP_SYSCALL_RECVMSG:
		return CGROUP_SYSCALL_FILTER_RECEIVE;
	case CGROUP_SYSCALL_LOOKUP:
		return CGROUP_SYSCALL_FILTER_LOOKUP;
	default:
		return -1;
	}
}

bool cgroup_syscall_may_access(unsigned int slot, u32 offset, u32 size, bool write);
int cgroup_syscall_test_run(struct bpf_prog *prog, const union bpf_attr *attr,
			    union bpf_attr __user *uattr);

struct cgroup_syscall_link {
	struct hlist_node node;
	struct bpf_link link;
	struct cgroup *cgroup;
	unsigned int slot;
	/* Where the operation has a filter: the kinds of call selected. */
	u8 kinds;
	/* Raw links only: the syscalls selected, as in struct cgroup_syscall_level. */
	unsigned long raw[][BITS_TO_LONGS(BPF_SYSCALL_RAW_NRS)];
};

/*
 * The records of a reply form a ring, and bpf_cgroup_syscall_kern::reply is the
 * last of them.
 */
struct cgroup_syscall_record {
	struct cgroup_syscall_record *next;
	u32 occupied; /* by this record and those before it */
	u32 len;
	u64 ino; /* of an added directory entry */
	u32 type; /* likewise */
	u8 data[] __aligned(8) __counted_by(len);
};

#define for_each_record(rec, kern)                                   \
	for (rec = (kern)->reply ? (kern)->reply->next : NULL; rec; \
	     rec = rec == (kern)->reply ? NULL : rec->next)

void cgroup_syscall_drop_reply(struct bpf_cgroup_syscall_kern *kern);
int cgroup_syscall_copy_reply(const struct bpf_cgroup_syscall_kern *kern, sockptr_t dst, u32 room);
int cgroup_syscall_bind_requested(const struct bpf_cgroup_syscall_kern *kern, struct socket *sock);
bool cgroup_syscall_valid_dirent_name(const char *name, u32 len);

/* GCC would use a string instruction, which takes longer to start than these stores. */
static __always_inline void cgroup_syscall_clear(struct bpf_cgroup_syscall_kern *kern)
{
	static_assert(sizeof(*kern) == ALIGN(8 + 5 * sizeof(void *), 8),
		      "every field has to be set");
	kern->slot = 0;
	kern->data_read = false;
	kern->reply_closed = false;
	kern->kinds = 0;
	kern->error = 0;
	kern->data_len = NULL;
	kern->data = NULL;
	kern->copy = NULL;
	kern->object = NULL;
	kern->reply = NULL;
}

/* Frees what kfuncs allocated. Hooks whose rows offer none of those need not call it. */
static inline void cgroup_syscall_done(struct bpf_cgroup_syscall_kern *kern)
{
	if (unlikely(kern->copy))
		kfree(kern->copy);
	if (unlikely(kern->reply))
		cgroup_syscall_drop_reply(kern);
}

#define cgroup_syscall_set_data(ctx, bytes, n)           \
	do {                                             \
		(ctx)->kern.data = (bytes);              \
		(ctx)->kern.data_len = &(ctx)->data_len; \
		(ctx)->data_len = (n);                   \
	} while (0)

#define cgroup_syscall_set_inode(ctx, path, node)               \
	do {                                                    \
		const struct inode *__inode = (node);           \
		const struct super_block *__sb = __inode->i_sb; \
		(ctx)->kern.object = (path);                    \
		(ctx)->obj_ino = __inode->i_ino;                \
		(ctx)->obj_dev = new_encode_dev(__sb->s_dev);   \
		(ctx)->obj_magic = __sb->s_magic;               \
		(ctx)->obj_mode = __inode->i_mode;              \
	} while (0)

#define cgroup_syscall_set_object(ctx, path) \
	cgroup_syscall_set_inode(ctx, path, d_inode((path)->dentry))

/* The verifier turns accesses to a struct bpf_sock into accesses to the struct sock. */
static inline struct bpf_sock *cgroup_syscall_sk(const struct socket *sock)
{
	return (struct bpf_sock *)sock->sk;
}

#endif /* _CGROUP_SYSCALL_INTERNAL_H */
