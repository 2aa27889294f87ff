// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/*
 * Reports calls, and changes nothing. One copy runs below the traced object's cgroup and one above,
 * so that between them they see each context before and after the object's programs.
 */
#include <syscallbpf.bpf.h>

#include "event.h"

#define AUDIT_ARCH_64BIT 0x80000000
#define MAX_SOCKADDR 128

char LICENSE[] SEC("license") = "Dual BSD/GPL";

const volatile bool after;
const volatile __u32 string_limit = 32;
__u64 lost;

/* The programs run with preemption off, so one event a CPU is being built at any time. */
struct scratch {
	__u8 bytes[sizeof(struct trace_event) + TRACE_CONTEXT_SIZE + TRACE_MAX_BLOBS +
		   sizeof(struct trace_blob) + TRACE_MAX_BLOB];
} __attribute__((aligned(8)));

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct scratch);
} scratch SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 2 * BPF_SYSCALL_RAW_NRS);
	__type(key, __u32);
	__type(value, struct trace_plan);
} plans SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 16 << 20);
} events SEC(".maps");

#include "signals.bpf.h"

static __always_inline struct trace_event *current_event(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&scratch, &zero);
}

static __always_inline struct trace_event *start_event(int hook, __u32 context_size)
{
	struct trace_event *event = current_event();

	if (event) {
		event->tid = bpf_get_current_pid_tgid();
		event->hook = hook;
		event->after = after;
		event->context_size = context_size;
		event->size = context_size;
	}
	return event;
}

static __always_inline int send_event(struct trace_event *event)
{
	__u64 size = sizeof(*event) + event->size;

	barrier_var(size);
	if (size > sizeof(struct scratch) || bpf_ringbuf_output(&events, event, size, 0))
		__sync_fetch_and_add(&lost, 1);
	return BPF_SYSCALL_PASS;
}

static __always_inline struct trace_blob *start_blob(struct trace_event *event)
{
	__u64 used;

	if (!event)
		return NULL;
	used = event->size;
	barrier_var(used);
	return used > TRACE_CONTEXT_SIZE + TRACE_MAX_BLOBS ? NULL : (void *)event->data + used;
}

static __always_inline void end_blob(struct trace_event *event, struct trace_blob *blob, __u32 arg,
				     __u32 len, bool cut)
{
	blob->arg = arg;
	blob->len = len;
	blob->cut = cut;
	event->size += sizeof(*blob) + ((len + 7) & ~7);
}

/* Global functions, which the verifier checks once. */
__noinline int add_bytes(__u32 arg, __u64 address, __u64 len, __u64 limit)
{
	struct trace_event *event = current_event();
	struct trace_blob *blob = start_blob(event);
	__u64 size = len < limit ? len : limit;

	barrier_var(size);
	if (!blob || size > TRACE_MAX_BLOB ||
	    (size && bpf_probe_read_user(blob->bytes, size, (void *)address)))
		return -1;
	end_blob(event, blob, arg, size, size < len);
	return 0;
}

__noinline int add_string(__u32 arg, __u64 address, __u64 limit)
{
	struct trace_event *event = current_event();
	struct trace_blob *blob = start_blob(event);
	long len;

	if (!blob)
		return -1;
	len = bpf_probe_read_user_str(blob->bytes, TRACE_MAX_BLOB, (void *)address);
	if (len < 0)
		return -1;
	/* The NUL is counted, except in an empty string. */
	len -= len > 0;
	end_blob(event, blob, arg, (__u64)len < limit ? (__u64)len : limit, (__u64)len > limit);
	return 0;
}

/* Word @index at @address, in the caller's word size. Sets `*failed` if it cannot be read. */
static __always_inline __u64 read_word(__u64 address, __u64 index, bool wide, bool *failed)
{
	__u64 word = 0;

	if (wide ? bpf_probe_read_user(&word, 8, (void *)(address + 8 * index)) :
		   bpf_probe_read_user(&word, 4, (void *)(address + 4 * index)))
		*failed = true;
	return word;
}

