// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <sched.h>

#include "kernel_btf.h"
#include "spaces.h"
#include "world.h"

static const char *setup(void)
{
	if (!kernel_has_function("bpf_sk_set_port_space"))
		return "the kernel lacks CONFIG_NET_PORT_SPACE";
	spaces_load();
	worlds_build();
	return NULL;
}

int main(int argc, char **argv)
{
	const struct test_suite suite = { .setup = setup, .unshare = CLONE_NEWNET };

	return test_main(argc, argv, &suite);
}
