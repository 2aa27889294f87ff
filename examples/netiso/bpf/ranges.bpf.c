// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Reserving the pods' ranges. An object of its own, so that "down" works with every pin gone. */
#include "address.h"
#include "kernel.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

SEC("syscall")
int reserve(struct netiso_range *request)
{
	struct netiso_range range = *request;
	struct in6_addr gateway = range_gateway(&range);
	int err = bpf_port_space_reserve(&range.prefix, range.bits);

	if (err)
		return err;
	err = bpf_port_space_assign(&gateway, 0);
	if (err)
		bpf_port_space_release(&range.prefix, range.bits);
	return err;
}

SEC("syscall")
int reserve_backing(struct netiso_range *request)
{
	struct netiso_range range = *request;

	return bpf_port_space_reserve(&range.prefix, range.bits);
}

SEC("syscall")
int release(struct netiso_range *request)
{
	struct netiso_range range = *request;

	return bpf_port_space_release(&range.prefix, range.bits);
}
