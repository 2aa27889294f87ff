// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <err.h>
#include <glob.h>
#include <sched.h>
#include <stdio.h>

#include <bpf/bpf.h>

#include "builds.h"
#include "probes.skel.h"

struct build {
	const char *file;
	struct syscallbpf_object *obj;
	struct syscallbpf_error error;
	struct probes_bpf *skel;
};

struct run {
	void (*test)(void);
	struct build *build;
};

struct address_io *address;
struct text_io *text;
struct path_io *path;
struct cmsg_io *control;

const struct syscallbpf_inet setting = { .ip = SYSCALLBPF_IP4(198, 51, 100, 7), .port = 77 };

static struct build builds[16];
static size_t build_count;
static struct build *current;

static void find_builds(void)
{
	static glob_t found;

	if (glob(PROBE_BUILDS "/*.bpf.o", 0, NULL, &found) || found.gl_pathc > ARRAY_SIZE(builds))
		errx(1, "%s does not hold the builds of the probes; use tools/test bpf-headers",
		     PROBE_BUILDS);
	for (; build_count < found.gl_pathc; build_count++)
		builds[build_count].file = found.gl_pathv[build_count];
}

static void run_test(const void *arg)
{
	const struct run *run = arg;

	current = run->build;
	if (current->error.code)
		FAIL("%s", current->error.message);
	srandom(test_seed() * ARRAY_SIZE(builds) + (current - builds));
	memset(current->skel->bss, 0, sizeof(*current->skel->bss));
	address = &current->skel->bss->address;
	text = &current->skel->bss->text;
	path = &current->skel->bss->path;
	control = &current->skel->bss->control;
	run->test();
}

void add_for_each_build(void (*test)(void), const char *name)
{
	if (!build_count)
		find_builds();
	for (size_t i = 0; i < build_count; i++) {
		const char *file = basename(builds[i].file);
		struct run *run = malloc(sizeof(*run));

		if (!run)
			err(1, "malloc");
		*run = (struct run){ test, &builds[i] };
		test_add(run_test, run, (struct test_opts){}, "%s/%.*s", name,
			 (int)strcspn(file, "."), file);
	}
}

unsigned int below(unsigned int limit)
{
	return random() % limit;
}

void randomize(void *bytes, size_t size)
{
	for (size_t i = 0; i < size; i++)
		((unsigned char *)bytes)[i] = random();
}

static struct syscallbpf_program *find_probe(const char *name)
{
	struct syscallbpf_program *prog;
	struct syscallbpf_error error;

	prog = syscallbpf_object__find_program(current->obj, name, &error);
	if (!prog)
		FAIL("%s", error.message);
	return prog;
}

int run_probe(const char *name, void *ctx, size_t size, struct data *data)
{
	LIBBPF_OPTS(syscallbpf_test_run_opts, opts);
	struct syscallbpf_error error;
	int verdict;

	if (data) {
		opts.data_in = data->len ? data->bytes : NULL;
		opts.data_size_in = data->len;
		opts.data_out = data->bytes;
		opts.data_size_out = BPF_SYSCALL_MAX_DATA;
	}
	verdict = syscallbpf_program__test_run(find_probe(name), ctx, size, &opts, &error);
	if (verdict < 0)
		FAIL("%s", error.message);
	if (data) {
		data->len = opts.data_size_out;
		data->bytes[data->len] = 0;
	}
	return verdict;
}

struct bpf_link *attach_probe(const char *name)
{
	struct bpf_program *prog = syscallbpf_program__bpf_program(find_probe(name));
	struct bpf_link *link = bpf_program__attach_cgroup(prog, test_cgroup());

	ASSERT(link);
	return link;
}

int probe_map_fd(const char *name)
{
	return ASSERT_OK(bpf_object__find_map_fd_by_name(current->skel->obj, name));
}

/* Users need the verifier's million instructions for their own code. The count repeats exactly. */
HELPER_TEST(no_probe_takes_much_of_the_verifiers_budget)
{
	struct bpf_program *prog;

	bpf_object__for_each_program(prog, current->skel->obj) {
		struct bpf_prog_info info = {};
		__u32 size = sizeof(info);

		test_context("%s", bpf_program__name(prog));
		ASSERT_OK(bpf_obj_get_info_by_fd(bpf_program__fd(prog), &info, &size));
		ASSERT_LT(info.verified_insns, 20000);
	}
}

static void load(struct build *build)
{
	static char image[1 << 20];
	FILE *file = fopen(build->file, "re");
	struct bpf_object_skeleton *skeleton;

	build->skel = calloc(1, sizeof(*build->skel));
	if (!file || !build->skel || probes_bpf__create_skeleton(build->skel))
		err(1, "%s", build->file);
	skeleton = build->skel->skeleton;
	skeleton->data = image;
	skeleton->data_sz = fread(image, 1, sizeof(image), file);
	fclose(file);
	if (bpf_object__open_skeleton(skeleton, NULL))
		err(1, "%s", build->file);

	build->skel->rodata->setting = setting;
	build->skel->rodata->target = setting;
	build->skel->rodata->target_port = setting.port;
	strcpy(build->skel->rodata->target_folder, "/set");
	build->obj = syscallbpf_object__from_skeleton(skeleton, &build->error);
	if (build->obj)
		syscallbpf_object__load(build->obj, &build->error);
}

static const char *load_builds(void)
{
	for (size_t i = 0; i < build_count; i++)
		load(&builds[i]);
	return NULL;
}

int main(int argc, char **argv)
{
	return test_main(argc, argv,
			 &(struct test_suite){ .setup = load_builds, .unshare = CLONE_NEWNET });
}
