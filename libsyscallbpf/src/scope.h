/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Resources that are released at the end of a scope, with errno left as it was. */
#ifndef SBPF_SCOPE_H
#define SBPF_SCOPE_H

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static inline void sbpf_close(int *fd)
{
	int saved = errno;

	if (*fd >= 0)
		close(*fd);
	*fd = -1;
	errno = saved;
}

static inline void sbpf_free(void *pointer)
{
	int saved = errno;

	free(*(void **)pointer);
	errno = saved;
}

static inline void sbpf_unlock(pthread_mutex_t **mutex)
{
	pthread_mutex_unlock(*mutex);
}

#define SCOPED_FD __attribute__((cleanup(sbpf_close)))
#define SCOPED_MEMORY __attribute__((cleanup(sbpf_free)))

/* NOLINTBEGIN(bugprone-macro-parentheses): it is a declaration */
#define SCOPED_LOCK(mutex)                                                        \
	pthread_mutex_t *__locked __attribute__((cleanup(sbpf_unlock), unused)) = \
		(pthread_mutex_lock(mutex), (mutex))
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
