// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* syscallbpf attach */
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "commands.h"
#include "object.h"
#include "output.h"
#include "pins.h"

static const struct option options[] = {
	{ "name", required_argument, NULL, 'n' }, { "set", required_argument, NULL, 's' },
	{ "replace", no_argument, NULL, 'r' },	  { "fresh-maps", no_argument, NULL, 'f' },
	{ "help", no_argument, NULL, 'h' },	  {},
};

/* Once the object is loaded, Ctrl-C must not stop us half way. */
static int load_and_hold_signals(struct syscallbpf_object *obj,
				 struct syscallbpf_attachment *replaced)
{
	sigset_t all;

	if (load_object(obj, replaced))
		return -1;
	sigfillset(&all);
	return sigprocmask(SIG_BLOCK, &all, NULL);
}

static int attach_new(struct syscallbpf_object *obj, const struct syscallbpf_cgroup *cgroup,
		      const char *pin)
{
	LIBBPF_OPTS(syscallbpf_attach_opts, opts, .pin_path = pin);
	struct syscallbpf_attachment *att;
	struct syscallbpf_error err;

	if (load_and_hold_signals(obj, NULL))
		return -1;
	att = syscallbpf_object__attach_fd(obj, syscallbpf_cgroup__fd(cgroup), &opts, &err);
	if (!att && err.code == -EEXIST) {
		complain("\"%s\" is attached already: add --replace, or choose another --name",
			 basename(pin));
		return -1;
	}
	syscallbpf_attachment__close(att);
	return att ? 0 : report(&err);
}

/* The same path can be another cgroup, in another mount namespace. */
static int is_elsewhere(void *cgroup, const struct syscallbpf_link_info *link)
{
	return link->cgroup_id && link->cgroup_id != syscallbpf_cgroup__id(cgroup);
}

static int replace(struct syscallbpf_object *obj, struct syscallbpf_cgroup *cgroup, const char *pin,
		   bool fresh_maps)
{
	LIBBPF_OPTS(syscallbpf_replace_opts, opts, .fresh_maps = fresh_maps);
	struct syscallbpf_attachment *att = open_attachment(pin);
	struct syscallbpf_error err;
	int ret = -1;

	if (!att)
		return -1;
	if (strcmp(syscallbpf_attachment__cgroup_path(att), syscallbpf_cgroup__path(cgroup)) ||
	    syscallbpf_attachment__for_each_link(att, is_elsewhere, cgroup, NULL))
		complain("\"%s\" is attached to %s, not to %s: detach it, or choose another --name",
			 basename(pin), syscallbpf_attachment__cgroup_path(att),
			 syscallbpf_cgroup__path(cgroup));
	else if (!load_and_hold_signals(obj, fresh_maps ? NULL : att))
		ret = syscallbpf_attachment__replace(att, obj, &opts, &err) ? report(&err) : 0;
	syscallbpf_attachment__close(att);
	return ret;
}

static int attach(int argc, char **argv)
{
	bool replacing = false, fresh_maps = false;
	struct syscallbpf_cgroup *cgroup;
	struct settings settings = {};
	struct syscallbpf_object *obj;
	struct syscallbpf_error err;
	const char *name = NULL;
	char pin[PATH_MAX];
	int option, ret;

	while ((option = next_option(argc, argv, ":hn:s:r", options)) != -1) {
		if (option == 'n')
			name = optarg;
		else if (option == 's')
			settings_add(&settings, optarg);
		replacing |= option == 'r';
		fresh_maps |= option == 'f';
	}
	if (argc - optind != 2)
		exit_with_usage("name a BPF object and a cgroup's directory");
	if (fresh_maps && !replacing)
		exit_with_usage("--fresh-maps goes with --replace");

	obj = open_object(argv[optind], &settings);
	if (!obj)
		return EXIT_FAILURE;
	pin_path(pin, name ?: bpf_object__name(syscallbpf_object__bpf_object(obj)));
	cgroup = syscallbpf_cgroup__open(argv[optind + 1], &err);
	if (!cgroup)
		ret = report(&err);
	else if (replacing && !access(pin, F_OK))
		ret = replace(obj, cgroup, pin, fresh_maps);
	else
		ret = attach_new(obj, cgroup, pin);
	syscallbpf_cgroup__close(cgroup);
	syscallbpf_object__close(obj);
	return ret ? EXIT_FAILURE : EXIT_SUCCESS;
}

const struct command attach_command = {
	.name = "attach",
	.summary = "attach an object to a cgroup until it is detached",
	.usage = "[OPTION]... OBJECT CGROUP",
	.help = "Attach the programs of the BPF file OBJECT to the cgroup v2 directory CGROUP, all\n"
		"or nothing. They stay until \"syscallbpf detach\", CGROUP's removal or a reboot.\n\n"
		"  -n, --name NAME          the attachment's name; the default is the file's, up to\n"
		"                           its first dot\n" SET_HELP
		"  -r, --replace            if NAME is attached, take its place with no unhooked\n"
		"                           moment, keeping its maps\n"
		"      --fresh-maps         with --replace, keep no map and no global variable\n",
	.usage_status = EXIT_USAGE,
	.run = attach,
};
