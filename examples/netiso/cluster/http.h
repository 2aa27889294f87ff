/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* JSON over HTTP, for the stores. Neither proxies nor redirects are followed. */
#ifndef NETISO_CLUSTER_HTTP_H
#define NETISO_CLUSTER_HTTP_H

#include <jansson.h>

/* Keeps its connection between requests. */
struct http;

/* Each is a path, or NULL: the system's authorities, and no client certificate. */
struct http *http_open(const char *ca, const char *certificate, const char *key);
void http_close(struct http *http);

struct http_request {
	const char *method;
	const char *url;
	const char *headers[3]; /* whole lines, or NULL */
	const json_t *body; /* or NULL */
	int seconds; /* for all of it */
	int connect_seconds; /* or 0 for a few, which suits a caller that has other servers to try */
	/* Makes the answer a stream of one value a line. Anything but 0 ends it. */
	int (*each)(json_t *value, void *data);
	void *data;
};

/*
 * Returns the HTTP status, or -1 if there was none; http_error() then says why. A stream that was
 * ended by @seconds or by each() has not failed. *@answer is the caller's, and is NULL for a stream
 * with status 200 or if the body is not JSON.
 */
int http_send(struct http *http, const struct http_request *request, json_t **answer);
const char *http_error(const struct http *http);

#endif /* NETISO_CLUSTER_HTTP_H */
