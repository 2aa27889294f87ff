// SPDX-License-Identifier: GPL-2.0
/* The netlink hook. */
#include <linux/netlink.h>
#include <linux/security.h>
#include <net/sock.h>

#include "run.h"

/* What netlink_sendmsg() does with a request. Consumes @skb. */
static int send_request(struct sock *sk, struct sk_buff *skb, u32 dst_portid, bool nonblock)
{
	u32 dst_group = NETLINK_CB(skb).dst_group;
	int err = security_netlink_send(sk, skb);

	if (err) {
		kfree_skb(skb);
		return err;
	}
	if (dst_group)
		netlink_broadcast(sk, skb_get(skb), dst_portid, dst_group, GFP_KERNEL);
	return netlink_unicast(sk, skb, dst_portid, nonblock);
}

/*
 * Nothing could resume a reply the way a dump is resumed, so it is queued whole
 * or not at all, and one reply may overshoot the receive buffer. A fresh
 * NETLINK_CB() names the kernel as the sender.
 */
static int queue_reply(const struct bpf_cgroup_syscall_kern *kern, struct sock *sk)
{
	const struct cgroup_syscall_record *rec;
	struct sk_buff_head datagrams;
	struct sk_buff *skb;

	if (kern->reply && atomic_read(&sk->sk_rmem_alloc) > READ_ONCE(sk->sk_rcvbuf))
		return -ENOBUFS;

	__skb_queue_head_init(&datagrams);
	for_each_record(rec, kern) {
		skb = alloc_skb(rec->len, GFP_KERNEL_ACCOUNT);
		if (!skb) {
			__skb_queue_purge(&datagrams);
			return -ENOBUFS;
		}
		skb_put_data(skb, rec->data, rec->len);
		__skb_queue_tail(&datagrams, skb);
		cond_resched();
	}

	while ((skb = __skb_dequeue(&datagrams))) {
		if (sk_filter(sk, skb)) {
			kfree_skb(skb);
			continue;
		}
		skb_set_owner_r(skb, sk);
		sock_hold(sk);
		netlink_sendskb(sk, skb);
	}
	return 0;
}

/* Consumes @skb, the linear copy of the request. */
int cgroup_syscall_netlink(struct sock *sk, struct sk_buff *skb, u32 dst_portid, bool nonblock)
{
	struct cgroup_syscall_netlink ctx = {};
	int sent = skb->len, err;

	ctx.sk = (struct bpf_sock *)sk;
	ctx.protocol = sk->sk_protocol;
	ctx.portid = NETLINK_CB(skb).portid;
	ctx.dst_portid = dst_portid;
	ctx.dst_group = NETLINK_CB(skb).dst_group;
	cgroup_syscall_set_data(&ctx, skb->data, skb->len);

	if (cgroup_syscall_enter(&ctx.kern, CGROUP_SYSCALL_NETLINK)) {
		consume_skb(skb);
		err = ctx.ret ?: queue_reply(&ctx.kern, sk);
	} else {
		err = send_request(sk, skb, dst_portid, nonblock);
		if (err >= 0) {
			sent = err;
			err = 0;
		}
	}
	ctx.kern.data = NULL; /* the exit hook's row offers no way to read it */
	cgroup_syscall_done(&ctx.kern);
	return cgroup_syscall_exit(&ctx.kern, CGROUP_SYSCALL_NETLINK, err) ?: sent;
}
