// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Telling a whole BPF object from other files, which libbpf refuses with one errno for all. */
#include <elf.h>
#include <endian.h>
#include <fcntl.h>
#include <string.h>

#include "error.h"
#include "image.h"
#include "scope.h"

#define MAX_IMAGE_MIB 256
#define HOST_ELF_DATA (BYTE_ORDER == LITTLE_ENDIAN ? ELFDATA2LSB : ELFDATA2MSB)
#define COMPILE_HINT "compile it with \"clang -target bpf -O2 -g -c\""

static bool may_be_elf(const struct sbpf_image *image)
{
	return !memcmp(image->data, ELFMAG, image->size < SELFMAG ? image->size : SELFMAG);
}

int sbpf_image_read(struct sbpf_image *image, const char *path, struct syscallbpf_error *err)
{
	SCOPED_FD int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	size_t room = 0;
	ssize_t got;

	if (fd < 0)
		return sbpf_fail_errno(err, "%s: %m", path);
	do {
		if (image->size == room) {
			char *data;

			if (room >= (size_t)MAX_IMAGE_MIB << 20)
				return sbpf_fail(err, -EFBIG, "%s: an object must be under %d MiB",
						 path, MAX_IMAGE_MIB);
			room = room ? 2 * room : 1 << 16;
			data = realloc(image->data, room);
			if (!data)
				return sbpf_no_memory(err);
			image->data = data;
		}
		got = TEMP_FAILURE_RETRY(read(fd, image->data + image->size, room - image->size));
		if (got < 0)
			return sbpf_fail_errno(err, "%s: %m", path);
		image->size += got;
	} while (got && may_be_elf(image));
	return 0;
}

static bool holds(const struct sbpf_image *image, __u64 offset, __u64 size)
{
	return offset <= image->size && size <= image->size - offset;
}

static Elf64_Shdr section_at(const struct sbpf_image *image, const Elf64_Ehdr *header, int index)
{
	Elf64_Shdr section;

	memcpy(&section, image->data + header->e_shoff + index * sizeof(section), sizeof(section));
	return section;
}

static bool scan_sections(const struct sbpf_image *image, const Elf64_Ehdr *header, Elf64_Shdr *btf)
{
	Elf64_Shdr names;

	if (!holds(image, header->e_shoff, header->e_shnum * sizeof(names)) ||
	    header->e_shstrndx >= header->e_shnum)
		return false;
	names = section_at(image, header, header->e_shstrndx);
	if (!holds(image, names.sh_offset, names.sh_size))
		return false;

	for (int i = 0; i < header->e_shnum; i++) {
		Elf64_Shdr section = section_at(image, header, i);

		if (section.sh_type == SHT_NOBITS)
			continue;
		if (!holds(image, section.sh_offset, section.sh_size))
			return false;
		if ((__u64)section.sh_name + sizeof(".BTF") <= names.sh_size &&
		    !memcmp(image->data + names.sh_offset + section.sh_name, ".BTF",
			    sizeof(".BTF")))
			*btf = section;
	}
	return true;
}

static int truncated(const struct sbpf_image *image, const char *label,
		     struct syscallbpf_error *err)
{
	return sbpf_fail(err, -ENOEXEC,
			 "%s: truncated or damaged ELF file (%zu bytes): build or copy it again",
			 label, image->size);
}

int sbpf_image_check(struct sbpf_image *image, const char *label, struct syscallbpf_error *err)
{
	Elf64_Shdr btf = {};
	Elf64_Ehdr header;

	if (!image->size)
		return sbpf_fail(err, -ENOEXEC, "%s: the file is empty", label);
	if (!may_be_elf(image))
		return sbpf_fail(err, -ENOEXEC,
				 "%s: not an ELF file; if it is source code, " COMPILE_HINT, label);
	if (image->size < sizeof(header))
		return truncated(image, label, err);

	memcpy(&header, image->data, sizeof(header));
	if (header.e_ident[EI_DATA] != HOST_ELF_DATA)
		return sbpf_fail(err, -ENOEXEC, "%s: built for the other byte order; " COMPILE_HINT,
				 label);
	if (header.e_machine != EM_BPF || header.e_ident[EI_CLASS] != ELFCLASS64 ||
	    header.e_type != ET_REL)
		return sbpf_fail(err, -ENOEXEC,
				 "%s: an ELF file for machine %u, not a BPF object; " COMPILE_HINT,
				 label, header.e_machine);
	if (!scan_sections(image, &header, &btf))
		return truncated(image, label, err);
	image->has_btf = btf.sh_size;
	if (!image->has_btf)
		return 0;
	return sbpf_image_check_btf(image->data + btf.sh_offset, btf.sh_size, label, err);
}
