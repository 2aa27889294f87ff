// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "cluster/http.h"

#include <curl/curl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define CONNECT_SECONDS 10L
#define KEEPALIVE_SECONDS 10L
#define MAX_ANSWER_BYTES (256 << 20)
#define HTTP_OK 200

struct http {
	CURL *curl;
	char error[CURL_ERROR_SIZE];
};

struct transfer {
	const struct http_request *request;
	CURL *curl;
	char *text;
	size_t size;
	bool ended; /* by each() */
	const char *problem;
};

struct http *http_open(const char *ca, const char *certificate, const char *key)
{
	struct http *http = calloc(1, sizeof(*http));
	CURL *curl = curl_easy_init();

	if (!http || !curl) {
		curl_easy_cleanup(curl);
		free(http);
		return NULL;
	}
	http->curl = curl;
	curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, http->error);
	curl_easy_setopt(curl, CURLOPT_PROTOCOLS_STR, "http,https");
	curl_easy_setopt(curl, CURLOPT_PROXY, "");
	curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
	/* Under HTTP/2, a connection that has died would be kept after its stream timed out. */
	curl_easy_setopt(curl, CURLOPT_HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1);
	curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
	curl_easy_setopt(curl, CURLOPT_TCP_KEEPIDLE, KEEPALIVE_SECONDS);
	curl_easy_setopt(curl, CURLOPT_TCP_KEEPINTVL, KEEPALIVE_SECONDS);
	if (ca) {
		curl_easy_setopt(curl, CURLOPT_CAINFO, ca);
		curl_easy_setopt(curl, CURLOPT_CAPATH, NULL);
	}
	curl_easy_setopt(curl, CURLOPT_SSLCERT, certificate);
	curl_easy_setopt(curl, CURLOPT_SSLKEY, key);
	return http;
}

void http_close(struct http *http)
{
	if (http)
		curl_easy_cleanup(http->curl);
	free(http);
}

const char *http_error(const struct http *http)
{
	return http->error;
}

static int status_of(CURL *curl)
{
	long status = 0;

	curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
	return (int)status;
}

static bool deliver_lines(struct transfer *transfer)
{
	char *line = transfer->text, *end = line + transfer->size, *newline;

	for (; (newline = memchr(line, '\n', end - line)); line = newline + 1) {
		json_t *value = json_loadb(line, newline - line, 0, NULL);

		if (!value) {
			transfer->problem = "the answer is not JSON";
			return false;
		}
		transfer->ended = transfer->request->each(value, transfer->request->data);
		json_decref(value);
		if (transfer->ended)
			return false;
	}
	transfer->size = end - line;
	memmove(transfer->text, line, transfer->size);
	return true;
}

static size_t receive(char *bytes, size_t one, size_t size, void *data)
{
	struct transfer *transfer = data;
	char *text = NULL;

	if (transfer->size + size < MAX_ANSWER_BYTES)
		text = realloc(transfer->text, transfer->size + size + 1);
	if (!text) {
		transfer->problem = "the answer is too large";
		return 0;
	}
	memcpy(text + transfer->size, bytes, size * one);
	transfer->text = text;
	transfer->size += size;
	if (transfer->request->each && status_of(transfer->curl) == HTTP_OK &&
	    memchr(bytes, '\n', size) && !deliver_lines(transfer))
		return 0;
	return size;
}

int http_send(struct http *http, const struct http_request *request, json_t **answer)
{
	char *body = request->body ? json_dumps(request->body, JSON_COMPACT) : NULL;
	struct transfer transfer = { .request = request, .curl = http->curl };
	struct curl_slist *headers = curl_slist_append(NULL, "Expect:");
	CURL *curl = http->curl;
	CURLcode code;
	bool streamed;

	for (size_t i = 0; i < sizeof(request->headers) / sizeof(*request->headers); i++) {
		if (request->headers[i])
			headers = curl_slist_append(headers, request->headers[i]);
	}
	curl_easy_setopt(curl, CURLOPT_URL, request->url);
	if (body)
		curl_easy_setopt(curl, CURLOPT_POSTFIELDS, body);
	else
		curl_easy_setopt(curl, CURLOPT_HTTPGET, 1L);
	curl_easy_setopt(curl, CURLOPT_CUSTOMREQUEST, request->method);
	curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers);
	curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, request->connect_seconds ?: CONNECT_SECONDS);
	curl_easy_setopt(curl, CURLOPT_TIMEOUT, (long)request->seconds);
	curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, receive);
	curl_easy_setopt(curl, CURLOPT_WRITEDATA, &transfer);
	code = curl_easy_perform(curl);

	streamed = request->each && status_of(curl) == HTTP_OK;
	if (streamed && (transfer.ended || code == CURLE_OPERATION_TIMEDOUT))
		code = CURLE_OK;
	if (code && (transfer.problem || !*http->error))
		snprintf(http->error, sizeof(http->error), "%s",
			 transfer.problem ?: curl_easy_strerror(code));
	*answer = code || streamed ? NULL : json_loadb(transfer.text ?: "", transfer.size, 0, NULL);
	curl_slist_free_all(headers);
	free(transfer.text);
	free(body);
	return code ? -1 : status_of(curl);
}
