/* SPDX-License-Identifier: GPL-2.0 WITH Linux-syscall-note */
/*
 * Syscall hooks for BPF_PROG_TYPE_CGROUP_SYSCALL programs.
 *
 * The hook table and the field lists below are the only description of the
 * hooks. The attach types, the contexts and the verifier's rules are expanded
 * from them. See Documentation/bpf/prog_cgroup_syscall.rst.
 */
#ifndef _UAPI_LINUX_BPF_CGROUP_SYSCALL_H
#define _UAPI_LINUX_BPF_CGROUP_SYSCALL_H

#ifndef __VMLINUX_H__
#include <linux/types.h>
#endif

/* What a program returns. */
#define BPF_SYSCALL_EXIT 0 /* skip the operation; the caller gets ctx->ret */
#define BPF_SYSCALL_PASS 1 /* go on, with the context as it now is */

/* The kfuncs that a hook offers, beyond bpf_syscall_bytes{,_ro}(). */
#define BPF_SYSCALL_CAN_READ (1U << 0) /* bpf_syscall_data_read() */
#define BPF_SYSCALL_CAN_REPLACE (1U << 1) /* bpf_syscall_data_replace() */
#define BPF_SYSCALL_CAN_REPLY (1U << 2) /* bpf_syscall_reply() */
#define BPF_SYSCALL_CAN_BIND (1U << 3) /* bpf_syscall_bind_first() */
#define BPF_SYSCALL_CAN_OBJECT (1U << 4) /* bpf_syscall_object_path() */
#define BPF_SYSCALL_CAN_ADD (1U << 5) /* bpf_syscall_add_dirent() */

/* Limits. */
#define BPF_SYSCALL_MAX_PROGS 256 /* on one hook of one cgroup */
#define BPF_SYSCALL_MAX_DATA 4096 /* bytes of rewritten data */
#define BPF_SYSCALL_MAX_RECORD 16384 /* bytes in one bpf_syscall_reply() */
#define BPF_SYSCALL_MAX_REPLY (4 << 20) /* bytes that one call's replies occupy */

/* bpf_syscall_object_path(): start at the root of the object's file system. */
#define BPF_SYSCALL_PATH_IN_FS (1U << 0)

/*
 * A raw link may select syscalls with link_create.cgroup_syscall.{set,set_size},
 * which lie where iter_info and iter_info_len do. The set is an array of __u64:
 * BPF_SYSCALL_RAW_NRS bits for the native numbers, then as many for the 32-bit
 * ones. The last bit of each half stands for all higher numbers too. Without a
 * set, the link runs for every syscall.
 */
#define BPF_SYSCALL_RAW_NRS 1024
#define BPF_SYSCALL_RAW_SET_SIZE (2 * BPF_SYSCALL_RAW_NRS / 8)

/*
 * On the sendmsg and recvmsg hooks the set is one __u64 of these bits, and the
 * link runs only for messages that have one of the parts. A send has what the
 * earlier programs left it. A receive has what the caller gave room for.
 */
#define BPF_SYSCALL_MSG_ADDRESS (1U << 0)
#define BPF_SYSCALL_MSG_CONTROL (1U << 1)
/*
 * Sends only: an inet address that a device has a part in. It is multicast,
 * IPv6 link-local or not plainly formed, or the socket is bound to a device.
 */
#define BPF_SYSCALL_MSG_DEVICE (1U << 2)

/* Likewise on the lookup hook, for the file system that the directory is in. */
#define BPF_SYSCALL_DIR_PROC (1U << 0)
#define BPF_SYSCALL_DIR_SYSFS (1U << 1)

/* clang-format off */

/* Brackets a list, which real parentheses would break. */
#define BPF_SYSCALL_LIST(...) __VA_ARGS__

/*
 * HOOK(name, NAME, id, kfuncs on entry, kfuncs on exit) is an operation, with an
 * entry and an exit hook. STEP(name, NAME, id, kfuncs, OPERATION) is a single
 * hook in the middle of one, or of many if it names itself. Ids are ABI: rows
 * are only ever appended.
 */
