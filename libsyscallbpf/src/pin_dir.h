/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Pin directories. docs/pins.md is the format and the protocol. */
#ifndef SBPF_PIN_DIR_H
#define SBPF_PIN_DIR_H

#include <limits.h>

#include "attachment.h"

#define SBPF_PIN_FORMAT 1

/* Ends the name of a staging directory. Nobody else would choose it, so it is ours to remove. */
#define SBPF_STAGING "~syscallbpf"
#define SBPF_MAX_PIN_NAME 240

/* Leaves room in PATH_MAX for the longest entry. */
#define SBPF_MAX_PIN_PATH 3072

enum sbpf_pin_intent {
	SBPF_PIN_READ,
	SBPF_PIN_CREATE,
	SBPF_PIN_CHANGE,
};

/* A pin's path, with its parent directory locked. */
struct sbpf_pin_dir {
	enum sbpf_pin_intent intent;
	int parent_fd;
	bool made_parent;
	bool owns_staging; /* so unlocking removes it */
	char parent[SBPF_MAX_PIN_PATH];
	char path[SBPF_MAX_PIN_PATH];
	char staging[SBPF_MAX_PIN_PATH + sizeof(SBPF_STAGING)];
};

/* pin_dir.c. For SBPF_PIN_CREATE, the path must not exist. */
int sbpf_pin_dir_lock(struct sbpf_pin_dir *dir, const char *path, enum sbpf_pin_intent intent,
		      struct syscallbpf_error *err);
/* Removes an owned staging directory, which after an exchange is the old pin. */
void sbpf_pin_dir_unlock(struct sbpf_pin_dir *dir);
/* Removes what a killed writer left in the staging directory, and makes that ours. */
int sbpf_pin_dir_claim(struct sbpf_pin_dir *dir, struct syscallbpf_error *err);
/* Moves the staging directory into place in one step. */
int sbpf_pin_dir_publish(struct sbpf_pin_dir *dir, struct syscallbpf_error *err);
int sbpf_pin_dir_remove(struct sbpf_pin_dir *dir, struct syscallbpf_error *err);

/* The path of entry @name in the folder @kind of the pin at @pin. */
int sbpf_pin_entry(char path[PATH_MAX], const char *pin, const char *kind, const char *name,
		   struct syscallbpf_error *err);
/* Reads the text of the symbolic link @name in @pin. */
int sbpf_pin_text(const char *pin, const char *name, char text[PATH_MAX],
		  struct syscallbpf_error *err);
int sbpf_pin_check_format(const char *pin, struct syscallbpf_error *err);

/* pin_write.c */
int sbpf_pin_stage(struct sbpf_pin_dir *dir, const struct syscallbpf_attachment *att,
		   const struct sbpf_links *links, __u64 *pin_id, struct syscallbpf_error *err);
int sbpf_pin_create(struct sbpf_pin_dir *dir, struct syscallbpf_attachment *att,
		    struct syscallbpf_error *err);
/* Locks the pin of @att for a change, if it is still the one that @att knows. */
int sbpf_pin_lock_own(struct sbpf_pin_dir *dir, const struct syscallbpf_attachment *att,
		      struct syscallbpf_error *err);

#endif
