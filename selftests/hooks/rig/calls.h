/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* The calls that the tests make, and how each x86 ABI numbers them. */
#ifndef SELFTESTS_CALLS_H
#define SELFTESTS_CALLS_H

#define NONE (-1)

/*
 * CALL(name, arguments, native, i386, x32, socketcall, io_uring has it). An argument is "i" if the
 * kernel declares it 32 bits wide, or else "p". A call with no number is a form that only
 * io_uring has, and takes the arguments of the syscall that it is named after.
 */
/* clang-format off */
#define CALLS(CALL) \
	CALL(socket,			"iii",		41,	359,	41,	1,	true)	\
	CALL(socketpair,		"iiip",		53,	360,	53,	8,	false)	\
	CALL(bind,			"ipi",		49,	361,	49,	2,	true)	\
	CALL(connect,			"ipi",		42,	362,	42,	3,	true)	\
	CALL(listen,			"ii",		50,	363,	50,	4,	true)	\
	CALL(shutdown,			"ii",		48,	373,	48,	13,	true)	\
	CALL(accept,			"ipp",		43,	NONE,	43,	5,	false)	\
	CALL(accept4,			"ippi",		288,	364,	288,	18,	true)	\
	CALL(accept_multishot,		"",		NONE,	NONE,	NONE,	NONE,	true)	\
	CALL(getsockname,		"ipp",		51,	367,	51,	6,	false)	\
	CALL(getpeername,		"ipp",		52,	368,	52,	7,	false)	\
	CALL(send,			"ippi",		NONE,	NONE,	NONE,	9,	false)	\
	CALL(sendto,			"ippipi",	44,	369,	44,	11,	true)	\
	CALL(sendmsg,			"ipi",		46,	370,	518,	16,	true)	\
	CALL(sendmmsg,			"ipii",		307,	345,	538,	20,	false)	\
	CALL(send_zc,			"",		NONE,	NONE,	NONE,	NONE,	true)	\
	CALL(sendmsg_zc,		"",		NONE,	NONE,	NONE,	NONE,	true)	\
	CALL(send_bundle,		"",		NONE,	NONE,	NONE,	NONE,	true)	\
	CALL(write,			"ipp",		1,	4,	1,	NONE,	true)	\
	CALL(write_fixed,		"",		NONE,	NONE,	NONE,	NONE,	true)	\
	CALL(writev,			"ppp",		20,	146,	516,	NONE,	true)	\
	CALL(pwritev2,			"ppppp",	328,	379,	547,	NONE,	false)	\
	CALL(splice,			"ipippi",	275,	313,	275,	NONE,	true)	\
	CALL(sendfile,			"iipp",		40,	187,	40,	NONE,	false)	\
	CALL(sendfile64,		"iipp",		NONE,	239,	NONE,	NONE,	false)	\
	CALL(io_submit,			"ppp",		209,	248,	544,	NONE,	false)	\
	CALL(recv,			"ippi",		NONE,	NONE,	NONE,	10,	true)	\
	CALL(recvfrom,			"ippipp",	45,	371,	517,	12,	false)	\
	CALL(recvmsg,			"ipi",		47,	372,	519,	17,	true)	\
	CALL(recvmmsg,			"ipiip",	299,	337,	537,	19,	false)	\
	CALL(recvmmsg_time64,		"ipiip",	NONE,	417,	NONE,	NONE,	false)	\
	CALL(recv_multishot,		"",		NONE,	NONE,	NONE,	NONE,	true)	\
	CALL(recvmsg_multishot,		"",		NONE,	NONE,	NONE,	NONE,	true)	\
	CALL(recv_bundle,		"",		NONE,	NONE,	NONE,	NONE,	true)	\
	CALL(read,			"ipp",		0,	3,	0,	NONE,	true)	\
	CALL(read_fixed,		"",		NONE,	NONE,	NONE,	NONE,	true)	\
	CALL(read_multishot,		"",		NONE,	NONE,	NONE,	NONE,	true)	\
	CALL(readv,			"ppp",		19,	145,	515,	NONE,	true)	\
	CALL(preadv2,			"ppppp",	327,	378,	546,	NONE,	false)	\
	CALL(setsockopt,		"iiipi",	54,	366,	541,	14,	true)	\
	CALL(getsockopt,		"iiipp",	55,	365,	542,	15,	true)	\
	CALL(ioctl,			"iip",		16,	54,	514,	NONE,	true)	\
	CALL(uname,			"p",		63,	122,	63,	NONE,	false)	\
	CALL(olduname,			"p",		NONE,	109,	NONE,	NONE,	false)	\
	CALL(oldolduname,		"p",		NONE,	59,	NONE,	NONE,	false)	\
	CALL(sethostname,		"pi",		170,	74,	170,	NONE,	false)	\
	CALL(setdomainname,		"pi",		171,	121,	171,	NONE,	false)	\
	CALL(open,			"pii",		2,	5,	2,	NONE,	false)	\
	CALL(creat,			"pi",		85,	8,	85,	NONE,	false)	\
	CALL(openat,			"ipii",		257,	295,	257,	NONE,	true)	\
	CALL(openat2,			"ippp",		437,	437,	437,	NONE,	true)	\
	CALL(open_by_handle_at,		"ipi",		304,	342,	304,	NONE,	false)	\
	CALL(stat,			"pp",		4,	106,	4,	NONE,	false)	\
	CALL(lstat,			"pp",		6,	107,	6,	NONE,	false)	\
	CALL(fstat,			"ip",		5,	108,	5,	NONE,	false)	\
	CALL(newfstatat,		"ippi",		262,	NONE,	262,	NONE,	false)	\
	CALL(statx,			"ipiip",	332,	383,	332,	NONE,	true)	\
	CALL(oldstat,			"pp",		NONE,	18,	NONE,	NONE,	false)	\
	CALL(oldlstat,			"pp",		NONE,	84,	NONE,	NONE,	false)	\
	CALL(oldfstat,			"ip",		NONE,	28,	NONE,	NONE,	false)	\
	CALL(stat64,			"pp",		NONE,	195,	NONE,	NONE,	false)	\
	CALL(lstat64,			"pp",		NONE,	196,	NONE,	NONE,	false)	\
	CALL(fstat64,			"pp",		NONE,	197,	NONE,	NONE,	false)	\
	CALL(fstatat64,			"ippi",		NONE,	300,	NONE,	NONE,	false)	\
	CALL(getdents,			"ipi",		78,	141,	78,	NONE,	false)	\
	CALL(getdents64,		"ipi",		217,	220,	217,	NONE,	false)	\
	CALL(readdir,			"ipi",		NONE,	89,	NONE,	NONE,	false)	\
	CALL(access,			"pi",		21,	33,	21,	NONE,	false)	\
	CALL(faccessat,			"ipi",		269,	307,	269,	NONE,	false)	\
	CALL(faccessat2,		"ipii",		439,	439,	439,	NONE,	false)	\
	CALL(readlink,			"ppi",		89,	85,	89,	NONE,	false)	\
	CALL(readlinkat,		"ippi",		267,	305,	267,	NONE,	false)	\
	CALL(chdir,			"p",		80,	12,	80,	NONE,	false)	\
	CALL(chroot,			"p",		161,	61,	161,	NONE,	false)	\
	CALL(mkdir,			"pi",		83,	39,	83,	NONE,	false)	\
	CALL(mkdirat,			"ipi",		258,	296,	258,	NONE,	true)	\
	CALL(mknodat,			"ipii",		259,	297,	259,	NONE,	false)	\
	CALL(rmdir,			"p",		84,	40,	84,	NONE,	false)	\
	CALL(unlink,			"p",		87,	10,	87,	NONE,	false)	\
	CALL(unlinkat,			"ipi",		263,	301,	263,	NONE,	true)	\
	CALL(rename,			"pp",		82,	38,	82,	NONE,	false)	\
	CALL(renameat,			"ipip",		264,	302,	264,	NONE,	false)	\
	CALL(renameat2,			"ipipi",	316,	353,	316,	NONE,	true)	\
	CALL(link,			"pp",		86,	9,	86,	NONE,	false)	\
	CALL(linkat,			"ipipi",	265,	303,	265,	NONE,	true)	\
	CALL(symlink,			"pp",		88,	83,	88,	NONE,	false)	\
	CALL(symlinkat,			"pip",		266,	304,	266,	NONE,	true)	\
	CALL(chmod,			"pi",		90,	15,	90,	NONE,	false)	\
	CALL(fchmodat,			"ipi",		268,	306,	268,	NONE,	false)	\
	CALL(chown,			"pii",		92,	182,	92,	NONE,	false)	\
	CALL(lchown,			"pii",		94,	16,	94,	NONE,	false)	\
	CALL(fchownat,			"ipiii",	260,	298,	260,	NONE,	false)	\
	CALL(truncate,			"pp",		76,	92,	76,	NONE,	false)	\
	CALL(utimensat,			"ippi",		280,	320,	280,	NONE,	false)	\
	CALL(statfs,			"pp",		137,	99,	137,	NONE,	false)	\
	CALL(setxattr,			"ppppi",	188,	226,	188,	NONE,	true)	\
	CALL(getxattr,			"pppp",		191,	229,	191,	NONE,	true)	\
	CALL(listxattr,			"ppp",		194,	232,	194,	NONE,	false)	\
	CALL(inotify_add_watch,		"ipi",		254,	292,	254,	NONE,	false)	\
	CALL(name_to_handle_at,		"ipppi",	303,	341,	303,	NONE,	false)	\
	CALL(open_tree,			"ipi",		428,	428,	428,	NONE,	false)	\
	CALL(mount,			"ppppp",	165,	21,	165,	NONE,	false)	\
	CALL(umount2,			"pi",		166,	52,	166,	NONE,	false)	\
	CALL(execve,			"ppp",		59,	11,	520,	NONE,	false)	\
	CALL(execveat,			"ipppi",	322,	358,	545,	NONE,	false)	\
	CALL(getppid,			"",		110,	64,	110,	NONE,	false)	\
	CALL(getpgid,			"i",		121,	132,	121,	NONE,	false)	\
	CALL(umask,			"i",		95,	60,	95,	NONE,	false)	\
	CALL(io_uring_setup,		"ip",		425,	425,	425,	NONE,	false)	\
	CALL(io_uring_enter,		"iiiipp",	426,	426,	426,	NONE,	false)
/* clang-format on */

#define CALL_ENUM(name, ...) CALL_##name,
enum call {
	CALLS(CALL_ENUM) CALL_COUNT
};

#endif /* SELFTESTS_CALLS_H */