#define BPF_CGROUP_SYSCALL_HOOKS(HOOK, STEP) BPF_SYSCALL_LIST(					\
	HOOK(raw,		RAW,		0,  0, 0)					\
	HOOK(socket,		SOCKET,		1,  0, 0)					\
	HOOK(socketpair,	SOCKETPAIR,	2,  0, 0)					\
	HOOK(bind,		BIND,		3,  0, 0)					\
	HOOK(connect,		CONNECT,	4,  BPF_SYSCALL_CAN_BIND, 0)			\
	HOOK(listen,		LISTEN,		5,  BPF_SYSCALL_CAN_BIND, 0)			\
	HOOK(shutdown,		SHUTDOWN,	6,  0, 0)					\
	HOOK(accept,		ACCEPT,		7,  0, 0)					\
	HOOK(getsockname,	GETSOCKNAME,	8,  0, 0)					\
	HOOK(getpeername,	GETPEERNAME,	9,  0, 0)					\
	HOOK(sendmsg,		SENDMSG,	10,						\
	     BPF_SYSCALL_CAN_READ | BPF_SYSCALL_CAN_REPLACE | BPF_SYSCALL_CAN_BIND,		\
	     BPF_SYSCALL_CAN_READ)								\
	HOOK(recvmsg,		RECVMSG,	11, 0,						\
	     BPF_SYSCALL_CAN_READ | BPF_SYSCALL_CAN_REPLACE)					\
	HOOK(netlink,		NETLINK,	12,						\
	     BPF_SYSCALL_CAN_READ | BPF_SYSCALL_CAN_REPLY, 0)					\
	HOOK(setsockopt,	SETSOCKOPT,	13,						\
	     BPF_SYSCALL_CAN_READ | BPF_SYSCALL_CAN_REPLACE, 0)					\
	HOOK(getsockopt,	GETSOCKOPT,	14, BPF_SYSCALL_CAN_REPLY, 0)			\
	HOOK(ioctl,		IOCTL,		15,						\
	     BPF_SYSCALL_CAN_READ | BPF_SYSCALL_CAN_REPLY | BPF_SYSCALL_CAN_OBJECT,		\
	     BPF_SYSCALL_CAN_OBJECT)								\
	HOOK(uname,		UNAME,		16, 0, 0)					\
	HOOK(sethostname,	SETHOSTNAME,	17, 0, 0)					\
	HOOK(path,		PATH,		18,						\
	     BPF_SYSCALL_CAN_READ | BPF_SYSCALL_CAN_REPLACE, BPF_SYSCALL_CAN_READ)		\
	HOOK(open,		OPEN,		19, BPF_SYSCALL_CAN_READ,			\
	     BPF_SYSCALL_CAN_READ | BPF_SYSCALL_CAN_OBJECT)					\
	STEP(open_resolved,	OPEN_RESOLVED,	20,						\
	     BPF_SYSCALL_CAN_REPLY | BPF_SYSCALL_CAN_OBJECT, OPEN)				\
	HOOK(stat,		STAT,		21, BPF_SYSCALL_CAN_OBJECT,			\
	     BPF_SYSCALL_CAN_OBJECT)								\
	HOOK(getdents,		GETDENTS,	22,						\
	     BPF_SYSCALL_CAN_OBJECT | BPF_SYSCALL_CAN_ADD, BPF_SYSCALL_CAN_OBJECT)		\
	STEP(getdents_dirent,	GETDENTS_DIRENT, 23,						\
	     BPF_SYSCALL_CAN_READ | BPF_SYSCALL_CAN_REPLACE | BPF_SYSCALL_CAN_OBJECT,		\
	     GETDENTS)										\
	STEP(lookup,		LOOKUP,		24,						\
	     BPF_SYSCALL_CAN_READ | BPF_SYSCALL_CAN_REPLY | BPF_SYSCALL_CAN_OBJECT, LOOKUP))

/*
 * The fields of each context, as F(kind, type, name, n, entry, exit, text).
 * Entry and exit share one layout. Fields are only ever appended.
 *
 *   kind   VAL    a scalar
 *          LEN    a length, which the kernel holds to n after each program
 *          ARRAY  n elements, starting at a multiple of 8 bytes
 *          SOCK   a struct bpf_sock *
 *   entry  RO, RW read-only or writable
 *   exit   SET    a socket that is never NULL
 *          OPT    a socket that may be NULL
 */
#define BPF_SYSCALL_HEAD(F, ret_type) BPF_SYSCALL_LIST(						\
	F(VAL,	__u32,	answered,	0,	RO, RO,	"1 once a program has answered")	\
	F(VAL,	ret_type, ret,		0,	RW, RW,	"the answer, or the result"))

