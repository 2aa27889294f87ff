/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
#ifndef SBPF_OBJECT_H
#define SBPF_OBJECT_H

#include <pthread.h>

#include "bundle.h"
#include "image.h"

struct syscallbpf_program {
	struct syscallbpf_object *obj;
	struct bpf_program *bpf;
	int hook;
	bool optional;
	bool skipped;
	size_t context_size; /* as the program was compiled, or 0 if its BTF does not say */
	char *names; /* of the syscalls or kinds of call in set, or NULL for all */
	struct sbpf_syscall_set set;
};

enum sbpf_object_state {
	SBPF_OPEN,
	SBPF_LOADED,
	SBPF_REFUSED,
};

/* A global that was set before the object went into use, and so keeps that value in a replace. */
struct sbpf_setting {
	struct sbpf_setting *next;
	const char *name; /* lies after the value */
	bool exchanged; /* value holds what a shared section had before */
	size_t size;
	char value[];
};

struct syscallbpf_object {
	/* Guards the state, the programs' settings and libbpf. Taken after an attachment's. */
	pthread_mutex_t lock;
	enum sbpf_object_state state;
	char *label; /* what errors call it */
	struct bpf_object *bpf;
	struct bpf_object_skeleton *skeleton;
	struct sbpf_image image; /* with data only if we opened, and so own, bpf */
	bool caller_logs; /* the caller gave libbpf a buffer for the verifier's log */
	struct syscallbpf_program *programs;
	size_t program_count;
	struct sbpf_setting *settings;
	bool in_use; /* it has been attached, so its globals are live state */
	__u32 *inherited; /* the ids of the maps that its globals were copied from */
	size_t inherited_count;
	char *verifier_log;
	struct sbpf_bundle *bundle; /* once loaded */
};

/* section.c: 1 if @bpf is a syscall program, which then fills @prog; 0 if not; or an error. */
int sbpf_read_section(struct syscallbpf_program *prog, struct syscallbpf_object *obj,
		      struct bpf_program *bpf, struct syscallbpf_error *err);

/* The rest need obj->lock. */

/* object.c */
int sbpf_object_require(const struct syscallbpf_object *obj, enum sbpf_object_state state,
			struct syscallbpf_error *err);

/* load.c */
int sbpf_object_load(struct syscallbpf_object *obj, struct syscallbpf_error *err);

/* refusal.c: has libbpf load the object, and explains a failure. */
int sbpf_load_explained(struct syscallbpf_object *obj, struct syscallbpf_error *err);

/* keep.c: loads @obj with the maps of @old; checks that a loaded @obj has them. */
int sbpf_load_keeping(struct syscallbpf_object *obj, const struct sbpf_bundle *old,
		      struct syscallbpf_error *err);
int sbpf_check_kept(const struct syscallbpf_object *obj, const struct sbpf_bundle *old,
		    struct syscallbpf_error *err);

/* inherit.c: gives the globals of the loaded @obj the values of those in @old. */
int sbpf_inherit_globals(struct syscallbpf_object *obj, const struct sbpf_bundle *old,
			 struct syscallbpf_error *err);
/* Ends that, once the replace has succeeded or failed. */
void sbpf_inherit_end(struct syscallbpf_object *obj, bool replaced);

/* A map's name, without the object's name that libbpf puts before ".bss" and its kin. */
const char *sbpf_map_name(const struct bpf_map *map);

#endif
