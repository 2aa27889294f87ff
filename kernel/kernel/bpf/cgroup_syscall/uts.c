// SPDX-License-Identifier: GPL-2.0
/* The uname and sethostname hooks. */
#include <linux/compat.h>
#include <linux/personality.h>
#include <linux/random.h>
#include <linux/utsname.h>

#include "run.h"

#define UTS_SIZE (__NEW_UTS_LEN + 1)
#define UTS_FIELDS (sizeof(struct new_utsname) / UTS_SIZE)

/* The personality's disguises come first, so that they cannot undo a program's. */
static void read_names(struct cgroup_syscall_uname *ctx)
{
	scoped_guard(rwsem_read, &uts_sem) {
		const struct new_utsname *uts = utsname();

		memcpy(ctx->sysname, uts->sysname, UTS_SIZE);
		memcpy(ctx->nodename, uts->nodename, UTS_SIZE);
		memcpy(ctx->release, uts->release, UTS_SIZE);
		memcpy(ctx->version, uts->version, UTS_SIZE);
		memcpy(ctx->machine, uts->machine, UTS_SIZE);
		memcpy(ctx->domainname, uts->domainname, UTS_SIZE);
	}
	uname26_release(KERNEL_SOCKPTR(ctx->release), UTS_SIZE);
#ifdef COMPAT_UTS_MACHINE
	if (personality(current->personality) == PER_LINUX32)
		memcpy(ctx->machine, COMPAT_UTS_MACHINE, sizeof(COMPAT_UTS_MACHINE));
#endif
}

/* Each generation of struct utsname is @size bytes of strings, each @field_size long. */
int cgroup_syscall_uname(void __user *buf, size_t size, size_t field_size)
{
	struct cgroup_syscall_uname ctx = {};
	char *names[UTS_FIELDS] = { ctx.sysname, ctx.nodename, ctx.release,
				    ctx.version, ctx.machine,  ctx.domainname };
	unsigned int i;
	int err = 0;

	if (cgroup_syscall_enter(&ctx.kern, CGROUP_SYSCALL_UNAME))
		err = ctx.ret;
	else
		read_names(&ctx);
	err = cgroup_syscall_exit(&ctx.kern, CGROUP_SYSCALL_UNAME, err);
	if (err)
		return err;

	for (i = 0; i * field_size < size; i++) {
		names[i][field_size - 1] = '\0';
		if (copy_to_user(buf + i * field_size, names[i], field_size))
			return -EFAULT;
	}
	return 0;
}

static bool may_set_names(void)
{
	return ns_capable(current->nsproxy->uts_ns->user_ns, CAP_SYS_ADMIN);
}

static int set_name(const struct cgroup_syscall_sethostname *ctx)
{
	if (!may_set_names())
		return -EPERM;

	add_device_randomness(ctx->name, ctx->len);
	guard(rwsem_write)(&uts_sem);
	memcpy_and_pad(ctx->domain ? utsname()->domainname : utsname()->nodename, UTS_SIZE,
		       ctx->name, ctx->len, 0);
	uts_proc_notify(ctx->domain ? UTS_PROC_DOMAINNAME : UTS_PROC_HOSTNAME);
	return 0;
}

/* The programs run before the capability check, so they can answer a caller that lacks it. */
int cgroup_syscall_sethostname(const char __user *name, int len, bool domain)
{
	struct cgroup_syscall_sethostname ctx = {};
	int err;

	if (len < 0 || len > __NEW_UTS_LEN)
		return may_set_names() ? -EINVAL : -EPERM;
	if (copy_from_user(ctx.name, name, len))
		return may_set_names() ? -EFAULT : -EPERM;
	ctx.domain = domain;
	ctx.len = len;

	if (cgroup_syscall_enter(&ctx.kern, CGROUP_SYSCALL_SETHOSTNAME))
		err = ctx.ret;
	else
		err = set_name(&ctx);
	return cgroup_syscall_exit(&ctx.kern, CGROUP_SYSCALL_SETHOSTNAME, err);
}
