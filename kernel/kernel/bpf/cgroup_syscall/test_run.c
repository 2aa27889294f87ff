// SPDX-License-Identifier: GPL-2.0
/* BPF_PROG_TEST_RUN: one program on a made-up context, with the checks of a real call. */
#include <linux/namei.h>
#include <linux/nsproxy.h>

#include "run.h"

#define MAX_TEST_DATA SZ_64K
#define MAX_TEST_SOCKETS 2

struct test_call {
	struct bpf_cgroup_syscall_kern *kern;
	struct file *sockets[MAX_TEST_SOCKETS];
	struct path object;
	void *data;
};

static void *field_ptr(struct bpf_cgroup_syscall_kern *kern,
		       const struct cgroup_syscall_field *field)
{
	return (void *)kern + CTX_OFFSET + field->offset;
}

/* A socket field comes in as a descriptor, or as 0 for the least that the hook promises. */
static struct file *test_socket(u64 fd, bool needed)
{
	struct socket *sock;
	int err;

	if (!fd)
		return needed ? __sys_socket_file(AF_INET, SOCK_STREAM, 0) : NULL;
	if (fd > INT_MAX)
		return ERR_PTR(-EBADF);
	sock = sockfd_lookup(fd, &err);
	return sock ? sock->file : ERR_PTR(err);
}

static int prepare_fields(struct test_call *call, u32 data_len)
{
	struct bpf_cgroup_syscall_kern *kern = call->kern;
	const struct cgroup_syscall_field *field;
	struct file *file;
	int sockets = 0;

	if (!cgroup_syscall_check_lengths(kern, kern->slot / 2))
		return -EINVAL;

	for_each_field(field, kern->slot) {
		void *value = field_ptr(kern, field);

		if (field->is_data_len) {
			kern->data = call->data;
			kern->data_len = value;
			*kern->data_len = data_len;
		} else if (field->kind == FIELD_SOCK) {
			if (WARN_ON_ONCE(sockets == MAX_TEST_SOCKETS))
				return -EINVAL;
			file = test_socket(*(u64 *)value,
					   field->access[kern->slot & 1] == FIELD_SET);
			if (IS_ERR(file))
				return PTR_ERR(file);
			call->sockets[sockets++] = file;
			*(struct sock **)value = file ? sock_from_file(file)->sk : NULL;
		}
	}
	return 0;
}

/* Splits "directory/name" into the object and the data. */
static int prepare_lookup(struct test_call *call)
{
	struct bpf_cgroup_syscall_kern *kern = call->kern;
	char *slash = strrchr(call->data, '/');
	int err;

	if (!slash)
		return 0;
	*slash = '\0';
	kern->data = slash + 1;
	*kern->data_len -= kern->data - call->data;

	err = kern_path(slash == call->data ? "/" : call->data, LOOKUP_DIRECTORY | LOOKUP_FOLLOW,
			&call->object);
	if (!err)
		kern->object = &call->object;
	return err;
}

/* On a hook that has an object and no data, the data names the object. */
static int prepare_object(struct test_call *call, u32 data_len)
{
	struct bpf_cgroup_syscall_kern *kern = call->kern;
	int err;

	if (kern->slot / 2 == CGROUP_SYSCALL_LOOKUP)
		return prepare_lookup(call);
	if (!data_len || kern->data_len)
		return 0;
	if (!(cgroup_syscall_rows[kern->slot / 2].kfuncs[kern->slot & 1] & BPF_SYSCALL_CAN_OBJECT))
		return -EINVAL;

	err = kern_path(call->data, 0, &call->object);
	if (!err)
		kern->object = &call->object;
	return err;
}

static int run(const struct bpf_prog *prog, struct bpf_cgroup_syscall_kern *kern)
{
	struct cgroup_syscall_head *head = container_of(kern, struct cgroup_syscall_head, kern);
	struct cgroup_syscall_raw *raw = container_of(kern, struct cgroup_syscall_raw, kern);
	enum cgroup_syscall_id id = kern->slot / 2;
	int result = kern->slot & 1 ? head->ret : CGROUP_SYSCALL_NO_RESULT;
	int verdict;

	cgroup_syscall_lock();
	if (id == CGROUP_SYSCALL_RAW)
		verdict = cgroup_syscall_run_one_raw(prog, raw, kern->slot & 1 ? raw->ret : 0);
	else
		verdict = cgroup_syscall_run_one(prog, kern, id, kern->slot & 1, result);
	cgroup_syscall_unlock();
	return verdict;
}

