/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
#ifndef SBPF_IMAGE_H
#define SBPF_IMAGE_H

#include <syscallbpf.h>

/* The bytes of an object file. */
struct sbpf_image {
	char *data;
	size_t size;
	bool has_btf; /* set by sbpf_image_check() */
};

/* The caller frees image->data, after a failure too. */
int sbpf_image_read(struct sbpf_image *image, const char *path, struct syscallbpf_error *err);
int sbpf_image_check(struct sbpf_image *image, const char *label, struct syscallbpf_error *err);

/* image_btf.c */
int sbpf_image_check_btf(const void *data, size_t size, const char *label,
			 struct syscallbpf_error *err);

#endif
