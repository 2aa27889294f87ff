// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "fixture.h"

KERNEL_SUITE(cgroups);

static int redirect(void *fd)
{
	return dup2(*(int *)fd, STDOUT_FILENO) < 0 ? -errno : 0;
}

Test(cgroups, a_process_is_born_in_the_cgroup_as_the_given_user)
{
	struct syscallbpf_cgroup *child = MUST(syscallbpf_cgroup__create(NULL, "child", &err));
	char *argv[] = { "sh", "-c", "echo $A $(id -u) $(id -G) $(tail -c 11 /proc/self/cgroup)",
			 NULL };
	char *envp[] = { "A=b", NULL };
	gid_t groups[] = { 70003 };
	int ends[2], pidfd = -1;
	char output[128] = {};
	siginfo_t info;
	LIBBPF_OPTS(syscallbpf_spawn_opts, opts, .envp = envp, .setup = redirect,
		    .setup_ctx = &ends[1], .pidfd = &pidfd, .set_user = true, .uid = 70001,
		    .gid = 70002, .groups = groups, .group_count = 1);

	OK(pipe2(ends, O_CLOEXEC));
	cr_assert_gt(syscallbpf_cgroup__spawn(child, argv, &opts, &err), 0, "%s", err.message);
	OK(waitid(P_PIDFD, pidfd, &info, WEXITED));
	cr_assert_gt(read(ends[0], output, sizeof(output) - 1), 0);
	cr_assert_str_eq(output, "b 70001 70002 70003 test/child\n");
	syscallbpf_cgroup__close(child);
}

Test(cgroups, even_the_execve_of_a_new_process_is_hooked_and_its_failure_reported)
{
	struct syscallbpf_cgroup *child = MUST(syscallbpf_cgroup__create(NULL, NULL, &err));
	struct syscallbpf_object *obj = load_object(OBJECT("refuse_exec_and_write"));
	char *argv[] = { "/bin/true", NULL };
	struct syscallbpf_attachment *att;

	FAILS(syscallbpf_cgroup__spawn(child, (char *[]){ "no-such", NULL }, NULL, &err), ENOENT,
	      "no-such: No such file");
	att = MUST(syscallbpf_object__attach_fd(obj, syscallbpf_cgroup__fd(child), NULL, &err));
	FAILS(syscallbpf_cgroup__spawn(child, argv, NULL, &err), EDOM, "/bin/true: ");
	cr_assert_eq(wait(NULL), -1);
	syscallbpf_attachment__close(att);
	syscallbpf_object__close(obj);
	syscallbpf_cgroup__close(child);
}

Test(cgroups, hooks_cannot_fake_the_change_of_user)
{
	LIBBPF_OPTS(syscallbpf_spawn_opts, opts, .set_user = true, .uid = 70001, .gid = 70001);
	struct syscallbpf_cgroup *child = MUST(syscallbpf_cgroup__create(NULL, "child", &err));
	struct syscallbpf_object *obj = load_object(OBJECT("fake_root"));
	struct syscallbpf_attachment *att =
		MUST(syscallbpf_object__attach_fd(obj, syscallbpf_cgroup__fd(child), NULL, &err));
	char *argv[] = { "sh", "-c", "grep -q /child /proc/self/cgroup && ! [ -O / ]", NULL };
	int status;

	cr_assert_gt(syscallbpf_cgroup__spawn(child, argv, &opts, &err), 0, "%s", err.message);
	cr_assert(wait(&status) > 0 && status == 0);
	opts.setup_inside = true;
	cr_assert_gt(syscallbpf_cgroup__spawn(child, argv, &opts, &err), 0, "%s", err.message);
	cr_assert(wait(&status) > 0 && WEXITSTATUS(status) == 1, "here the hooks do see it");
	syscallbpf_attachment__close(att);
	syscallbpf_object__close(obj);
	syscallbpf_cgroup__close(child);
}

