// SPDX-License-Identifier: GPL-2.0
/* The hooks on making, naming and connecting sockets. */
#include <linux/security.h>
#include <linux/un.h>
#include <net/inet_sock.h>

#include "run.h"

/* The casts of ss_data below rely on this. */
static_assert(sizeof_field(struct cgroup_syscall_bind, ss_data) == sizeof(struct sockaddr_storage));

/* SOCK_NONBLOCK and O_NONBLOCK differ only on architectures that have no hooks. */
static_assert(SOCK_NONBLOCK == O_NONBLOCK);

/*
 * The exit programs run before the socket has a file, while nothing else can
 * reach it. @fd_err is why no descriptor is waiting for it, or 0.
 */
static struct file *make_socket(int family, int *type, int protocol, int fd_err)
{
	struct cgroup_syscall_socket ctx = {};
	struct socket *sock = NULL;
	int err;

	ctx.family = family;
	ctx.type = *type;
	ctx.protocol = protocol;

	if (cgroup_syscall_enter(&ctx.kern, CGROUP_SYSCALL_SOCKET))
		err = ctx.ret;
	else if (ctx.type & ~(SOCK_TYPE_MASK | SOCK_CLOEXEC | SOCK_NONBLOCK))
		err = -EINVAL;
	else
		err = sock_create(ctx.family, ctx.type & SOCK_TYPE_MASK, ctx.protocol, &sock) ?:
			      fd_err;
	if (!err)
		ctx.sk = cgroup_syscall_sk(sock);

	err = cgroup_syscall_exit(&ctx.kern, CGROUP_SYSCALL_SOCKET, err);
	if (err) {
		if (sock)
			sock_release(sock);
		return ERR_PTR(err);
	}
	*type = ctx.type;
	return sock_alloc_file(sock, ctx.type & SOCK_NONBLOCK, NULL);
}

/* @fd is reserved for the socket, or is the error of trying. */
static struct file *make_socket_for(int fd, int family, int type, int protocol)
{
	int new_type = type;
	struct file *file = make_socket(family, &new_type, protocol, min(fd, 0));

	if (!IS_ERR(file) && ((new_type ^ type) & SOCK_CLOEXEC))
		set_close_on_exec(fd, new_type & SOCK_CLOEXEC);
	return file;
}

struct file *cgroup_syscall_socket_file(int family, int type, int protocol, int fd)
{
	if (fd < 0)
		return make_socket(family, &type, protocol, 0);
	return make_socket_for(fd, family, type, protocol);
}

int cgroup_syscall_socket(int family, int type, int protocol)
{
	int fd = get_unused_fd_flags(type & SOCK_CLOEXEC);
	struct file *file = make_socket_for(fd, family, type, protocol);

	if (IS_ERR(file)) {
		if (fd >= 0)
			put_unused_fd(fd);
		return PTR_ERR(file);
	}
	fd_install(fd, file);
	return fd;
}

/* Called by socketpair_with_hook(), which undoes its work on an error. */
int cgroup_syscall_socketpair_made(struct cgroup_syscall_socketpair *ctx, struct socket *sock1,
				   struct socket *sock2)
{
	ctx->sk = cgroup_syscall_sk(sock1);
	ctx->peer_sk = cgroup_syscall_sk(sock2);
	return cgroup_syscall_exit(&ctx->kern, CGROUP_SYSCALL_SOCKETPAIR, 0);
}

int cgroup_syscall_socketpair(int family, int type, int protocol, int __user *usockvec)
{
	struct cgroup_syscall_socketpair ctx = {};
	int err;

	ctx.family = family;
	ctx.type = type;
	ctx.protocol = protocol;

	if (cgroup_syscall_enter(&ctx.kern, CGROUP_SYSCALL_SOCKETPAIR))
		err = ctx.ret;
	else
		err = socketpair_with_hook(ctx.family, ctx.type, ctx.protocol, usockvec, &ctx);
	if (ctx.sk)
		return err; /* the exit programs have run */
	return cgroup_syscall_exit(&ctx.kern, CGROUP_SYSCALL_SOCKETPAIR, err);
}

static bool makes_a_file(const struct cgroup_syscall_bind *ctx)
{
	const struct sockaddr_un *sun = (const void *)ctx->ss_data;

	return ctx->addrlen > offsetof(struct sockaddr_un, sun_path) &&
	       sun->sun_family == AF_UNIX && sun->sun_path[0];
}

