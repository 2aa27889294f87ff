/* SPDX-License-Identifier: GPL-2.0 */
#ifndef _CGROUP_SYSCALL_INTERNAL_H
#define _CGROUP_SYSCALL_INTERNAL_H

#include <linux/bpf-cgroup-syscall.h>
#include <linux/bpf.h>
#include <linux/filter.h>
#include <linux/fs.h>
#include <linux/net.h>

/*
 * struct cgroup_syscall_<name> is a context with its private part in front, and
 * cgroup_syscall_<name>_init() clears one. The kernel uses none of the UAPI
 * header's own types, which keeps them out of its BTF: a program can then
 * include that header after any vmlinux.h.
 */
/* clang-format off */
#define INIT_VAL(...)
#define INIT_ARRAY(...)
#define INIT_SOCK(...)
#define INIT_LEN(name, n) ctx->kern.len = &ctx->name, ctx->kern.max_len = (n),
#define INIT_FIELD(kind, type, name, n, ...) INIT_##kind(name, n)

#define DEFINE_CONTEXT(name, ...)								\
	struct cgroup_syscall_##name {								\
		struct bpf_cgroup_syscall_kern kern;						\
		BPF_SYSCALL_FIELDS_##name(BPF_SYSCALL_DECLARE)					\
	};											\
	static __always_inline									\
	void cgroup_syscall_##name##_init(struct cgroup_syscall_##name *ctx)			\
	{											\
		memset(ctx, 0, sizeof(*ctx));							\
		BPF_SYSCALL_FIELDS_##name(INIT_FIELD) (void)0;					\
	}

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
	u8 limit;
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

bool cgroup_syscall_may_access(unsigned int slot, u32 offset, u32 size, bool write);
int cgroup_syscall_test_run(struct bpf_prog *prog, const union bpf_attr *attr,
			    union bpf_attr __user *uattr);