/* An array's blobs end with an empty one, which is cut if the array went on or was unreadable. */
struct walk {
	__u64 array;
	__u64 count;
	__u64 bytes_left;
	__u32 arg;
	bool wide;
};

static long add_next_string(__u32 index, void *ctx)
{
	const struct walk *walk = ctx;
	bool failed = false;
	__u64 address = read_word(walk->array, index, walk->wide, &failed);

	if (address && index < TRACE_MAX_ELEMENTS && !add_string(walk->arg, address, string_limit))
		return 0;
	add_bytes(walk->arg, 0, failed || address, 0);
	return 1;
}

static long add_next_buffer(__u32 index, void *ctx)
{
	struct walk *walk = ctx;
	bool failed = index == TRACE_MAX_ELEMENTS;

	if (index < walk->count && !failed) {
		__u64 address = read_word(walk->array, 2ULL * index, walk->wide, &failed);
		__u64 len = read_word(walk->array, 2ULL * index + 1, walk->wide, &failed);

		len = len < walk->bytes_left ? len : walk->bytes_left;
		walk->bytes_left -= len;
		if (!failed && !add_bytes(walk->arg, address, len, string_limit))
			return 0;
	}
	add_bytes(walk->arg, 0, index < walk->count, 0);
	return 1;
}

__noinline int add_vector(__u32 arg, __u64 array, __u64 count, __u64 bytes, bool wide)
{
	struct walk walk = { array, count, bytes, arg, wide };

	return bpf_loop(TRACE_MAX_ELEMENTS + 1, add_next_buffer, &walk, 0);
}

__noinline int add_message(__u32 arg, __u64 header, __u64 bytes, bool wide)
{
	bool failed = false;
	__u64 name = read_word(header, 0, wide, &failed);
	__u32 name_len = read_word(header, 1, wide, &failed);
	__u64 array = read_word(header, 2, wide, &failed);
	__u64 count = read_word(header, 3, wide, &failed);

	if (failed || add_bytes(arg, name, name ? name_len : 0, MAX_SOCKADDR))
		return -1;
	return add_vector(arg, array, count, bytes, wide);
}

__noinline int add_argument(__u32 arg, __u32 capture, __u32 size)
{
	struct trace_event *event = current_event();
	const struct bpf_cgroup_syscall_raw *call;
	__u64 index = arg, address, next, bytes;
	__u32 len = 0;
	bool wide;

	barrier_var(index);
	if (!event || index >= TRACE_ARGS)
		return 0;
	call = (void *)event->data;
	address = call->args[index];
	next = call->args[index + 1];
	wide = call->arch & AUDIT_ARCH_64BIT;
	bytes = capture >= TRACE_OUT_BUFFER ? (__u64)call->ret : ~0ULL;
	if (!address || (capture >= TRACE_OUT_BUFFER &&
			 (event->hook == BPF_CGROUP_SYSCALL_RAW || call->ret < 0)))
		return 0;

	switch (capture) {
	case TRACE_STRING:
	case TRACE_OUT_STRING:
		return add_string(arg, address, TRACE_MAX_BLOB);
	case TRACE_STRINGS:
		return bpf_loop(TRACE_MAX_ELEMENTS + 1, add_next_string,
				&(struct walk){ .array = address, .arg = arg, .wide = wide }, 0);
	case TRACE_VECTOR:
	case TRACE_OUT_VECTOR:
		return add_vector(arg, address, next, bytes, wide);
	case TRACE_MESSAGE:
	case TRACE_OUT_MESSAGE:
		return add_message(arg, address, bytes, wide);
	case TRACE_BUFFER:
		return add_bytes(arg, address, next, string_limit);
	case TRACE_SIZED:
		return add_bytes(arg, address, (__u32)next, MAX_SOCKADDR);
	case TRACE_FIXED:
	case TRACE_OUT_FIXED:
		return add_bytes(arg, address, size, size);
	case TRACE_OUT_BUFFER:
		return add_bytes(arg, address, bytes < next ? bytes : next, string_limit);
	case TRACE_OUT_SIZED:
		bpf_probe_read_user(&len, sizeof(len), (void *)next);
		return add_bytes(arg, address, len, MAX_SOCKADDR);
	default:
		return 0;
	}
}

