/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/**
 * @file
 * The interface of libsyscallbpf.
 */
/**
 * @mainpage
 * Loads eBPF programs that rewrite or answer syscalls, and attaches them to cgroups.
 *
 * The conventions are libbpf's. A function that returns an `int` fails with a negative errno; one
 * that returns a pointer fails with NULL. Both also set `errno`, and describe the failure in their
 * last argument, a struct syscallbpf_error, unless that is NULL. Option structs start with their
 * size, are declared with `LIBBPF_OPTS()`, and may be NULL for the defaults. Closing NULL does
 * nothing. Every descriptor that the library opens is close-on-exec.
 *
 * The library has no global state and never prints. libbpf, which it calls, prints warnings to
 * stderr until the application calls `libbpf_set_print()`.
 *
 * Any function may be called from several threads at once, on the same handle too, with three
 * exceptions: nothing else may use a handle while or after it is closed, one thread at a time may
 * poll a struct syscallbpf_events, and a struct syscallbpf_relay belongs to the thread that opened it.
 */
#ifndef SYSCALLBPF_H
#define SYSCALLBPF_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

#include <bpf/libbpf.h>
#include <linux/bpf_cgroup_syscall.h>

#ifdef __cplusplus
extern "C" {
#endif

/** @cond */
#define SYSCALLBPF_API __attribute__((visibility("default")))
/** @endcond */

/**
 * @defgroup errors Errors and version
 * @{
 */

/** Why a call failed. It needs no initialising or freeing, and its size will never change. */
struct syscallbpf_error {
	int code; /**< The negative errno. */
	char message[1020]; /**< The thing, the cause and the cure, with no final newline. */
};

/** @return The library's version, as a static string such as "0.1.0". */
SYSCALLBPF_API const char *syscallbpf_version(void);

/**
 * @}
 * @defgroup hooks Hooks and the running kernel
 * A hook is known by its attach type, such as `BPF_CGROUP_SYSCALL_BIND_EXIT`.
 * @{
 */

/**
 * Walks the hooks that this library knows.
 * @param hook The previous hook, or 0 to start.
 * @return The next hook, or 0 after the last.
 */
SYSCALLBPF_API int syscallbpf_hook_next(int hook);

/** Runs the next statement with the `int` @p hook set to each hook in turn. */
#define syscallbpf_for_each_hook(hook) for ((hook) = 0; ((hook) = syscallbpf_hook_next(hook));)

/** @return The static name of @p hook, such as "bind_exit", or NULL if it is unknown. */
SYSCALLBPF_API const char *syscallbpf_hook_name(int hook);

/** @return The hook called @p name, or -ENOENT with the nearest name in @p err. */
SYSCALLBPF_API int syscallbpf_hook_by_name(const char *name, struct syscallbpf_error *err);

/**
 * Writes the name of syscall @p nr of the ABI @p arch, both as a raw context has them, to the
 * @p size bytes at @p name.
 * @return 0, -ENOENT for an unknown syscall, or -ERANGE if the name does not fit.
 */
SYSCALLBPF_API int syscallbpf_syscall_name(__u32 arch, int nr, char *name, size_t size);

/** What the running kernel offers. */
struct syscallbpf_kernel;

/**
 * Looks for the syscall hooks in the running kernel. This needs no privilege.
 * @return A handle for syscallbpf_kernel__close(). Fails with EOPNOTSUPP on a kernel without them.
 */
SYSCALLBPF_API struct syscallbpf_kernel *syscallbpf_kernel__open(struct syscallbpf_error *err);

/** @return The value of `BPF_PROG_TYPE_CGROUP_SYSCALL` in @p kernel. */
SYSCALLBPF_API int syscallbpf_kernel__prog_type(const struct syscallbpf_kernel *kernel);

/**
 * Probes for @p hook by loading an empty program.
 * @return 1 if @p kernel has it, 0 if not, or -EPERM without CAP_SYS_ADMIN.
 */
SYSCALLBPF_API int syscallbpf_kernel__has_hook(const struct syscallbpf_kernel *kernel, int hook,
					       struct syscallbpf_error *err);

/** Frees @p kernel. */
SYSCALLBPF_API void syscallbpf_kernel__close(struct syscallbpf_kernel *kernel);

/**
 * @}
 * @defgroup objects Objects
 * An object is opened, configured, loaded once, and then attached any number of times.
 *
 * Its syscall programs are in the sections `cgroup/syscall_<hook>`, and
 * `cgroup/syscall_raw[_exit]/<syscall>[,<syscall>...]`. A final `?` makes a program optional. Any
 * other section is libbpf's business. Opening checks the sections and the context types, and needs
 * neither privilege nor the patched kernel.
 * @{
 */

/** A BPF object file, with its programs and maps. */
struct syscallbpf_object;

/**
 * Opens the ELF file at @p path, with libbpf's own @p opts.
 * @return An object for syscallbpf_object__close(). Fails with ENOEXEC if the file is not a whole
 *         BPF object, and with EINVAL for a wrong section or context type.
 */
SYSCALLBPF_API struct syscallbpf_object *syscallbpf_object__open_file(
	const char *path, const struct bpf_object_open_opts *opts, struct syscallbpf_error *err);

/** Like syscallbpf_object__open_file(), for the @p size bytes at @p data, which it copies. */
SYSCALLBPF_API struct syscallbpf_object *syscallbpf_object__open_mem(
	const void *data, size_t size, const struct bpf_object_open_opts *opts,
	struct syscallbpf_error *err);

/**
 * Adopts @p bpf, which is open and not loaded. The caller still owns it, and closes it after the
 * result.
 */
SYSCALLBPF_API struct syscallbpf_object *syscallbpf_object__from_bpf_object(
	struct bpf_object *bpf, struct syscallbpf_error *err);

/**
 * Adopts a bpftool skeleton: pass `skel->skeleton` after `x_bpf__open()`, then load and attach
 * through this library in place of `x_bpf__load()` and `x_bpf__attach()`. `skel->maps`,
 * `skel->rodata`, `skel->bss` and the rest work as usual. The caller still owns @p skeleton, and
 * destroys it after closing the result.
 */
SYSCALLBPF_API struct syscallbpf_object *syscallbpf_object__from_skeleton(
	struct bpf_object_skeleton *skeleton, struct syscallbpf_error *err);

/** Frees @p obj. Its attachments stay in force and stay usable. */
SYSCALLBPF_API void syscallbpf_object__close(struct syscallbpf_object *obj);

/** @return libbpf's view of @p obj, borrowed, for calls such as `bpf_map__set_max_entries()`. */
SYSCALLBPF_API struct bpf_object *syscallbpf_object__bpf_object(
	const struct syscallbpf_object *obj);

/**
 * Sets the global variable @p name to the @p size bytes at @p value. After loading, the programs
 * see the change at once, and a `const` variable can no longer be set.
 * @return 0, -ENOENT, -EINVAL if @p size is not the variable's, or -EROFS.
 */
SYSCALLBPF_API int syscallbpf_object__set_global(struct syscallbpf_object *obj, const char *name,
						 const void *value, size_t size,
						 struct syscallbpf_error *err);

/** Reads the global variable @p name. Fails as syscallbpf_object__set_global() does. */
SYSCALLBPF_API int syscallbpf_object__get_global(struct syscallbpf_object *obj, const char *name,
						 void *value, size_t size,
						 struct syscallbpf_error *err);

/**
 * Creates the maps of @p obj and loads its programs, except optional ones whose hook the kernel
 * lacks. As in libbpf, an object that the kernel has refused can only be closed.
 * @return 0; -EOPNOTSUPP if the kernel lacks a hook or the whole patch; -EPERM without
 *         CAP_SYS_ADMIN; or the verifier's error, with its reason and source line in @p err.
 */
SYSCALLBPF_API int syscallbpf_object__load(struct syscallbpf_object *obj,
					   struct syscallbpf_error *err);

/**
 * @return How many programs attaching the loaded @p obj puts in force. Those that are off, skipped,
 *         in a tail-call table or of a kind with no place of its own do not count.
 */
SYSCALLBPF_API int syscallbpf_object__link_count(struct syscallbpf_object *obj,
						 struct syscallbpf_error *err);

/** @return The verifier's log of a refused load, owned by @p obj, or "" if there is none. */
SYSCALLBPF_API const char *syscallbpf_object__verifier_log(struct syscallbpf_object *obj);

/**
 * @}
 * @defgroup programs Programs
 * @{
 */

/** A syscall program. Its object owns it. */
struct syscallbpf_program;

/** @return The syscall program whose function is called @p name. Fails with ENOENT. */
SYSCALLBPF_API struct syscallbpf_program *syscallbpf_object__find_program(
	struct syscallbpf_object *obj, const char *name, struct syscallbpf_error *err);

/** @return The syscall program after @p prev, the first if that is NULL, or NULL at the end. */
SYSCALLBPF_API struct syscallbpf_program *syscallbpf_object__next_program(
	struct syscallbpf_object *obj, struct syscallbpf_program *prev);

/** Runs the next statement with @p prog set to each syscall program of @p obj in turn. */
#define syscallbpf_object__for_each_program(prog, obj) \
	for ((prog) = NULL; ((prog) = syscallbpf_object__next_program(obj, prog));)

/** @return libbpf's view of @p prog, for calls such as `bpf_program__set_autoload()`. */
SYSCALLBPF_API struct bpf_program *syscallbpf_program__bpf_program(
	const struct syscallbpf_program *prog);

/** @return The hook of @p prog. */
SYSCALLBPF_API int syscallbpf_program__hook(const struct syscallbpf_program *prog);

/**
 * Says whether loading may skip @p prog on a kernel that lacks its hook.
 * @return 0, or -EBUSY after loading.
 */
SYSCALLBPF_API int syscallbpf_program__set_optional(struct syscallbpf_program *prog, bool optional,
						    struct syscallbpf_error *err);

/** @return Whether loading skipped @p prog because the kernel lacks its hook. */
SYSCALLBPF_API bool syscallbpf_program__skipped(const struct syscallbpf_program *prog);

/**
 * Chooses the syscalls of the raw program @p prog, in place of those in its section. @p names is a
 * list such as "read,write", or NULL for all. A name covers its 32-bit numbers too.
 * @return 0, -ENOENT for an unknown name, -EINVAL for a typed program, or -EBUSY after loading.
 */
SYSCALLBPF_API int syscallbpf_program__set_syscalls(struct syscallbpf_program *prog,
						    const char *names,
						    struct syscallbpf_error *err);

/** The variable-length data of a test run: a path, control messages, an option's value... */
struct syscallbpf_test_run_opts {
	size_t sz; /**< The size of this struct. */
	const void *data_in; /**< The hook's data. */
	size_t data_size_in; /**< Its length. */
	void *data_out; /**< Receives the program's replies, or else the data as it left it. */
	size_t data_size_out; /**< The room in data_out; on return, the length. */
};

/**
 * Runs the loaded program @p prog once on the made-up context @p ctx, of @p ctx_size bytes, and
 * leaves the program's changes there. No syscall is made. A socket field holds a descriptor, or 0
 * for a fresh TCP socket where the hook always has one.
 * @return BPF_SYSCALL_PASS or BPF_SYSCALL_EXIT; -EINVAL if @p ctx_size is not the hook's; or
 *         -ENOSPC if data_out is too small.
 */
SYSCALLBPF_API int syscallbpf_program__test_run(struct syscallbpf_program *prog, void *ctx,
						size_t ctx_size,
						struct syscallbpf_test_run_opts *opts,
						struct syscallbpf_error *err);

/**
 * @}
 * @defgroup attachments Attachments
 * An attachment is the links of one object to one cgroup. It ends when it is closed or its process
 * does, unless it is pinned.
 * @{
 */

/** An object's programs, in force on a cgroup and its descendants. */
struct syscallbpf_attachment;

/** Where the syscallbpf command keeps its pins. */
#define SYSCALLBPF_PIN_ROOT "/sys/fs/bpf/syscallbpf"

/** How to attach. */
struct syscallbpf_attach_opts {
	size_t sz; /**< The size of this struct. */
	const char *pin_path; /**< Also pin there, as part of the same all or nothing. */
	/** Leave out the programs that act on the whole system, as for an object's second cgroup. */
	bool cgroup_only;
	__u8 reserved[sizeof(size_t) - 1]; /**< Zero. */
};

/**
 * Attaches the loaded object @p obj to the cgroup v2 directory @p cgroup_path, all or nothing.
 *
 * Syscall programs and stock cgroup programs go on the cgroup, in the object's order. `sk_lookup`
 * programs go on the caller's network namespace, and those that a skeleton would attach (LSM,
 * tracing) on the whole system. Programs with no place of their own (tc, `SEC("syscall")`), those
 * in a tail-call table, and those with `bpf_program__set_autoattach()` off, are left to the caller.
 *
 * @return An attachment for syscallbpf_attachment__close(). Fails with EMEDIUMTYPE if the
 *         directory is not a v2 cgroup, E2BIG if a hook is full, and as pinning does.
 */
SYSCALLBPF_API struct syscallbpf_attachment *syscallbpf_object__attach(
	struct syscallbpf_object *obj, const char *cgroup_path,
	const struct syscallbpf_attach_opts *opts, struct syscallbpf_error *err);

/** Like syscallbpf_object__attach(), for the open directory @p cgroup_fd, still the caller's. */
SYSCALLBPF_API struct syscallbpf_attachment *syscallbpf_object__attach_fd(
	struct syscallbpf_object *obj, int cgroup_fd, const struct syscallbpf_attach_opts *opts,
	struct syscallbpf_error *err);

/**
 * Attaches the cgroup programs of @p att to @p cgroup_fd as well, with the same maps. With a
 * reopened pin, this needs no object file and loads nothing.
 * @return A new, independent attachment. Fails as syscallbpf_object__attach() does.
 */
SYSCALLBPF_API struct syscallbpf_attachment *syscallbpf_attachment__copy(
	struct syscallbpf_attachment *att, int cgroup_fd, const struct syscallbpf_attach_opts *opts,
	struct syscallbpf_error *err);

/** Frees @p att. That detaches it, unless it is pinned or a forked child still holds it. */
SYSCALLBPF_API void syscallbpf_attachment__close(struct syscallbpf_attachment *att);

/**
 * Takes the programs of @p att off their cgroup now, whoever else holds them, and removes its pin.
 * The handle still has to be closed.
 * @return 0, or -ESTALE if another handle has since replaced or removed the pin.
 */
SYSCALLBPF_API int syscallbpf_attachment__detach(struct syscallbpf_attachment *att,
						 struct syscallbpf_error *err);

/**
 * Pins the links, programs and maps of @p att in the new directory @p path, which appears whole or
 * not at all. Its parent is created if it is missing.
 * @return 0, -EEXIST, -EBUSY if @p att has a pin, or -EMEDIUMTYPE if @p path is not on a bpffs.
 */
SYSCALLBPF_API int syscallbpf_attachment__pin(struct syscallbpf_attachment *att, const char *path,
					      struct syscallbpf_error *err);

/**
 * Reopens the attachment pinned at @p path.
 * @return A handle for syscallbpf_attachment__close(). Fails with ENOENT, with EMEDIUMTYPE if
 *         @p path is something else, and with EPROTO if a later release wrote a newer format.
 */
SYSCALLBPF_API struct syscallbpf_attachment *syscallbpf_attachment__open(
	const char *path, struct syscallbpf_error *err);

/** Receives the @p path of one pin. Anything but 0 ends the walk and becomes its result. */
typedef int (*syscallbpf_pin_fn)(void *ctx, const char *path);

/**
 * Calls @p fn with @p ctx for each pinned attachment in the directory @p root, in name order. A
 * missing directory has none.
 * @return 0, a negative errno, or what ended the walk.
 */
SYSCALLBPF_API int syscallbpf_list_pins(const char *root, syscallbpf_pin_fn fn, void *ctx,
					struct syscallbpf_error *err);

/**
 * Like syscallbpf_object__load(), but each map of @p att with the same name is kept, so that @p obj
 * can replace @p att. Between the two, fill the new maps and tail-call tables.
 * @return 0, -EINVAL if a map's definition changed, or an error of loading.
 */
SYSCALLBPF_API int syscallbpf_object__load_for(struct syscallbpf_object *obj,
					       struct syscallbpf_attachment *att,
					       struct syscallbpf_error *err);

/** How to replace. */
struct syscallbpf_replace_opts {
	size_t sz; /**< The size of this struct. */
	bool fresh_maps; /**< Keep no map and no global variable. */
	__u8 reserved[sizeof(size_t) - 1]; /**< Zero. */
};

/**
 * Puts the programs of @p obj in place of those of @p att, and updates its pin. On failure the old
 * programs stay in force.
 *
 * No hook that both objects use is ever without a program. Each is switched in one step, unless
 * its list of programs or syscalls changed: then the new programs start before the old ones stop.
 * A call in flight may meet an old entry program and a new exit program.
 *
 * If @p obj is not loaded, this calls syscallbpf_object__load_for(). Each writable global with the
 * same name and size keeps its value, unless syscallbpf_object__set_global() has set it. The object
 * can then replace other attachments that shared their maps with @p att.
 *
 * @return 0; -EINVAL if a map's definition changed, or a loaded @p obj has maps of its own;
 *         -ESTALE as for syscallbpf_attachment__detach(); or an error of loading or attaching.
 */
SYSCALLBPF_API int syscallbpf_attachment__replace(struct syscallbpf_attachment *att,
						  struct syscallbpf_object *obj,
						  const struct syscallbpf_replace_opts *opts,
						  struct syscallbpf_error *err);

/** One attached program. */
struct syscallbpf_link_info {
	size_t sz; /**< The size of this struct in the running library, which may append fields. */
	const char *program; /**< The name of its function. */
	const char *section; /**< Its section, with the calls that it selects. */
	int hook; /**< Its hook, or 0 if it is not a syscall program. */
	__u32 prog_id; /**< The kernel's id of the program. */
	__u32 link_id; /**< The kernel's id of the link. */
	__u32 reserved; /**< Zero. */
	__u64 cgroup_id; /**< Its cgroup; 0 if that was removed, or for a system-wide program. */
};

/** Receives one link, valid during the call. Anything but 0 ends the walk and is its result. */
typedef int (*syscallbpf_link_fn)(void *ctx, const struct syscallbpf_link_info *link);

/**
 * Calls @p fn with @p ctx for each link of @p att, in order. @p fn must not use @p att.
 * @return 0, a negative errno, or what ended the walk.
 */
SYSCALLBPF_API int syscallbpf_attachment__for_each_link(struct syscallbpf_attachment *att,
							syscallbpf_link_fn fn, void *ctx,
							struct syscallbpf_error *err);

/** @return The name of the object in @p att, valid until @p att is closed. */
SYSCALLBPF_API const char *syscallbpf_attachment__object_name(struct syscallbpf_attachment *att);

/** @return The path that the cgroup of @p att had when it was attached, owned by @p att. */
SYSCALLBPF_API const char *syscallbpf_attachment__cgroup_path(
	const struct syscallbpf_attachment *att);

/**
 * Finds any loaded program of @p att, attached or not, by the @p name of its function.
 * @return A new descriptor, which the caller closes, or -ENOENT.
 */
SYSCALLBPF_API int syscallbpf_attachment__open_program(struct syscallbpf_attachment *att,
						       const char *name,
						       struct syscallbpf_error *err);

/** Like syscallbpf_object__set_global(), on the running programs of @p att. */
SYSCALLBPF_API int syscallbpf_attachment__set_global(struct syscallbpf_attachment *att,
						     const char *name, const void *value,
						     size_t size, struct syscallbpf_error *err);

/** Like syscallbpf_object__get_global(), on the running programs of @p att. */
SYSCALLBPF_API int syscallbpf_attachment__get_global(struct syscallbpf_attachment *att,
						     const char *name, void *value, size_t size,
						     struct syscallbpf_error *err);

/**
 * @}
 * @defgroup maps Maps
 * Every key and value comes with its size, and a size that is not the map's fails with -EINVAL. A
 * per-CPU value is one value for each possible CPU, each rounded up to 8 bytes.
 * @{
 */

/** A map that exists in the kernel. */
struct syscallbpf_map;

/** @return The map @p name of the loaded object @p obj, which owns it. Fails with ENOENT. */
SYSCALLBPF_API struct syscallbpf_map *syscallbpf_object__find_map(struct syscallbpf_object *obj,
								  const char *name,
								  struct syscallbpf_error *err);

/** @return The map @p name of @p att, valid until @p att is closed. Fails with ENOENT. */
SYSCALLBPF_API struct syscallbpf_map *syscallbpf_attachment__find_map(
	struct syscallbpf_attachment *att, const char *name, struct syscallbpf_error *err);

/**
 * Walks the maps of @p att. Those that hold global variables are named after their section, such
 * as ".bss".
 * @return The map after @p prev, the first if that is NULL, or NULL at the end. errno is then 0,
 *         unless the walk failed.
 */
SYSCALLBPF_API struct syscallbpf_map *syscallbpf_attachment__next_map(
	struct syscallbpf_attachment *att, const struct syscallbpf_map *prev);

/**
 * Opens only the map @p name of the attachment pinned at @p path, in a handful of syscalls.
 * @return A map for syscallbpf_map__close(). Fails as syscallbpf_attachment__open() does.
 */
SYSCALLBPF_API struct syscallbpf_map *syscallbpf_map__open_pinned(const char *path,
								  const char *name,
								  struct syscallbpf_error *err);

/** Frees a @p map that syscallbpf_map__open_pinned() returned. Any other is left to its owner. */
SYSCALLBPF_API void syscallbpf_map__close(struct syscallbpf_map *map);

/** @return The whole name of @p map, which owns the string. */
SYSCALLBPF_API const char *syscallbpf_map__name(const struct syscallbpf_map *map);

/** @return The descriptor of @p map, borrowed, for the calls of `<bpf/bpf.h>`. */
SYSCALLBPF_API int syscallbpf_map__fd(const struct syscallbpf_map *map);

/** @return The size of a key of @p map. */
SYSCALLBPF_API size_t syscallbpf_map__key_size(const struct syscallbpf_map *map);

/** @return The size of a value of @p map, with all CPUs counted if it is per-CPU. */
SYSCALLBPF_API size_t syscallbpf_map__value_size(const struct syscallbpf_map *map);

/** Copies the value under @p key to @p value. @return 0, or -ENOENT. */
SYSCALLBPF_API int syscallbpf_map__lookup(const struct syscallbpf_map *map, const void *key,
					  size_t key_size, void *value, size_t value_size,
					  struct syscallbpf_error *err);

/**
 * Stores @p value under @p key. @p flags is BPF_ANY, BPF_NOEXIST or BPF_EXIST.
 * @return 0, -EEXIST, -ENOENT, or -E2BIG if @p map is full.
 */
SYSCALLBPF_API int syscallbpf_map__update(const struct syscallbpf_map *map, const void *key,
					  size_t key_size, const void *value, size_t value_size,
					  __u64 flags, struct syscallbpf_error *err);

/** Removes @p key from @p map. @return 0, or -ENOENT. */
SYSCALLBPF_API int syscallbpf_map__delete(const struct syscallbpf_map *map, const void *key,
					  size_t key_size, struct syscallbpf_error *err);

/** Receives one entry, valid during the call. Anything but 0 ends the walk and is its result. */
typedef int (*syscallbpf_entry_fn)(void *ctx, const void *key, const void *value);

/**
 * Calls @p fn with @p ctx for each entry of @p map. @p fn may delete the entry that it is given.
 * In a hash map, an entry that stays throughout is seen exactly once, whatever else changes.
 * @return 0, a negative errno, or what ended the walk.
 */
SYSCALLBPF_API int syscallbpf_map__for_each(const struct syscallbpf_map *map, size_t key_size,
					    size_t value_size, syscallbpf_entry_fn fn, void *ctx,
					    struct syscallbpf_error *err);

/**
 * Reads the first entries of @p map into the arrays @p keys and @p values, which have room for
 * `*count` elements, and sets `*count` to the number read.
 * @return 0, or -ENOSPC if the arrays are full and there are more.
 */
SYSCALLBPF_API int syscallbpf_map__lookup_batch(const struct syscallbpf_map *map, void *keys,
						size_t key_size, void *values, size_t value_size,
						size_t *count, struct syscallbpf_error *err);

/**
 * Stores `*count` entries from the arrays @p keys and @p values in one syscall.
 * @return 0, or a negative errno with `*count` set to the number stored before the failure.
 */
SYSCALLBPF_API int syscallbpf_map__update_batch(const struct syscallbpf_map *map, const void *keys,
						size_t key_size, const void *values,
						size_t value_size, size_t *count,
						struct syscallbpf_error *err);

/** Removes the `*count` keys in @p keys. Fails as syscallbpf_map__update_batch() does. */
SYSCALLBPF_API int syscallbpf_map__delete_batch(const struct syscallbpf_map *map, const void *keys,
						size_t key_size, size_t *count,
						struct syscallbpf_error *err);

/**
 * Reads the value of the cgroup @p cgroup_fd. @p map is a `BPF_MAP_TYPE_CGRP_STORAGE`, whose values
 * go when their cgroup does, or a hash map keyed by the 64-bit cgroup id.
 * @return 0, -ENOENT, or -EINVAL for any other kind of map.
 */
SYSCALLBPF_API int syscallbpf_map__lookup_cgroup(const struct syscallbpf_map *map, int cgroup_fd,
						 void *value, size_t value_size,
						 struct syscallbpf_error *err);

/** Stores the value of a cgroup. See syscallbpf_map__lookup_cgroup(), syscallbpf_map__update(). */
SYSCALLBPF_API int syscallbpf_map__update_cgroup(const struct syscallbpf_map *map, int cgroup_fd,
						 const void *value, size_t value_size, __u64 flags,
						 struct syscallbpf_error *err);

/** Removes the value of a cgroup. See syscallbpf_map__lookup_cgroup(). */
SYSCALLBPF_API int syscallbpf_map__delete_cgroup(const struct syscallbpf_map *map, int cgroup_fd,
						 struct syscallbpf_error *err);

/** The reader of a ring buffer. A ring buffer can have only one. */
struct syscallbpf_events;

/**
 * Starts reading the `BPF_MAP_TYPE_RINGBUF` @p map, which may be closed afterwards. Polling calls
 * @p fn with @p ctx for each event; a negative result ends that poll and becomes its result.
 * @return A reader for syscallbpf_events__close(). Fails with EINVAL for any other kind of map.
 */
SYSCALLBPF_API struct syscallbpf_events *syscallbpf_events__open(const struct syscallbpf_map *map,
								 ring_buffer_sample_fn fn,
								 void *ctx,
								 struct syscallbpf_error *err);

/**
 * Delivers the waiting @p events, after waiting up to @p timeout_ms for one; -1 waits for ever.
 * It goes on for as long as more arrive, so against a flood the callback has to end it.
 * @return How many it delivered, or -EINTR.
 */
SYSCALLBPF_API int syscallbpf_events__poll(struct syscallbpf_events *events, int timeout_ms,
					   struct syscallbpf_error *err);

/** @return A borrowed descriptor that is readable while @p events has some waiting. */
SYSCALLBPF_API int syscallbpf_events__fd(const struct syscallbpf_events *events);

/** Frees @p events. */
SYSCALLBPF_API void syscallbpf_events__close(struct syscallbpf_events *events);

/**
 * @}
 * @defgroup cgroups Cgroups and processes
 * @{
 */

/** An open cgroup v2 directory. */
struct syscallbpf_cgroup;

/**
 * Opens the cgroup at @p path, or the calling process's own if that is NULL.
 * @return A handle for syscallbpf_cgroup__close(). Fails with EMEDIUMTYPE if it is not a v2 cgroup.
 */
SYSCALLBPF_API struct syscallbpf_cgroup *syscallbpf_cgroup__open(const char *path,
								 struct syscallbpf_error *err);

/**
 * Creates the cgroup @p name in @p parent. A NULL parent is the calling process's cgroup, and a
 * NULL name is a new, random one.
 * @return A handle for syscallbpf_cgroup__close(). Fails with EEXIST, or EINVAL for a bad name.
 */
SYSCALLBPF_API struct syscallbpf_cgroup *syscallbpf_cgroup__create(
	const struct syscallbpf_cgroup *parent, const char *name, struct syscallbpf_error *err);

/** Frees the handle @p cgroup. The cgroup itself stays. */
SYSCALLBPF_API void syscallbpf_cgroup__close(struct syscallbpf_cgroup *cgroup);

/** @return The descriptor of @p cgroup, borrowed. */
SYSCALLBPF_API int syscallbpf_cgroup__fd(const struct syscallbpf_cgroup *cgroup);

/** @return The id of @p cgroup, as `bpf_get_current_cgroup_id()` gives it. */
SYSCALLBPF_API __u64 syscallbpf_cgroup__id(const struct syscallbpf_cgroup *cgroup);

/** @return The absolute path of @p cgroup, which owns the string. */
SYSCALLBPF_API const char *syscallbpf_cgroup__path(const struct syscallbpf_cgroup *cgroup);

/** How to start a process. */
struct syscallbpf_spawn_opts {
	size_t sz; /**< The size of this struct. */
	char *const *envp; /**< Its environment, if not the caller's. */
	/**
	 * Runs in the child, first, while the calling thread waits: redirect descriptors or change
	 * the signal mask here. It may make only async-signal-safe calls, and returns 0 or a
	 * negative errno.
	 */
	int (*setup)(void *ctx);
	void *setup_ctx; /**< The argument of setup. */
	int *pidfd; /**< Receives a pidfd of the child, which the caller closes. */
	bool *exec_failed; /**< On failure, receives whether it was the `execve` that failed. */
	const gid_t *groups; /**< With set_user, the supplementary groups. */
	size_t group_count; /**< How many there are. */
	uid_t uid; /**< With set_user, the user. */
	gid_t gid; /**< With set_user, the group. */
	int death_signal; /**< A signal for the child when the calling thread ends. */
	bool set_user; /**< Change to uid, gid and groups, after setup. Only root keeps capabilities. */
	/**
	 * Be born in the cgroup even though there are steps before the `execve`. That saves the move,
	 * which can take milliseconds, but the hooks see those steps and can make them fail or fake
	 * them: only for programs that you know.
	 */
	bool setup_inside;
	__u8 reserved[2]; /**< Zero. */
};

/**
 * Runs the NULL-terminated @p argv, searched for in PATH, as a child in @p cgroup. Whatever is
 * attached there sees all of its syscalls from the `execve` on, and none of the steps before.
 * @return The child's pid, for `waitpid()`, once it has executed the program; or the error of
 *         whichever step failed, such as -ENOENT, with no child left.
 */
SYSCALLBPF_API pid_t syscallbpf_cgroup__spawn(const struct syscallbpf_cgroup *cgroup,
					      char *const argv[],
					      const struct syscallbpf_spawn_opts *opts,
					      struct syscallbpf_error *err);

/** Sends SIGKILL to every process in @p cgroup and below. @return 0 or a negative errno. */
SYSCALLBPF_API int syscallbpf_cgroup__kill(const struct syscallbpf_cgroup *cgroup,
					   struct syscallbpf_error *err);

/**
 * Waits up to @p timeout_ms, or for ever if that is -1, until no process is in @p cgroup or below.
 * @return 0, -ETIMEDOUT or -EINTR.
 */
SYSCALLBPF_API int syscallbpf_cgroup__wait_empty(const struct syscallbpf_cgroup *cgroup,
						 int timeout_ms, struct syscallbpf_error *err);

/**
 * Removes @p cgroup and the cgroups below it. The handle still has to be closed.
 * @return 0, also if it is already gone, or -EBUSY while a process is in one of them.
 */
SYSCALLBPF_API int syscallbpf_cgroup__remove(const struct syscallbpf_cgroup *cgroup,
					     struct syscallbpf_error *err);

/**
 * Calls @p fn with @p ctx for each syscall program on @p cgroup, whoever attached it, hook by hook
 * and in running order. With @p inherited, those of its ancestors are included.
 * @return 0, -EOPNOTSUPP on a kernel without the hooks, or what ended the walk.
 */
SYSCALLBPF_API int syscallbpf_cgroup__for_each_link(const struct syscallbpf_cgroup *cgroup,
						    bool inherited, syscallbpf_link_fn fn,
						    void *ctx, struct syscallbpf_error *err);

/** @} */

/**
 * @defgroup relay Standing in for a command
 * @{
 */

/**
 * Makes a process that runs one command transparent to its own caller. The command gets each signal
 * once, whether that was sent to this process, to its whole group or by the terminal, and job control
 * stops and continues both. While the command runs, the relay has two small child processes.
 */
struct syscallbpf_relay;

/**
 * Blocks the calling thread's signals, so that from now on none can end it before it has cleaned up,
 * and resets SIGCHLD. Any other threads must block signals too.
 * @return A handle for syscallbpf_relay__close().
 */
SYSCALLBPF_API struct syscallbpf_relay *syscallbpf_relay__open(struct syscallbpf_error *err);

/** Frees @p relay, drops the signals that still wait, and undoes the opening. The command runs on. */
SYSCALLBPF_API void syscallbpf_relay__close(struct syscallbpf_relay *relay);

/**
 * As syscallbpf_cgroup__spawn(), for the one command of @p relay. It starts with the signal mask and
 * dispositions from before the opening, and is then passed the signals that have come since.
 * @return Its pid, which only the relay may wait for; -EBUSY for a second command; or an error.
 */
SYSCALLBPF_API pid_t syscallbpf_relay__spawn(struct syscallbpf_relay *relay,
					     const struct syscallbpf_cgroup *cgroup,
					     char *const argv[],
					     const struct syscallbpf_spawn_opts *opts,
					     struct syscallbpf_error *err);

/**
 * Passes signals on until the command has ended, and stores its `waitpid()` status in @p status.
 * @return 0, or as syscallbpf_relay__poll().
 */
SYSCALLBPF_API int syscallbpf_relay__wait(struct syscallbpf_relay *relay, int *status,
					  struct syscallbpf_error *err);

/**
 * Passes on the signals that have come, without waiting for more.
 * @return 0 while the command runs; 1 once it has ended, with its @p status; -EINTR if, since a call
 *         that gave 1, a signal has come that would usually end a process; or -ECHILD with no command.
 */
SYSCALLBPF_API int syscallbpf_relay__poll(struct syscallbpf_relay *relay, int *status,
					  struct syscallbpf_error *err);

/** @return A descriptor, borrowed, that is readable when @p relay should be polled. */
SYSCALLBPF_API int syscallbpf_relay__fd(const struct syscallbpf_relay *relay);

/** @} */

#ifdef __cplusplus
}
#endif

#endif /* SYSCALLBPF_H */