static __always_inline int run_bind(struct cgroup_syscall_bind *ctx, struct socket *sock, int fd,
				    int addrlen, bool nowait)
{
	int err;

	ctx->sk = cgroup_syscall_sk(sock);
	ctx->fd = fd;
	ctx->addrlen = addrlen;

	if (cgroup_syscall_enter(&ctx->kern, CGROUP_SYSCALL_BIND))
		err = ctx->ret;
	else if (nowait && makes_a_file(ctx))
		err = -EAGAIN;
	else
		err = __sys_bind_socket(sock, (void *)ctx->ss_data, ctx->addrlen);
	return cgroup_syscall_exit(&ctx->kern, CGROUP_SYSCALL_BIND, err);
}

/* All of bind(), so that the address is cleared and copied only once. */
int cgroup_syscall_bind(int fd, void __user *addr, int addrlen)
{
	struct cgroup_syscall_bind ctx = {};
	struct socket *sock;
	int err;

	CLASS(fd, f)(fd);
	if (fd_empty(f))
		return -EBADF;
	sock = sock_from_file(fd_file(f));
	if (unlikely(!sock))
		return -ENOTSOCK;
	err = move_addr_to_kernel(addr, addrlen, (void *)ctx.ss_data);
	if (unlikely(err))
		return err;

	return run_bind(&ctx, sock, fd, addrlen, false);
}

/* With @nowait, returns -EAGAIN rather than create a file. */
int cgroup_syscall_bind_copied(struct socket *sock, const void *addr, int addrlen, bool nowait)
{
	struct cgroup_syscall_bind ctx = {};

	memcpy(ctx.ss_data, addr, addrlen);
	return run_bind(&ctx, sock, -1, addrlen, nowait);
}

/* Carries out bpf_syscall_bind_first(). A retried call finds its own work done. */
int cgroup_syscall_bind_requested(const struct bpf_cgroup_syscall_kern *kern, struct socket *sock)
{
	if (!kern->reply)
		return 0;
	if (!sk_is_inet(sock->sk))
		return -EAFNOSUPPORT;
	if (READ_ONCE(sock->sk->sk_num))
		return 0;

	/* The bind programs of ancestors have their say, as if the task had asked. */
	return cgroup_syscall_bind_copied(sock, kern->reply->data, kern->reply->len, false);
}

int cgroup_syscall_connect(struct file *file, int fd, void *addr, int addrlen, int file_flags)
{
	struct cgroup_syscall_connect ctx = {};
	struct socket *sock = sock_from_file(file);
	bool answered;
	int err;

	if (!sock)
		return -ENOTSOCK;

	ctx.sk = cgroup_syscall_sk(sock);
	ctx.fd = fd;
	ctx.addrlen = addrlen;
	memcpy(ctx.ss_data, addr, addrlen);

	answered = cgroup_syscall_enter(&ctx.kern, CGROUP_SYSCALL_CONNECT);
	err = answered ? ctx.ret : cgroup_syscall_bind_requested(&ctx.kern, sock);
	if (!answered && !err)
		err = __sys_connect_file(file, (void *)ctx.ss_data, ctx.addrlen, file_flags);
	cgroup_syscall_done(&ctx.kern);
	return cgroup_syscall_exit(&ctx.kern, CGROUP_SYSCALL_CONNECT, err);
}

int cgroup_syscall_listen(struct socket *sock, int fd, int backlog)
{
	struct cgroup_syscall_listen ctx = {};
	int err;

	ctx.sk = cgroup_syscall_sk(sock);
	ctx.fd = fd;
	ctx.backlog = backlog;

	if (cgroup_syscall_enter(&ctx.kern, CGROUP_SYSCALL_LISTEN))
		err = ctx.ret;
	else
		err = cgroup_syscall_bind_requested(&ctx.kern, sock) ?:
			      __sys_listen_socket(sock, ctx.backlog);
	cgroup_syscall_done(&ctx.kern);
	return cgroup_syscall_exit(&ctx.kern, CGROUP_SYSCALL_LISTEN, err);
}

int cgroup_syscall_shutdown(struct socket *sock, int fd, int how)
{
	struct cgroup_syscall_shutdown ctx = {};
	int err;

	ctx.sk = cgroup_syscall_sk(sock);
	ctx.fd = fd;
	ctx.how = how;

	if (cgroup_syscall_enter(&ctx.kern, CGROUP_SYSCALL_SHUTDOWN))
		err = ctx.ret;
	else
		err = __sys_shutdown_sock(sock, ctx.how);
	return cgroup_syscall_exit(&ctx.kern, CGROUP_SYSCALL_SHUTDOWN, err);
}