static int report_context(struct bpf_cgroup_syscall_kern *kern, const union bpf_attr *attr,
			  union bpf_attr __user *uattr)
{
	u32 size = cgroup_syscall_rows[kern->slot / 2].size;
	const struct cgroup_syscall_field *field;

	if (!attr->test.ctx_out)
		return 0;

	for_each_field(field, kern->slot) {
		if (field->kind == FIELD_SOCK)
			*(u64 *)field_ptr(kern, field) = 0;
	}
	if (copy_to_user(u64_to_user_ptr(attr->test.ctx_out), (void *)kern + CTX_OFFSET,
			 min(size, attr->test.ctx_size_out)) ||
	    put_user(size, &uattr->test.ctx_size_out))
		return -EFAULT;
	return size > attr->test.ctx_size_out ? -ENOSPC : 0;
}

static int report_data(const struct bpf_cgroup_syscall_kern *kern, const union bpf_attr *attr,
		       union bpf_attr __user *uattr)
{
	void __user *out = u64_to_user_ptr(attr->test.data_out);
	u32 room = out ? attr->test.data_size_out : 0, size = 0;
	const struct cgroup_syscall_record *rec;

	if (kern->reply) {
		for_each_record(rec, kern)
			size += rec->len;
		if (cgroup_syscall_copy_reply(kern, USER_SOCKPTR(out), room) < 0)
			return -EFAULT;
	} else if (kern->data_len) {
		size = *kern->data_len;
		if (copy_to_user(out, kern->data, min(size, room)))
			return -EFAULT;
	}
	if (put_user(size, &uattr->test.data_size_out))
		return -EFAULT;
	return out && size > room ? -ENOSPC : 0;
}

static int test_call(struct test_call *call, const struct bpf_prog *prog,
		     const union bpf_attr *attr, union bpf_attr __user *uattr)
{
	unsigned int slot = cgroup_syscall_slot(prog);
	u32 size = cgroup_syscall_rows[slot / 2].size, data_len = attr->test.data_size_in;
	int err;

	call->kern = kzalloc(CTX_OFFSET + size, GFP_USER);
	call->data = kvzalloc(data_len + 1, GFP_USER);
	if (!call->kern || !call->data)
		return -ENOMEM;
	call->kern->slot = slot;

	if (copy_from_user(call->data, u64_to_user_ptr(attr->test.data_in), data_len))
		return -EFAULT;
	err = copy_struct_from_user((void *)call->kern + CTX_OFFSET, size,
				    u64_to_user_ptr(attr->test.ctx_in), attr->test.ctx_size_in);
	err = err ?: prepare_fields(call, data_len);
	err = err ?: prepare_object(call, data_len);
	if (err)
		return err;

	if (put_user(run(prog, call->kern), &uattr->test.retval))
		return -EFAULT;
	return report_context(call->kern, attr, uattr) ?: report_data(call->kern, attr, uattr);
}

int cgroup_syscall_test_run(struct bpf_prog *prog, const union bpf_attr *attr,
			    union bpf_attr __user *uattr)
{
	struct test_call call = {};
	int i, err;

	if (!capable(CAP_SYS_ADMIN))
		return -EPERM;
	if (attr->test.repeat > 1 || attr->test.flags || attr->test.cpu || attr->test.batch_size)
		return -EINVAL;
	if (attr->test.data_size_in > MAX_TEST_DATA || attr->test.ctx_size_in > PAGE_SIZE)
		return -E2BIG;

	err = test_call(&call, prog, attr, uattr);

	for (i = 0; i < MAX_TEST_SOCKETS; i++) {
		if (call.sockets[i])
			fput(call.sockets[i]);
	}
	if (call.kern)
		cgroup_syscall_done(call.kern);
	path_put(&call.object);
	kfree(call.kern);
	kvfree(call.data);
	return err;
}
