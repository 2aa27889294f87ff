/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Call sites of the cgroup syscall hooks.
 *
 * A site asks cgroup_syscall_hooked() and, if so, calls the operation's
 * cgroup_syscall_*() in place of the operation. That function runs the entry
 * programs, the operation and the exit programs. With the option off the test
 * is a constant, so the functions need no stubs.
 */
#ifndef _LINUX_BPF_CGROUP_SYSCALL_H
#define _LINUX_BPF_CGROUP_SYSCALL_H

#include <linux/cgroup.h>
#include <linux/file.h>
#include <linux/jump_label.h>
#include <linux/magic.h>
#include <linux/sockptr.h>
#include <uapi/linux/bpf_cgroup_syscall.h>

struct bpf_prog;
struct cgroup_syscall_record;
struct cgroup_syscall_socketpair;
struct msghdr;
struct open_flags;
struct open_how;
struct proto_accept_arg;
struct sk_buff;
struct sock;
struct sockaddr;
struct __kernel_sockaddr_storage;
struct socket;
union bpf_attr;

/* clang-format off */
#define CGROUP_SYSCALL_ID(name, NAME, id, ...) BPF_SYSCALL_LIST(	\
	CGROUP_SYSCALL_##NAME = (id),					\
)

enum cgroup_syscall_id {
	BPF_CGROUP_SYSCALL_HOOKS(CGROUP_SYSCALL_ID, CGROUP_SYSCALL_ID)
	CGROUP_SYSCALL_NR_IDS
};

/* clang-format on */

/* In cgroup_syscall_level::ops: open has entry or exit programs, and not just its step's. */
#define CGROUP_SYSCALL_OPEN_ITSELF CGROUP_SYSCALL_NR_IDS

/* A slot is an attach type less its base: twice the id, plus one for an exit. */
#define CGROUP_SYSCALL_NR_SLOTS (2 * CGROUP_SYSCALL_NR_IDS)

/**
 * struct bpf_cgroup_syscall_kern - what lies in front of every context
 * @slot: the hook that is running
 * @data_read: a program has looked at @data
 * @reply_closed: @reply was written by an earlier program
 * @kinds: what links select a receive or a lookup by
 * @error: why the running program's work cannot be used
 * @data_len: the context's data_len field, if it has one
 * @data: the hook's data, borrowed from the operation until it is rewritten
 * @copy: BPF_SYSCALL_MAX_DATA bytes that hold the rewritten data, then zeroes
 * @object: the resolved object
 * @reply: what programs left for the kernel to deliver or carry out
 */
struct bpf_cgroup_syscall_kern {
	u8 slot;
	bool data_read;
	bool reply_closed;
	u8 kinds;
	int error;
	u32 *data_len;
	const void *data;
	void *copy;
	const struct path *object;
	struct cgroup_syscall_record *reply;
} __aligned(8);

/* The operations on which a link may select some kinds of call. */
enum cgroup_syscall_filter {
	CGROUP_SYSCALL_FILTER_SEND,
	CGROUP_SYSCALL_FILTER_RECEIVE,
	CGROUP_SYSCALL_FILTER_LOOKUP,
	CGROUP_SYSCALL_NR_FILTERS
};

/* The kind that every call is of, which a link without a set selects. */
#define CGROUP_SYSCALL_ANY BIT(7)

static __always_inline u8 cgroup_syscall_message_kinds(bool address, bool control)
{
	return CGROUP_SYSCALL_ANY | (address ? BPF_SYSCALL_MSG_ADDRESS : 0) |
	       (control ? BPF_SYSCALL_MSG_CONTROL : 0);
}

static __always_inline u8 cgroup_syscall_dir_kinds(const struct inode *dir)
{
	if (unlikely(dir->i_sb->s_magic == PROC_SUPER_MAGIC))
		return CGROUP_SYSCALL_ANY | BPF_SYSCALL_DIR_PROC;
	if (unlikely(dir->i_sb->s_magic == SYSFS_MAGIC))
		return CGROUP_SYSCALL_ANY | BPF_SYSCALL_DIR_SYSFS;
	return CGROUP_SYSCALL_ANY;
}