Test(cgroups, a_relay_passes_on_an_early_signal_and_leaves_nothing_behind)
{
	struct syscallbpf_cgroup *child = MUST(syscallbpf_cgroup__create(NULL, "child", &err));
	struct syscallbpf_relay *relay = MUST(syscallbpf_relay__open(&err));
	char *argv[] = { "sleep", "1000", NULL };
	int status, lowest = dup(0);
	sigset_t mask;

	close(lowest);
	FAILS(syscallbpf_relay__wait(relay, &status, &err), ECHILD, "no command");
	FAILS(syscallbpf_relay__spawn(relay, child, (char *[]){ "no-such", NULL }, NULL, &err),
	      ENOENT, "no-such");
	cr_assert_eq(waitpid(-1, NULL, WNOHANG | __WALL), -1);

	if (!fork())
		_exit(kill(getppid(), SIGUSR1));
	wait(NULL);
	cr_assert_gt(syscallbpf_relay__spawn(relay, child, argv, NULL, &err), 0, "%s", err.message);
	FAILS(syscallbpf_relay__spawn(relay, child, argv, NULL, &err), EBUSY, "had its command");
	OK(syscallbpf_relay__wait(relay, &status, &err));
	cr_assert(WIFSIGNALED(status) && WTERMSIG(status) == SIGUSR1);
	cr_assert_eq(waitpid(-1, NULL, WNOHANG | __WALL), -1);
	cr_assert_eq(dup(0), lowest);

	raise(SIGTERM);
	FAILS(syscallbpf_relay__poll(relay, &status, &err), EINTR, "after the command");
	raise(SIGTERM);
	syscallbpf_relay__close(relay);
	OK(sigprocmask(SIG_BLOCK, NULL, &mask) || sigismember(&mask, SIGTERM));
	syscallbpf_cgroup__close(child);
}

Test(cgroups, a_tree_of_any_depth_is_removed_only_once_it_is_empty)
{
	struct syscallbpf_cgroup *top = MUST(syscallbpf_cgroup__create(NULL, "top", &err)), *again;
	int fd = dup(syscallbpf_cgroup__fd(top)), status;
	char name[200] = {};
	pid_t pid;

	memset(name, 'x', sizeof(name) - 1);
	for (int depth = 0; depth < 2 * PATH_MAX / 200; depth++) {
		int parent = fd;

		OK(mkdirat(parent, name, 0755) || mkdirat(parent, "leaf", 0755));
		fd = openat(parent, name, O_RDONLY);
		close(parent);
	}
	pid = syscallbpf_cgroup__spawn(top, (char *[]){ "sleep", "1000", NULL }, NULL, &err);
	FAILS(syscallbpf_cgroup__wait_empty(top, 10, &err), ETIMEDOUT, "still running");
	FAILS(syscallbpf_cgroup__remove(top, &err), EBUSY, "still running");
	OK(faccessat(fd, "cgroup.procs", F_OK, 0));

	OK(syscallbpf_cgroup__kill(top, &err));
	OK(syscallbpf_cgroup__wait_empty(top, -1, &err));
	cr_assert(waitpid(pid, &status, 0) == pid && WTERMSIG(status) == SIGKILL);
	OK(syscallbpf_cgroup__remove(top, &err));

	again = MUST(syscallbpf_cgroup__create(NULL, "top", &err));
	OK(syscallbpf_cgroup__remove(top, &err) ?: syscallbpf_cgroup__kill(top, &err));
	cr_assert_eq(access(syscallbpf_cgroup__path(again), F_OK), 0, "its namesake must stay");
	syscallbpf_cgroup__close(again);
	syscallbpf_cgroup__close(top);
}

Test(cgroups, a_name_stays_one_component)
{
	REFUSES(syscallbpf_cgroup__create(cgroup, "../escape", &err), EINVAL, "cannot name");
	REFUSES(syscallbpf_cgroup__create(cgroup, "", &err), EINVAL, "cannot name");
	REFUSES(syscallbpf_cgroup__create(outer, "test", &err), EEXIST, "/test: File exists");
}

Test(cgroups, the_own_cgroup_is_found_through_a_mount_of_a_subtree_and_missed_without_one)
{
	struct syscallbpf_cgroup *own;

	OK(mkdir(BPFFS "/a b", 0700));
	OK(mount(syscallbpf_cgroup__path(outer), BPFFS "/a b", NULL, MS_BIND, NULL));
	OK(umount2("/sys/fs/cgroup", MNT_DETACH));
	own = MUST(syscallbpf_cgroup__open(NULL, &err));
	cr_assert_str_eq(syscallbpf_cgroup__path(own), BPFFS "/a b/test");
	cr_assert_eq(syscallbpf_cgroup__id(own), syscallbpf_cgroup__id(cgroup));
	syscallbpf_cgroup__close(own);

	OK(umount2(BPFFS "/a b", MNT_DETACH));
	REFUSES(syscallbpf_cgroup__create(NULL, NULL, &err), EMEDIUMTYPE, "cgroup v1");
}
