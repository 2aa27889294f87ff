// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "node/host.h"

#include <bpf/btf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "command/fail.h"
#include "node/network.h"
#include "pod/state.h"

#define LSM_LIST "/sys/kernel/security/lsm"

static int check_root(void)
{
	return geteuid() ? fail("this needs root") : 0;
}

static int check_kernel(void)
{
	struct btf *btf = btf__load_vmlinux_btf();
	int err = 0;

	if (!btf)
		return fail("the kernel has no BTF; boot one with the syscallbpf patches");
	if (btf__find_by_name_kind(btf, "bpf_syscall_reply", BTF_KIND_FUNC) < 0)
		err = fail(
			"the kernel has no syscall hooks; boot one with the syscallbpf patches and CONFIG_CGROUP_BPF_SYSCALL");
	else if (btf__find_by_name_kind(btf, "bpf_sk_set_port_space", BTF_KIND_FUNC) < 0)
		err = fail(
			"the kernel has no port spaces; boot one with the syscallbpf patches and CONFIG_NET_PORT_SPACE");
	btf__free(btf);
	return err;
}

/* LSM programs attach without complaint to a kernel that will never run them. */
static int check_lsm(void)
{
	FILE *file = fopen(LSM_LIST, "re");
	char list[256] = "", *rest = list;
	bool found = false;

	if (!file)
		return fail("%s: %m; try \"mount -t securityfs securityfs /sys/kernel/security\"",
			    LSM_LIST);
	if (fgets(list, sizeof(list), file)) {
		while (rest)
			found |= !strcmp(strsep(&rest, ",\n"), "bpf");
	}
	fclose(file);
	return found ? 0 : fail("the BPF LSM is off; add \"bpf\" to the kernel's lsm= parameter");
}

static int check_mount(const char *path, __u32 magic, const char *type)
{
	struct statfs status;

	if (statfs(path, &status) || (__u32)status.f_type != magic)
		return fail("%s is not a %s file system; try \"mount -t %s %s %s\"", path, type,
			    type, type, path);
	return 0;
}

static int check_cgroups(void)
{
	return check_mount(CGROUP_ROOT, CGROUP2_SUPER_MAGIC, "cgroup2");
}

static int check_bpffs(void)
{
	return check_mount(BPFFS_ROOT, BPF_FS_MAGIC, "bpf");
}

static int check_loopback(void)
{
	return network_has_loopback(AF_INET) ? 0 : fail("lo is down; try \"ip link set lo up\"");
}

const struct requirement host_requirements[] = {
	{ "running as root", check_root },
	{ "the kernel has syscall hooks and port spaces", check_kernel },
	{ "the BPF LSM is on", check_lsm },
	{ "cgroup v2 is mounted", check_cgroups },
	{ "the BPF file system is mounted", check_bpffs },
	{ "lo is up", check_loopback },
	{},
};

static int make_directory(const char *path, mode_t mode)
{
	return mkdir(path, mode) && errno != EEXIST ? fail("cannot make %s: %m", path) : 0;
}

static int remove_directory(const char *path)
{
	return rmdir(path) && errno != ENOENT ? fail("cannot remove %s: %m", path) : 0;
}

int host_lock_state(void)
{
	/* Goes round again if a "down" removed the file meanwhile. */
	for (;;) {
		struct stat status;
		int fd;

		if (make_directory(STATE_DIRECTORY, 0700))
			return -1;
		fd = open(STATE_FILE, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
		if (fd < 0 && errno == ENOENT)
			continue;
		if (fd < 0)
			return fail("%s: %m", STATE_FILE);
		if (lock_node(fd))
			return -1;
		if (fstat(fd, &status) || status.st_nlink)
			return fd;
		close(fd);
	}
}

static bool logs_are_mounted(void)
{
	struct stat logs, parent;

	return !stat(LOGS_DIRECTORY, &logs) && !stat(STATE_DIRECTORY, &parent) &&
	       logs.st_dev != parent.st_dev;
}

int host_make_directories(void)
{
	if (make_directory(CGROUP_PARENT, 0755) || make_directory(LOGS_DIRECTORY, 0700))
		return -1;
	/* On a file system of their own, logs cannot fill /run, and one number tells a log. */
	if (!logs_are_mounted() && mount("netiso", LOGS_DIRECTORY, "tmpfs",
					 MS_NOSUID | MS_NODEV | MS_NOEXEC, "mode=700,size=10%"))
		return fail("cannot mount a tmpfs on %s: %m", LOGS_DIRECTORY);
	return 0;
}

int host_remove_directories(void)
{
	if (logs_are_mounted() && umount2(LOGS_DIRECTORY, MNT_DETACH))
		return fail("cannot unmount %s: %m", LOGS_DIRECTORY);
	return remove_directory(LOGS_DIRECTORY) ?: remove_directory(CGROUP_PARENT);
}

__u64 host_parent_cgroup(void)
{
	struct stat status;

	return stat(CGROUP_PARENT, &status) ? 0 : status.st_ino;
}

int host_remove_state(void)
{
	if (unlink(STATE_FILE))
		return fail("cannot remove %s: %m", STATE_FILE);
	/* A new "up" may be in there already. */
	rmdir(STATE_DIRECTORY);
	return 0;
}
