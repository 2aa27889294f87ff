/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Attaches the puppet programs, writes their scripts and reads their reports. */
#ifndef SELFTESTS_PUPPET_H
#define SELFTESTS_PUPPET_H

#include "address.h"
#include "script.h"
#include "table.h"

void puppet_load(void);
int puppet_program(const struct hook *hook);

/* The puppets act only while they are live, which road_call() arranges for itself. */
void puppet_set_live(bool live);

const struct script *puppet_report(const struct hook *hook);
/* Empties a hook's script and returns it. */
struct script *puppet_script(const struct hook *hook);
/* The same, and attaches the puppet to the test's cgroup unless this process has done so. */
struct script *puppet_attach(const struct hook *hook);
#define PUPPET(NAME) puppet_attach(HOOK_OF(NAME))
/* Empties the scripts of the attached puppets. */
void puppet_forget(void);
char *puppet_pool(void);

const struct field *script_field(const struct script *script, const char *name);
long long script_seen(const struct script *script, const char *name);
void script_when(struct script *script, const char *name, long long value);
void script_change(struct script *script, const char *name, long long clear, long long add);
void script_set_bytes(struct script *script, const char *name, const void *bytes, size_t size);

#define SEEN(script, name) script_seen(script, #name)
#define SEEN_BYTES(script, name) ((char *)(script)->seen + script_field(script, #name)->offset)
#define WHEN(script, name, value) script_when(script, #name, value)
#define SET(script, name, value) script_change(script, #name, -1, value)
#define SET_BITS(script, name, bits) script_change(script, #name, bits, bits)
#define CLEAR_BITS(script, name, bits) script_change(script, #name, bits, 0)
#define ADD(script, name, value) script_change(script, #name, 0, value)
#define SET_STRING(script, name, text) script_set_bytes(script, #name, text, strlen(text) + 1)

void script_answer(struct script *script, long long ret);
/* Limits the script to runs whose data is exactly this short string. */
void script_when_data(struct script *script, const char *text);
void script_set_address(struct script *script, struct address address);
/* Adds one to the last byte of an IPv4 address, so that a second rewrite would show. */
void script_next_host(struct script *script);
struct address script_seen_address(const struct script *script);

/* Each of these appends a kfunc call, whose result is in the step once the puppet has run. */
struct step *script_step(struct script *script, struct step step, const void *source);
struct step *script_read(struct script *script);
struct step *script_object_path(struct script *script, unsigned int flags);
struct step *script_replace(struct script *script, size_t offset, size_t len, const void *bytes,
			    size_t size);
struct step *script_reply(struct script *script, const void *bytes, size_t size);
struct step *script_bind_first(struct script *script, struct address address);
struct step *script_add_dirent(struct script *script, const char *name, __u64 ino, int type);

#endif /* SELFTESTS_PUPPET_H */