/* On exit the inputs are copied again: a page that was never touched cannot be read on entry. */
__noinline int add_arguments(__u32 arch, __u32 nr)
{
	__u32 key = arch & AUDIT_ARCH_64BIT ? nr : BPF_SYSCALL_RAW_NRS + nr;
	const struct trace_plan *plan;

	plan = nr < BPF_SYSCALL_RAW_NRS ? bpf_map_lookup_elem(&plans, &key) : NULL;
	if (!plan)
		return 0;
#pragma unroll
	for (int i = 0; i < TRACE_ARGS; i++) {
		if (plan->args[i].capture)
			add_argument(i, plan->args[i].capture, plan->args[i].size);
	}
	return 0;
}

#define COPY(kind, type, name, n, entry, exit, text) COPY_##kind(name)
#define COPY_VAL(name) copy->name = syscallbpf_get(ctx, name);
#define COPY_LEN(name) COPY_VAL(name)
#define COPY_SOCK(name)
#define COPY_ARRAY(name) \
	bpf_probe_read_kernel(copy->name, sizeof(copy->name), syscallbpf_array_ro(ctx, name));

#define PROGRAM(fields, name, attach_type, kfuncs)                                             \
	SEC("cgroup/syscall_" #name)                                                           \
	int trace_##name(struct bpf_cgroup_syscall_##name *ctx)                                \
	{                                                                                      \
		struct trace_event *event = start_event(attach_type, (sizeof(*ctx) + 7) & ~7); \
		struct bpf_cgroup_syscall_##name *copy;                                        \
                                                                                               \
		_Static_assert(sizeof(*ctx) <= TRACE_CONTEXT_SIZE, "the context must fit");    \
		if (!event)                                                                    \
			return BPF_SYSCALL_PASS;                                               \
		copy = (void *)event->data;                                                    \
		fields(COPY);                                                                  \
		return finish(ctx, event, attach_type, kfuncs);                                \
	}

static __always_inline int finish(void *ctx, struct trace_event *event, int hook, __u32 kfuncs)
{
	if (hook == BPF_CGROUP_SYSCALL_RAW || hook == BPF_CGROUP_SYSCALL_RAW_EXIT) {
		const struct bpf_cgroup_syscall_raw *call = (void *)event->data;

		note_home();
		add_arguments(call->arch, call->nr);
	} else if (kfuncs & BPF_SYSCALL_CAN_READ) {
		struct trace_blob *blob = start_blob(event);
		int len = blob ? bpf_syscall_data_read(ctx, 0, blob->bytes, TRACE_MAX_BLOB) : -1;

		if (len >= 0)
			end_blob(event, blob, TRACE_ARGS, len, len == TRACE_MAX_BLOB);
	}
	return send_event(event);
}

#define STEP(name, NAME, id, kfuncs, ...) \
	PROGRAM(BPF_SYSCALL_FIELDS_##name, name, BPF_CGROUP_SYSCALL_##NAME, kfuncs)
#define HOOK(name, NAME, id, entry, exit)                                          \
	PROGRAM(BPF_SYSCALL_FIELDS_##name, name, BPF_CGROUP_SYSCALL_##NAME, entry) \
	PROGRAM(BPF_SYSCALL_FIELDS_##name, name##_exit, BPF_CGROUP_SYSCALL_##NAME##_EXIT, exit)

BPF_CGROUP_SYSCALL_HOOKS(HOOK, STEP)
