// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <string.h>

#include "harness.h"
#include "program.h"
#include "puppet.h"
#include "puppet.skel.h"

static struct puppet_bpf *skeleton;
static int programs[SCRIPT_COUNT];
static bool attached[SCRIPT_COUNT];
static size_t pool_used;

static int index_of(const struct hook *hook)
{
	return hook->type - BPF_CGROUP_SYSCALL_BASE;
}

void puppet_load(void)
{
	struct bpf_program *program;

	skeleton = puppet_bpf__open();
	ASSERT(skeleton);
	object_load(skeleton->skeleton);
	bpf_object__for_each_program(program, skeleton->obj)
		programs[bpf_program__expected_attach_type(program) - BPF_CGROUP_SYSCALL_BASE] =
			bpf_program__fd(program);
}

int puppet_program(const struct hook *hook)
{
	return programs[index_of(hook)];
}

void puppet_set_live(bool live)
{
	__atomic_store_n(&skeleton->bss->live, live, __ATOMIC_SEQ_CST);
}

char *puppet_pool(void)
{
	return skeleton->bss->pool;
}

const struct script *puppet_report(const struct hook *hook)
{
	return &skeleton->bss->scripts[index_of(hook)];
}

struct script *puppet_script(const struct hook *hook)
{
	struct script *script = &skeleton->bss->scripts[index_of(hook)];

	/* A test that died in the middle of a call leaves them live. */
	puppet_set_live(false);
	memset(script, 0, offsetof(struct script, out) + 256);
	return script;
}

struct script *puppet_attach(const struct hook *hook)
{
	struct script *script = puppet_script(hook);

	if (!attached[index_of(hook)])
		keep_open(attach(puppet_program(hook), test_cgroup(), hook));
	attached[index_of(hook)] = true;
	return script;
}

void puppet_forget(void)
{
	for_each_hook(hook)
		if (attached[index_of(hook)])
			puppet_script(hook);
	pool_used = 0;
}

const struct field *script_field(const struct script *script, const char *name)
{
	const struct hook *hook =
		hook_of(BPF_CGROUP_SYSCALL_BASE + script - skeleton->bss->scripts);
	const struct field *field = field_named(hook, name);

	if (!field)
		FAIL("%s has no field %s", hook->name, name);
	return field;
}

long long script_seen(const struct script *script, const char *name)
{
	if (!script->hits)
		FAIL("no program ran that could have seen %s (%u did not match)", name,
		     script->runs);
	return field_get(script_field(script, name), script->seen);
}

void script_when(struct script *script, const char *name, long long value)
{
	field_put(script_field(script, name), script->when_mask, -1);
	field_put(script_field(script, name), script->when, value);
}

void script_change(struct script *script, const char *name, long long clear, long long add)
{
	const struct field *field = script_field(script, name);

	ASSERT_EQ(field->access, ACCESS_RW);
	field_put(field, script->clear, clear);
	field_put(field, script->add, add);
}

void script_set_bytes(struct script *script, const char *name, const void *bytes, size_t size)
{
	const struct field *field = script_field(script, name);

	ASSERT_EQ(field->access, ACCESS_RW);
	ASSERT_LE(size, field->size);
	memset((char *)script->clear + field->offset, 0xff, size);
	memcpy((char *)script->add + field->offset, bytes, size);
}

void script_answer(struct script *script, long long ret)
{
	SET(script, ret, ret);
	script->exits = true;
}

void script_when_data(struct script *script, const char *text)
{
	ASSERT_LT(strlen(text), sizeof(script->when_data));
	memcpy(script->when_data, text, strlen(text));
}

void script_set_address(struct script *script, struct address address)
{
	script_set_bytes(script, "ss_data", address.bytes, address.len);
	SET(script, addrlen, address.len);
}

void script_next_host(struct script *script)
{
	size_t last_byte = offsetof(struct sockaddr_in, sin_addr) + 3;

	((char *)script->add)[script_field(script, "ss_data")->offset + last_byte] = 1;
}

struct address script_seen_address(const struct script *script)
{
	struct address address = { .len = SEEN(script, addrlen) };

	memcpy(address.bytes, SEEN_BYTES(script, ss_data), sizeof(address.bytes));
	return address;
}

struct step *script_step(struct script *script, struct step step, const void *source)
{
	ASSERT_LT(script->step_count, SCRIPT_STEPS);
	if (source) {
		ASSERT_LT(pool_used + step.size, SCRIPT_POOL_SIZE);
		memcpy(puppet_pool() + pool_used, source, step.size);
		step.source = pool_used;
		pool_used += step.size;
	}
	/* No kfunc returns this, so a step that never ran cannot look like a success. */
	step.result = -0x10000;
	script->steps[script->step_count] = step;
	return &script->steps[script->step_count++];
}

struct step *script_read(struct script *script)
{
	struct step step = { .kind = STEP_READ, .size = SCRIPT_OUT_SIZE - 1 };

	return script_step(script, step, NULL);
}

struct step *script_object_path(struct script *script, unsigned int flags)
{
	struct step step = { .kind = STEP_OBJECT, .size = 4096, .len = flags };

	return script_step(script, step, NULL);
}

struct step *script_replace(struct script *script, size_t offset, size_t len, const void *bytes,
			    size_t size)
{
	struct step step = { .kind = STEP_REPLACE, .offset = offset, .len = len, .size = size };

	return script_step(script, step, bytes);
}

struct step *script_reply(struct script *script, const void *bytes, size_t size)
{
	return script_step(script, (struct step){ .kind = STEP_REPLY, .size = size }, bytes);
}

struct step *script_bind_first(struct script *script, struct address address)
{
	struct step step = { .kind = STEP_BIND, .size = address.len };

	return script_step(script, step, address.bytes);
}

struct step *script_add_dirent(struct script *script, const char *name, __u64 ino, int type)
{
	struct step step = { .kind = STEP_ADD, .size = strlen(name), .number = ino, .len = type };

	return script_step(script, step, name);
}
