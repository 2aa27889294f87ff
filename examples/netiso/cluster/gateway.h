/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/* Talking to etcd's JSON gateway, at whichever of its endpoints answers. */
#ifndef NETISO_CLUSTER_GATEWAY_H
#define NETISO_CLUSTER_GATEWAY_H

#include "cluster/http.h"
#include "cluster/store.h"

struct gateway {
	struct http *http;
	json_t *endpoints;
	size_t current;
	struct store *store; /* whose error says why a request failed */
	bool doubtful; /* one has failed, so etcd may since have been replaced */
};

/* @options has "endpoints", a text with commas, and may have "ca", "cert" and "key". */
int gateway_open(struct gateway *gateway, const json_t *options, struct store *store);
void gateway_close(struct gateway *gateway);

/* These take @request over. @method is such as "kv/range". */
json_t *gateway_call(struct gateway *gateway, const char *method, json_t *request);
int gateway_tell(struct gateway *gateway, const char *method, json_t *request); /* 0 or -EIO */
int gateway_stream(struct gateway *gateway, const char *method, json_t *request, int seconds,
		   int (*each)(json_t *message, void *data), void *data);

/* What an answer gives as the cause of a failure. */
const char *gateway_complaint(const json_t *answer);

/* Keys and values travel in base64. What is missing, malformed or too long decodes as "". */
json_t *gateway_encode(const char *text);
void gateway_decode(const json_t *encoded, char *text, size_t size);

/* Numbers travel as text, and 0 is left out. */
long long gateway_number(const json_t *object, const char *key);

#endif /* NETISO_CLUSTER_GATEWAY_H */