#ifdef CONFIG_CGROUP_BPF_SYSCALL

/**
 * struct cgroup_syscall_level - the links of one cgroup
 * @ops: a bit for each operation hooked here or above, and CGROUP_SYSCALL_OPEN_ITSELF
 * @slots: a bit for each slot hooked here or above
 * @kinds: for each filter, the kinds of call selected here or above
 * @parent: the level of the nearest ancestor that has one
 * @raw: the native and the 32-bit syscalls selected here or above, modulo its size
 * @links: this cgroup's links, in the order they run
 * @owner: the cgroup
 * @rcu: frees the level
 *
 * A cgroup gets a level with its first link. Until then it points at its
 * parent's, so creating a cgroup allocates nothing. Writers hold cgroup_mutex.
 */
struct cgroup_syscall_level {
	unsigned long ops;
	u64 slots;
	u8 kinds[CGROUP_SYSCALL_NR_FILTERS];
	struct cgroup_syscall_level __rcu *parent;
	unsigned long raw[2][BITS_TO_LONGS(BPF_SYSCALL_RAW_NRS)];
	struct hlist_head links[CGROUP_SYSCALL_NR_SLOTS];
	struct cgroup *owner;
	struct rcu_head rcu;
};

extern struct static_key_false cgroup_syscall_keys[CGROUP_SYSCALL_NR_IDS];

/* On while some link selects the filter's commonest calls: see is_broad(). */
extern struct static_key_false cgroup_syscall_broad_keys[CGROUP_SYSCALL_NR_FILTERS];