struct cgroup_syscall_link {
	struct bpf_link link;
	struct hlist_node node;
	struct cgroup *cgroup;
	unsigned int slot;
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

#define cgroup_syscall_set_object(ctx, path)                           \
	do {                                                           \
		const struct inode *__inode = d_inode((path)->dentry); \
		(ctx)->kern.object = (path);                           \
		(ctx)->obj_ino = __inode->i_ino;                       \
		(ctx)->obj_dev = new_encode_dev(__inode->i_sb->s_dev); \
		(ctx)->obj_magic = __inode->i_sb->s_magic;             \
		(ctx)->obj_mode = __inode->i_mode;                     \
	} while (0)

/* The verifier turns accesses to a struct bpf_sock into accesses to the struct sock. */
static inline struct bpf_sock *cgroup_syscall_sk(const struct socket *sock)
{
	return (struct bpf_sock *)sock->sk;
}

/*
 * Programs need a stable CPU. Disabling preemption costs a tenth of
 * migrate_disable(), and keeps one task's program from tripping the per-CPU
 * recursion guards of maps and local storage that another's was preempted in.
 */
static __always_inline void cgroup_syscall_lock(void)
{
	if (IS_ENABLED(CONFIG_PREEMPT_RT))
		migrate_disable();
	else
		preempt_disable();
	rcu_read_lock();
}

static __always_inline void cgroup_syscall_unlock(void)
{
	rcu_read_unlock();
	if (IS_ENABLED(CONFIG_PREEMPT_RT))
		migrate_enable();
	else
		preempt_enable();
}

/* From the calling task's cgroup up to the root. */
#define for_each_level(level) \
	for (level = cgroup_syscall_current_level(); level; level = rcu_dereference(level->parent))

/* Codes from ERESTARTSYS up steer the kernel, so only an operation may return them. */
#define CGROUP_SYSCALL_MIN_RET (1 - ERESTARTSYS)

/* On entry there is no result yet; this one makes no success look like the operation's own. */
#define CGROUP_SYSCALL_NO_RESULT (-EINVAL)

/* The highest ret that a program may put in place of @result. */
static __always_inline int cgroup_syscall_max_ret(struct bpf_cgroup_syscall_kern *kern,
						  enum cgroup_syscall_id id, int result)
{
	switch (id) {
	case CGROUP_SYSCALL_SOCKET:
	case CGROUP_SYSCALL_SOCKETPAIR:
	case CGROUP_SYSCALL_ACCEPT:
	case CGROUP_SYSCALL_PATH:
	case CGROUP_SYSCALL_OPEN:
		/* Success means an object, and only the operation makes one. */
		return result ? -1 : 0;
	case CGROUP_SYSCALL_SENDMSG:
		return container_of(kern, struct cgroup_syscall_sendmsg, kern)->len;
	case CGROUP_SYSCALL_RECVMSG:
		return container_of(kern, struct cgroup_syscall_recvmsg, kern)->len;
	default:
		return 0;
	}
}

int cgroup_syscall_run_one(const struct bpf_prog *prog, struct bpf_cgroup_syscall_kern *kern,
			   int result, int max_ret);
int cgroup_syscall_run_one_raw(const struct bpf_prog *prog, struct cgroup_syscall_raw *ctx,
			       long result);
void cgroup_syscall_run_chain(struct bpf_cgroup_syscall_kern *kern, unsigned int slot, int result,
			      int max_ret);

static __always_inline bool cgroup_syscall_slot_hooked(unsigned int slot)
{
	guard(rcu)();
	return READ_ONCE(cgroup_syscall_current_level()->slots) & BIT_ULL(slot);
}

/* Runs the entry programs, or those of a step. Returns whether they answered the call. */
static __always_inline bool cgroup_syscall_enter(struct bpf_cgroup_syscall_kern *kern,
						 enum cgroup_syscall_id id)
{
	cgroup_syscall_run_chain(kern, 2 * id, CGROUP_SYSCALL_NO_RESULT,
				 cgroup_syscall_max_ret(kern, id, CGROUP_SYSCALL_NO_RESULT));
	return container_of(kern, struct cgroup_syscall_head, kern)->answered;
}

/* Runs the exit programs on @result. Returns what the caller gets. */
static __always_inline int cgroup_syscall_exit(struct bpf_cgroup_syscall_kern *kern,
					       enum cgroup_syscall_id id, int result)
{
	struct cgroup_syscall_head *head = container_of(kern, struct cgroup_syscall_head, kern);

	if (!cgroup_syscall_slot_hooked(2 * id + 1))
		return result;

	head->ret = result;
	cgroup_syscall_run_chain(kern, 2 * id + 1, result,
				 cgroup_syscall_max_ret(kern, id, result));
	return head->ret;
}

/**
 * struct cgroup_syscall_control - the control messages of one receive
 * @user: the caller's buffer
 * @room: its size
 * @compat: MSG_CMSG_COMPAT if it takes the 32-bit layout
 * @bounced: the protocol writes to @buf, and the caller's buffer is still empty
 * @buf: the messages that programs see, in the native layout
 * @len: bytes used in @buf
 * @kept: messages that programs do not see, in the caller's layout
 * @kept_len: bytes used in @kept
 */
struct cgroup_syscall_control {
	void __user *user;
	size_t room;
	unsigned int compat;
	bool bounced;
	u8 *buf;
	u32 len;
	u8 *kept;
	u32 kept_len;
};

int cgroup_syscall_control_begin(struct cgroup_syscall_control *ctl, struct socket *sock,
				 struct msghdr *msg);
int cgroup_syscall_control_collect(struct cgroup_syscall_control *ctl, struct msghdr *msg);
int cgroup_syscall_control_deliver(struct cgroup_syscall_control *ctl, struct msghdr *msg,
				   const void *rewritten, u32 len);

#endif /* _CGROUP_SYSCALL_INTERNAL_H */