/* As proto_ops::getname takes it. The last also names the peer of a closed connection. */
enum name_of { NAME_OF_SELF, NAME_OF_PEER, NAME_OF_ANY_PEER };

static int get_name(struct socket *sock, enum name_of whose, u8 *ss_data, u32 *addrlen)
{
	int len = READ_ONCE(sock->ops)->getname(sock, (struct sockaddr *)ss_data, whose);

	*addrlen = max(len, 0);
	memset(ss_data + *addrlen, 0, sizeof(struct sockaddr_storage) - *addrlen);
	return min(len, 0);
}

struct file *cgroup_syscall_accept(struct file *file, struct proto_accept_arg *arg,
				   struct sockaddr __user *addr, int __user *addrlen, int flags)
{
	struct cgroup_syscall_accept ctx = {};
	struct socket *sock = sock_from_file(file);
	struct file *new_file;
	int err;

	if (!sock)
		return ERR_PTR(-ENOTSOCK);

	ctx.sk = cgroup_syscall_sk(sock);
	ctx.flags = flags;

	if (cgroup_syscall_enter(&ctx.kern, CGROUP_SYSCALL_ACCEPT))
		new_file = ERR_PTR(ctx.ret);
	else
		new_file = do_accept(file, arg, NULL, NULL, flags);
	err = PTR_ERR_OR_ZERO(new_file);
	if (!err) {
		sock = sock_from_file(new_file);
		if (get_name(sock, NAME_OF_ANY_PEER, ctx.ss_data, &ctx.addrlen) && addr)
			err = -ECONNABORTED;
		else
			ctx.new_sk = cgroup_syscall_sk(sock);
	}

	err = cgroup_syscall_exit(&ctx.kern, CGROUP_SYSCALL_ACCEPT, err);
	if (!err && addr)
		err = move_addr_to_user((void *)ctx.ss_data, ctx.addrlen, addr, addrlen);
	if (!err)
		return new_file;
	if (!IS_ERR(new_file))
		fput(new_file);
	return ERR_PTR(err);
}

static int getname_operation(struct cgroup_syscall_getsockname *ctx, struct socket *sock,
			     enum name_of whose)
{
	int err;

	/* SO_PEERNAME has passed getsockopt's LSM check, and knows one error. */
	if (whose == NAME_OF_ANY_PEER)
		return get_name(sock, whose, ctx->ss_data, &ctx->addrlen) ? -ENOTCONN : 0;

	err = whose == NAME_OF_PEER ? security_socket_getpeername(sock) :
				      security_socket_getsockname(sock);
	return err ?: get_name(sock, whose, ctx->ss_data, &ctx->addrlen);
}

/* The getpeername context has the same fields. */
static int run_getname(struct cgroup_syscall_getsockname *ctx, struct socket *sock, int fd,
		       enum name_of whose)
{
	enum cgroup_syscall_id id = whose == NAME_OF_SELF ? CGROUP_SYSCALL_GETSOCKNAME :
							    CGROUP_SYSCALL_GETPEERNAME;
	int err;

	ctx->sk = cgroup_syscall_sk(sock);
	ctx->fd = fd;

	err = cgroup_syscall_enter(&ctx->kern, id) ? ctx->ret : getname_operation(ctx, sock, whose);
	return cgroup_syscall_exit(&ctx->kern, id, err);
}

int cgroup_syscall_getname(struct socket *sock, int fd, void __user *addr, int __user *addrlen,
			   bool peer)
{
	struct cgroup_syscall_getsockname ctx = {};

	return run_getname(&ctx, sock, fd, peer ? NAME_OF_PEER : NAME_OF_SELF) ?:
		       move_addr_to_user((void *)ctx.ss_data, ctx.addrlen, addr, addrlen);
}

int cgroup_syscall_so_peername(struct socket *sock, sockptr_t optval, sockptr_t optlen, int len)
{
	struct cgroup_syscall_getsockname ctx = {};
	int err = run_getname(&ctx, sock, -1, NAME_OF_ANY_PEER);

	if (err)
		return err;
	if (len > ctx.addrlen)
		return -EINVAL;
	if (copy_to_sockptr(optval, ctx.ss_data, len) || copy_to_sockptr(optlen, &len, sizeof(len)))
		return -EFAULT;
	return 0;
}