#define cgroup_syscall_broad(FILTER) \
	static_branch_unlikely(&cgroup_syscall_broad_keys[CGROUP_SYSCALL_FILTER_##FILTER])

/* Whether any cgroup hooks the operation. */
#define cgroup_syscall_enabled(OP) static_branch_unlikely(&cgroup_syscall_keys[CGROUP_SYSCALL_##OP])

static __always_inline const struct cgroup_syscall_level *cgroup_syscall_current_level(void)
{
#ifdef CONFIG_X86
	/* GCC would keep an earlier `current` in a saved register, at a cost to unhooked calls. */
	struct task_struct *task = this_cpu_read(pcpu_hot.current_task);
#else
	struct task_struct *task = current;
#endif

	return rcu_dereference(task_dfl_cgroup(task)->bpf.syscall);
}

static __always_inline unsigned long cgroup_syscall_current_ops(void)
{
	guard(rcu)();
	return READ_ONCE(cgroup_syscall_current_level()->ops);
}

static __always_inline bool cgroup_syscall_current_hooks(enum cgroup_syscall_id op)
{
	return cgroup_syscall_current_ops() & BIT(op);
}

static __always_inline bool cgroup_syscall_current_wants(enum cgroup_syscall_filter filter,
							 u8 kinds)
{
	guard(rcu)();
	return READ_ONCE(cgroup_syscall_current_level()->kinds[filter]) & kinds;
}

/*
 * Each component of each path comes here, and most are of no kind that is selected. One flag tells
 * so: only procfs and sysfs have it.
 */
static __always_inline bool cgroup_syscall_current_wants_dir(const struct inode *dir)
{
	if (likely(!(dir->i_sb->s_iflags & SB_I_USERNS_VISIBLE)) && !cgroup_syscall_broad(LOOKUP))
		return false;
	return cgroup_syscall_current_wants(CGROUP_SYSCALL_FILTER_LOOKUP,
					    cgroup_syscall_dir_kinds(dir));
}

static __always_inline bool cgroup_syscall_current_selects(unsigned int nr, bool compat)
{
	scoped_guard(rcu) {
		const unsigned long *raw = cgroup_syscall_current_level()->raw[compat];

		if (likely(!test_bit(nr % BPF_SYSCALL_RAW_NRS, raw)))
			return false;
	}
	/* -1 is a call that seccomp or a tracer has already answered. */
	return nr != -1U;
}

void cgroup_syscall_inherit(struct cgroup *cgrp);
void cgroup_syscall_release(struct cgroup *cgrp);

#else

#define cgroup_syscall_enabled(...) false
#define cgroup_syscall_broad(...) false
#define cgroup_syscall_current_hooks(...) false
#define cgroup_syscall_current_ops() 0
#define cgroup_syscall_current_wants(...) false
#define cgroup_syscall_current_wants_dir(...) false
#define cgroup_syscall_current_wants_send(...) false
#define cgroup_syscall_current_selects(...) false

static inline void cgroup_syscall_inherit(struct cgroup *cgrp)
{
}

static inline void cgroup_syscall_release(struct cgroup *cgrp)
{
}

#endif /* CONFIG_CGROUP_BPF_SYSCALL */

/* Whether a program hooks the operation for the calling task. */
#define cgroup_syscall_hooked(OP) \
	(cgroup_syscall_enabled(OP) && cgroup_syscall_current_hooks(CGROUP_SYSCALL_##OP))

/* The same for a message. The first needs <net/bpf-cgroup-syscall.h>. */
#define cgroup_syscall_send_hooked(sock, msg, control) \
	(cgroup_syscall_enabled(SENDMSG) && cgroup_syscall_current_wants_send(sock, msg, control))

#define cgroup_syscall_write_hooked()  \
	(cgroup_syscall_broad(SEND) && \
	 cgroup_syscall_current_wants(CGROUP_SYSCALL_FILTER_SEND, CGROUP_SYSCALL_ANY))

#define cgroup_syscall_receive_hooked(address, control)               \
	(cgroup_syscall_enabled(RECVMSG) &&                           \
	 cgroup_syscall_current_wants(CGROUP_SYSCALL_FILTER_RECEIVE, \
				      cgroup_syscall_message_kinds(address, control)))

/* For a receive that has no room for control messages. */
#define cgroup_syscall_read_hooked(address)                          \
	(cgroup_syscall_broad(RECEIVE) &&                            \
	 cgroup_syscall_current_wants(CGROUP_SYSCALL_FILTER_RECEIVE, \
				      cgroup_syscall_message_kinds(address, false)))

#define cgroup_syscall_lookup_hooked(dir) \
	(cgroup_syscall_enabled(LOOKUP) && cgroup_syscall_current_wants_dir(dir))

#define cgroup_syscall_raw_hooked(nr, compat) \
	(cgroup_syscall_enabled(RAW) && cgroup_syscall_current_selects(nr, compat))

/* bpf(2) */
static inline bool cgroup_syscall_attach_type(u32 type)
{
	return IS_ENABLED(CONFIG_CGROUP_BPF_SYSCALL) &&
	       type - BPF_CGROUP_SYSCALL_BASE < CGROUP_SYSCALL_NR_SLOTS;
}

bool cgroup_syscall_hook_exists(u32 type);
int cgroup_syscall_link_attach(const union bpf_attr *attr, struct bpf_prog *prog);
int cgroup_syscall_query(const union bpf_attr *attr, union bpf_attr __user *uattr);

/* Runs syscall @nr on a private copy of @regs that holds @args. */
typedef long cgroup_syscall_invoke_t(const struct pt_regs *regs, int nr, const u64 *args);

long cgroup_syscall_raw(struct pt_regs *regs, int nr, bool compat, cgroup_syscall_invoke_t *invoke);

/* Sockets. An @fd of -1 says that the road has no descriptor. */
int cgroup_syscall_socket(int family, int type, int protocol);
struct file *cgroup_syscall_socket_file(int family, int type, int protocol, int fd);
int cgroup_syscall_socketpair(int family, int type, int protocol, int __user *usockvec);
int cgroup_syscall_socketpair_made(struct cgroup_syscall_socketpair *ctx, struct socket *sock1,
				   struct socket *sock2);
int cgroup_syscall_bind(int fd, void __user *addr, int addrlen);
int cgroup_syscall_bind_copied(struct socket *sock, const void *addr, int addrlen, bool nowait);
int cgroup_syscall_connect(struct file *file, int fd, void *addr, int addrlen, int file_flags);
int cgroup_syscall_listen(struct socket *sock, int fd, int backlog);
int cgroup_syscall_shutdown(struct socket *sock, int fd, int how);
struct file *cgroup_syscall_accept(struct file *file, struct proto_accept_arg *arg,
				   struct sockaddr __user *addr, int __user *addrlen, int flags);
int cgroup_syscall_getname(struct socket *sock, int fd, void __user *addr, int __user *addrlen,
			   bool peer);
int cgroup_syscall_so_peername(struct socket *sock, sockptr_t optval, sockptr_t optlen, int len);
int cgroup_syscall_sendmsg(struct socket *sock, struct msghdr *msg);
int cgroup_syscall_recvmsg(struct socket *sock, struct msghdr *msg, int flags);
ssize_t cgroup_syscall_splice_read(struct socket *sock, loff_t *ppos, struct pipe_inode_info *pipe,
				   size_t len, unsigned int flags);
int cgroup_syscall_netlink(struct sock *sk, struct sk_buff *skb, u32 dst_portid, bool nonblock);
int cgroup_syscall_setsockopt(struct socket *sock, int fd, bool compat, int level, int optname,
			      void __user *optval, int optlen);
int cgroup_syscall_getsockopt(struct socket *sock, int fd, bool compat, int level, int optname,
			      sockptr_t optval, sockptr_t optlen);

/* Files. */
typedef int cgroup_syscall_ioctl_t(struct fd f, unsigned int fd, unsigned int cmd,
				   unsigned long arg);

/* For getname_flags(): the string is stored or compared, and never looked up. */
#define LOOKUP_NOT_A_PATH 0x20000000

/* cgroup_syscall_level::ops for the calling task, or 0 if no cgroup hooks opens. */
#define cgroup_syscall_open_ops() (cgroup_syscall_enabled(OPEN) ? cgroup_syscall_current_ops() : 0)

#define cgroup_syscall_open_hooked(op) (cgroup_syscall_enabled(OPEN) && (op)->hook)

int cgroup_syscall_ioctl(struct fd f, unsigned int fd, unsigned int cmd, unsigned long arg,
			 cgroup_syscall_ioctl_t *ioctl);
int cgroup_syscall_queue_len(struct socket *sock, unsigned int cmd, bool compat);
struct filename *cgroup_syscall_path(struct filename *name);
void cgroup_syscall_switch_walk(bool hooked);
char *cgroup_syscall_lookup(const struct path *dir, const struct inode *inode,
			    const struct qstr *name);
struct file *cgroup_syscall_open(int dfd, struct filename *name, const struct open_how *how,
				 struct open_flags *op, int fd);
struct file *cgroup_syscall_open_step(int dfd, struct filename *name, struct open_flags *op,
				      u32 flags);
struct file *cgroup_syscall_open_request(int dfd, struct filename *name, const struct open_how *how,
					 int fd, bool nowait);
struct file *cgroup_syscall_open_handle(const struct path *path, int flags, int fd);
int __cgroup_syscall_open_resolved(const struct open_flags *op, const struct path *path,
				   struct file *file);
int cgroup_syscall_stat(const struct path *path, struct kstat *stat, u32 mask, unsigned int flags);
int cgroup_syscall_getdents(struct file *file, struct dir_context *user, int *delivered);

/* Stops the walk when a program answers. Sets *@keep if one takes O_TRUNC away. */
static __always_inline int cgroup_syscall_open_resolved(const struct open_flags *op,
							const struct path *path, struct file *file,
							bool *keep)
{
	int ret = __cgroup_syscall_open_resolved(op, path, file);

	if (likely(ret <= 0))
		return ret;
	if (keep)
		*keep = true;
	return 0;
}

/* Host names. */
int cgroup_syscall_uname(void __user *buf, size_t size, size_t field_size);
int cgroup_syscall_sethostname(const char __user *name, int len, bool domain);

/* The parts of operations that exist outside their files only for the hooks. */
int __sock_sendmsg(struct socket *sock, struct msghdr *msg);
int move_addr_to_user(struct __kernel_sockaddr_storage *kaddr, int klen, void __user *uaddr,
		      int __user *ulen);
int socketpair_with_hook(int family, int type, int protocol, int __user *usockvec,
		  struct cgroup_syscall_socketpair *hook);
int uname26_release(sockptr_t release, size_t len);

#endif /* _LINUX_BPF_CGROUP_SYSCALL_H */