#define BPF_SYSCALL_SK(F)									\
	F(SOCK,	void,	sk,		0,	SET, SET, "the socket")

#define BPF_SYSCALL_FD(F)									\
	F(VAL,	__s32,	fd,		0,	RO, RO,	"the descriptor, or -1")

#define BPF_SYSCALL_ADDR(F, entry, exit, text) BPF_SYSCALL_LIST(				\
	F(LEN,	__u32,	addrlen,	128,	entry, exit, "bytes used in ss_data")		\
	F(ARRAY, __u8,	ss_data,	128,	entry, exit, text))

#define BPF_SYSCALL_DATA(F, text)								\
	F(VAL,	__u32,	data_len,	0,	RO, RO,	text)

#define BPF_SYSCALL_OBJECT(F) BPF_SYSCALL_LIST(							\
	F(VAL,	__u64,	obj_ino,	0,	RO, RO,	"the object's inode number")		\
	F(VAL,	__u32,	obj_dev,	0,	RO, RO,	"its file system's device")		\
	F(VAL,	__u32,	obj_magic,	0,	RO, RO,	"its file system's magic number")	\
	F(VAL,	__u32,	obj_mode,	0,	RO, RO,	"its type and permissions"))

#define BPF_SYSCALL_FIELDS_raw(F) BPF_SYSCALL_LIST(						\
	BPF_SYSCALL_HEAD(F, __s64)								\
	F(VAL,	__s32,	nr,		0,	RO, RO,	"the syscall number")			\
	F(VAL,	__u32,	arch,		0,	RO, RO,	"its AUDIT_ARCH_* value")		\
	F(ARRAY, __u64,	args,		6,	RW, RO,	"the argument registers"))

#define BPF_SYSCALL_FIELDS_socket(F) BPF_SYSCALL_LIST(						\
	BPF_SYSCALL_HEAD(F, __s32)								\
	F(VAL,	__u32,	family,		0,	RW, RO,	"AF_*")					\
	F(VAL,	__u32,	type,		0,	RW, RO,	"SOCK_*, with its flags")		\
	F(VAL,	__u32,	protocol,	0,	RW, RO,	"the protocol")				\
	F(SOCK,	void,	sk,		0,	OPT, OPT, "the new socket, on exit"))

#define BPF_SYSCALL_FIELDS_socketpair(F) BPF_SYSCALL_LIST(					\
	BPF_SYSCALL_FIELDS_socket(F)								\
	F(SOCK,	void,	peer_sk,	0,	OPT, OPT, "the other end, on exit"))

#define BPF_SYSCALL_FIELDS_bind(F) BPF_SYSCALL_LIST(						\
	BPF_SYSCALL_HEAD(F, __s32) BPF_SYSCALL_SK(F) BPF_SYSCALL_FD(F)				\
	BPF_SYSCALL_ADDR(F, RW, RO, "the address"))

#define BPF_SYSCALL_FIELDS_connect(F) BPF_SYSCALL_FIELDS_bind(F)

#define BPF_SYSCALL_FIELDS_listen(F) BPF_SYSCALL_LIST(						\
	BPF_SYSCALL_HEAD(F, __s32) BPF_SYSCALL_SK(F) BPF_SYSCALL_FD(F)				\
	F(VAL,	__s32,	backlog,	0,	RW, RO,	"the backlog"))

#define BPF_SYSCALL_FIELDS_shutdown(F) BPF_SYSCALL_LIST(					\
	BPF_SYSCALL_HEAD(F, __s32) BPF_SYSCALL_SK(F) BPF_SYSCALL_FD(F)				\
	F(VAL,	__s32,	how,		0,	RW, RO,	"SHUT_*"))

#define BPF_SYSCALL_FIELDS_accept(F) BPF_SYSCALL_LIST(						\
	BPF_SYSCALL_HEAD(F, __s32) BPF_SYSCALL_SK(F)						\
	F(SOCK,	void,	new_sk,		0,	OPT, OPT, "the connection, on exit")		\
	F(VAL,	__u32,	flags,		0,	RO, RO,	"SOCK_CLOEXEC and SOCK_NONBLOCK")	\
	BPF_SYSCALL_ADDR(F, RO, RW, "the peer's address, on exit"))

