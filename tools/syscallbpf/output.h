/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Messages and listings. Names come from files and from the kernel, so none reaches a terminal raw. */
#ifndef OUTPUT_H
#define OUTPUT_H

#include <stdio.h>

#include <jansson.h>
#include <syscallbpf.h>

__attribute__((format(printf, 1, 2))) void complain(const char *format, ...);

/* Prints @err, after libbpf's warnings if it refers to them. Returns -1. */
int report(const struct syscallbpf_error *err);

/* Keeps libbpf's warnings for report(). */
void hold_libbpf_warnings(void);

/* Prints @text with its control characters escaped. Returns the columns used. */
int print_text(FILE *out, const char *text);

/* The same, but newlines stay. */
void print_lines(FILE *out, const char *text);

/* A JSON string, with U+FFFD for bytes that are not UTF-8. */
json_t *json_text(const char *text);

/* Prints the array of objects @rows as JSON, or as a table of the NULL-terminated @columns. */
void print_rows(const json_t *rows, const char *const columns[], bool as_json);

/* Prints @value on one line: as JSON, or with a string left bare. */
void print_value(const json_t *value, bool as_json);

/* Returns @status, unless stdout could not be written. */
int finish_output(int status);

/* Exits if an allocation has failed. */
void *must(void *allocated);

#endif
