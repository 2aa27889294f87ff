// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Loads the program that all netkit pods share. */
#include "netkit.h"

#include "netkit.skel.h"
#include "sample.h"

int main(void)
{
	struct netkit_bpf *skeleton = netkit_bpf__open_and_load();

	if (!skeleton)
		err(1, "cannot load the program");
	MUST(bpf_program__pin(skeleton->progs.forward, NETKIT_PIN));
	netkit_bpf__destroy(skeleton);
	return 0;
}
