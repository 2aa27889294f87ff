// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Valid as C and as C++. Prints the hooks of an object. */
#include <stdio.h>

#include <syscallbpf.h>

int main(int argc, char **argv)
{
	struct syscallbpf_program *prog;
	struct syscallbpf_object *obj;
	struct syscallbpf_error err;

	obj = syscallbpf_object__open_file(argv[argc - 1], NULL, &err);
	if (!obj) {
		puts(err.message);
		return 1;
	}
	syscallbpf_object__for_each_program(prog, obj)
		puts(syscallbpf_hook_name(syscallbpf_program__hook(prog)));
	syscallbpf_object__close(obj);
	return 0;
}