#define BPF_SYSCALL_FIELDS_getsockname(F) BPF_SYSCALL_LIST(					\
	BPF_SYSCALL_HEAD(F, __s32) BPF_SYSCALL_SK(F) BPF_SYSCALL_FD(F)				\
	BPF_SYSCALL_ADDR(F, RW, RW, "the address that the caller gets"))

#define BPF_SYSCALL_FIELDS_getpeername(F) BPF_SYSCALL_FIELDS_getsockname(F)

#define BPF_SYSCALL_FIELDS_sendmsg(F) BPF_SYSCALL_LIST(						\
	BPF_SYSCALL_HEAD(F, __s32) BPF_SYSCALL_SK(F)						\
	F(VAL,	__u32,	flags,		0,	RW, RO,	"MSG_*")				\
	F(VAL,	__u32,	len,		0,	RO, RO,	"bytes of payload")			\
	BPF_SYSCALL_DATA(F, "bytes of control messages")					\
	BPF_SYSCALL_ADDR(F, RW, RO, "the destination, if any"))

#define BPF_SYSCALL_FIELDS_recvmsg(F) BPF_SYSCALL_LIST(						\
	BPF_SYSCALL_HEAD(F, __s32) BPF_SYSCALL_SK(F)						\
	F(VAL,	__u32,	flags,		0,	RW, RO,	"the MSG_* asked for")			\
	F(VAL,	__u32,	len,		0,	RO, RO,	"room for payload")			\
	F(VAL,	__u32,	msg_flags,	0,	RO, RW,	"the MSG_* returned, on exit")		\
	BPF_SYSCALL_DATA(F, "bytes of control messages, on exit")				\
	BPF_SYSCALL_ADDR(F, RO, RW, "the source, on exit"))

#define BPF_SYSCALL_FIELDS_netlink(F) BPF_SYSCALL_LIST(						\
	BPF_SYSCALL_HEAD(F, __s32) BPF_SYSCALL_SK(F)						\
	F(VAL,	__u32,	protocol,	0,	RO, RO,	"NETLINK_*")				\
	F(VAL,	__u32,	portid,		0,	RO, RO,	"the sender's port id")			\
	F(VAL,	__u32,	dst_portid,	0,	RO, RO,	"the receiver's; 0 is the kernel")	\
	F(VAL,	__u32,	dst_group,	0,	RO, RO,	"the multicast group, or 0")		\
	BPF_SYSCALL_DATA(F, "bytes of the request"))

#define BPF_SYSCALL_FIELDS_setsockopt(F) BPF_SYSCALL_LIST(					\
	BPF_SYSCALL_HEAD(F, __s32) BPF_SYSCALL_SK(F) BPF_SYSCALL_FD(F)				\
	F(VAL,	__s32,	level,		0,	RW, RO,	"SOL_*")				\
	F(VAL,	__s32,	optname,	0,	RW, RO,	"the option")				\
	BPF_SYSCALL_DATA(F, "bytes of the value, up to 64 KiB"))

#define BPF_SYSCALL_FIELDS_getsockopt(F) BPF_SYSCALL_LIST(					\
	BPF_SYSCALL_HEAD(F, __s32) BPF_SYSCALL_SK(F) BPF_SYSCALL_FD(F)				\
	F(VAL,	__s32,	level,		0,	RO, RO,	"SOL_*")				\
	F(VAL,	__s32,	optname,	0,	RO, RO,	"the option")				\
	F(VAL,	__s32,	optlen,		0,	RO, RO,	"room for the value"))

#define BPF_SYSCALL_FIELDS_ioctl(F) BPF_SYSCALL_LIST(						\
	BPF_SYSCALL_HEAD(F, __s32)								\
	F(SOCK,	void,	sk,		0,	OPT, OPT, "the socket, if the file is one")	\
	BPF_SYSCALL_FD(F)									\
	F(VAL,	__u32,	cmd,		0,	RO, RO,	"the command")				\
	F(VAL,	__u64,	arg,		0,	RO, RO,	"the argument, as a number")		\
	BPF_SYSCALL_OBJECT(F)									\
	F(VAL,	__u32,	compat,		0,	RO, RO,	"1 for a 32-bit caller")		\
	BPF_SYSCALL_DATA(F, "bytes copied from the argument"))

