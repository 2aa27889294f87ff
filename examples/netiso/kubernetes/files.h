/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* The installer's changes to the host's files. Each appears whole or not at all. */
#ifndef NETISO_KUBERNETES_FILES_H
#define NETISO_KUBERNETES_FILES_H

#include <sys/types.h>

/* A file's text, for the caller to free, or NULL with errno set. */
char *read_text(int directory, const char *path);

int write_text(const char *path, const char *text, mode_t mode);
int write_link(const char *path, const char *target);

/* With its parents. */
int make_directories(const char *path, mode_t mode);

/* Copies the directory @source, whose entries are directories and programs, to the new @path. */
int copy_tree(int source, const char *path);

/* No such path is no error. */
int remove_tree(const char *path);

#endif /* NETISO_KUBERNETES_FILES_H */