#define BPF_SYSCALL_FIELDS_uname(F) BPF_SYSCALL_LIST(						\
	BPF_SYSCALL_HEAD(F, __s32)								\
	F(ARRAY, char,	sysname,	65,	RW, RW,	"the system's name")			\
	F(ARRAY, char,	nodename,	65,	RW, RW,	"the host name")			\
	F(ARRAY, char,	release,	65,	RW, RW,	"the release")				\
	F(ARRAY, char,	version,	65,	RW, RW,	"the version")				\
	F(ARRAY, char,	machine,	65,	RW, RW,	"the machine")				\
	F(ARRAY, char,	domainname,	65,	RW, RW,	"the domain name"))

#define BPF_SYSCALL_FIELDS_sethostname(F) BPF_SYSCALL_LIST(					\
	BPF_SYSCALL_HEAD(F, __s32)								\
	F(VAL,	__u32,	domain,		0,	RO, RO,	"1 for setdomainname")			\
	F(LEN,	__u32,	len,		64,	RW, RO,	"bytes used in name")			\
	F(ARRAY, char,	name,		65,	RW, RO,	"the new name"))

#define BPF_SYSCALL_FIELDS_path(F) BPF_SYSCALL_LIST(						\
	BPF_SYSCALL_HEAD(F, __s32)								\
	BPF_SYSCALL_DATA(F, "bytes of the path, with no NUL"))

#define BPF_SYSCALL_FIELDS_open(F) BPF_SYSCALL_LIST(						\
	BPF_SYSCALL_HEAD(F, __s32)								\
	F(VAL,	__u64,	flags,		0,	RW, RO,	"O_*")					\
	F(VAL,	__u64,	mode,		0,	RW, RO,	"the mode of a new file")		\
	F(VAL,	__u64,	resolve,	0,	RW, RO,	"RESOLVE_*")				\
	F(VAL,	__s32,	dirfd,		0,	RO, RO,	"where a relative path starts")		\
	BPF_SYSCALL_DATA(F, "bytes of the path; 0 by handle")					\
	BPF_SYSCALL_OBJECT(F))

#define BPF_SYSCALL_FIELDS_open_resolved(F) BPF_SYSCALL_LIST(					\
	BPF_SYSCALL_HEAD(F, __s32)								\
	F(VAL,	__u64,	flags,		0,	RW, RW,	"O_*")					\
	BPF_SYSCALL_OBJECT(F))

#define BPF_SYSCALL_FIELDS_stat(F) BPF_SYSCALL_LIST(						\
	BPF_SYSCALL_HEAD(F, __s32) BPF_SYSCALL_OBJECT(F)					\
	F(VAL,	__u32,	mask,		0,	RW, RW,	"the STATX_* fields that are valid")	\
	F(VAL,	__u64,	ino,		0,	RW, RW,	"st_ino")				\
	F(VAL,	__u64,	size,		0,	RW, RW,	"st_size")				\
	F(VAL,	__u64,	blocks,		0,	RW, RW,	"st_blocks")				\
	F(VAL,	__u32,	blksize,	0,	RW, RW,	"st_blksize")				\
	F(VAL,	__u32,	mode,		0,	RW, RW,	"st_mode")				\
	F(VAL,	__u32,	nlink,		0,	RW, RW,	"st_nlink")				\
	F(VAL,	__u32,	uid,		0,	RW, RW,	"st_uid, as the caller sees it")	\
	F(VAL,	__u32,	gid,		0,	RW, RW,	"st_gid, as the caller sees it")	\
	F(VAL,	__u32,	dev,		0,	RW, RW,	"st_dev")				\
	F(VAL,	__u32,	rdev,		0,	RW, RW,	"st_rdev")				\
	F(VAL,	__s64,	atime,		0,	RW, RW,	"last access, in seconds")		\
	F(VAL,	__s64,	mtime,		0,	RW, RW,	"last modification")			\
	F(VAL,	__s64,	ctime,		0,	RW, RW,	"last status change")			\
	F(VAL,	__s64,	btime,		0,	RW, RW,	"creation")				\
	F(VAL,	__u32,	atime_nsec,	0,	RW, RW,	"nanoseconds of atime")			\
	F(VAL,	__u32,	mtime_nsec,	0,	RW, RW,	"nanoseconds of mtime")			\
	F(VAL,	__u32,	ctime_nsec,	0,	RW, RW,	"nanoseconds of ctime")			\
	F(VAL,	__u32,	btime_nsec,	0,	RW, RW,	"nanoseconds of btime"))

#define BPF_SYSCALL_FIELDS_getdents(F) BPF_SYSCALL_LIST(					\
	BPF_SYSCALL_HEAD(F, __s32) BPF_SYSCALL_OBJECT(F)					\
	F(VAL,	__u32,	entries,	0,	RO, RO,	"entries returned, on exit"))

#define BPF_SYSCALL_FIELDS_getdents_dirent(F) BPF_SYSCALL_LIST(					\
	BPF_SYSCALL_HEAD(F, __s32) BPF_SYSCALL_OBJECT(F)					\
	F(VAL,	__u32,	type,		0,	RW, RW,	"the entry's DT_*")			\
	F(VAL,	__u64,	ino,		0,	RW, RW,	"the entry's inode number")		\
	BPF_SYSCALL_DATA(F, "bytes of the entry's name, with no NUL")				\
	F(VAL,	__u32,	added,		0,	RO, RO,	"1 if a program added the entry"))

#define BPF_SYSCALL_FIELDS_lookup(F) BPF_SYSCALL_LIST(						\
	BPF_SYSCALL_HEAD(F, __s32) BPF_SYSCALL_OBJECT(F)					\
	BPF_SYSCALL_DATA(F, "bytes of the name, with no NUL"))

/* Declares one field. 64-bit fields are aligned alike for 32-bit user space. */
#define BPF_SYSCALL_DECLARE(kind, type, name, n, ...)						\
	BPF_SYSCALL_DECLARE_##kind(type, name, n)
#define BPF_SYSCALL_DECLARE_VAL(type, name, ...) BPF_SYSCALL_LIST(				\
	type name __attribute__((aligned(sizeof(type))));)
#define BPF_SYSCALL_DECLARE_LEN(type, name, n)	BPF_SYSCALL_DECLARE_VAL(type, name, n)
#define BPF_SYSCALL_DECLARE_ARRAY(type, name, n) BPF_SYSCALL_LIST(				\
	type name[n] __attribute__((aligned(8)));)
#define BPF_SYSCALL_DECLARE_SOCK(type, name, ...) BPF_SYSCALL_LIST(				\
	union { struct bpf_sock *name; __u64 name##_bits; } __attribute__((aligned(8)));)

/*
 * The attach types lie apart from enum bpf_attach_type, which has to fit a
 * 64-bit mask in BPF tokens.
 */
#define BPF_CGROUP_SYSCALL_BASE 0x1000

#define BPF_SYSCALL_ENUM_STEP(name, NAME, id, ...) BPF_SYSCALL_LIST(				\
	BPF_CGROUP_SYSCALL_##NAME = BPF_CGROUP_SYSCALL_BASE + 2 * (id),				\
)
#define BPF_SYSCALL_ENUM_HOOK(name, NAME, id, ...) BPF_SYSCALL_LIST(				\
	BPF_CGROUP_SYSCALL_##NAME = BPF_CGROUP_SYSCALL_BASE + 2 * (id),				\
	BPF_CGROUP_SYSCALL_##NAME##_EXIT,							\
)

enum bpf_cgroup_syscall_attach_type {
	BPF_CGROUP_SYSCALL_HOOKS(BPF_SYSCALL_ENUM_HOOK, BPF_SYSCALL_ENUM_STEP)
	__MAX_BPF_CGROUP_SYSCALL
};

struct bpf_sock;

#define BPF_SYSCALL_STRUCT_STEP(name, ...) BPF_SYSCALL_LIST(					\
	struct bpf_cgroup_syscall_##name { BPF_SYSCALL_FIELDS_##name(BPF_SYSCALL_DECLARE) };)
#define BPF_SYSCALL_STRUCT_HOOK(name, ...) BPF_SYSCALL_LIST(					\
	struct bpf_cgroup_syscall_##name { BPF_SYSCALL_FIELDS_##name(BPF_SYSCALL_DECLARE) };	\
	struct bpf_cgroup_syscall_##name##_exit {						\
		BPF_SYSCALL_FIELDS_##name(BPF_SYSCALL_DECLARE)					\
	};)

BPF_CGROUP_SYSCALL_HOOKS(BPF_SYSCALL_STRUCT_HOOK, BPF_SYSCALL_STRUCT_STEP)

/* clang-format on */

#endif /* _UAPI_LINUX_BPF_CGROUP_SYSCALL_H */
