// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "kubernetes/api.h"

#include <curl/curl.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "cluster/http.h"

#define REQUEST_SECONDS 90
#define MAX_TOKEN 16384
#define MAX_URL 8192
#define PAGE "500"

__attribute__((format(printf, 2, 3))) static int explain(struct api *api, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(api->error, sizeof(api->error), format, args);
	va_end(args);
	return -1;
}

void api_init(struct api *api, const char *directory)
{
	*api = (struct api){};
	snprintf(api->directory, sizeof(api->directory), "%s", directory);
}

void api_close(struct api *api)
{
	http_close(api->http);
	api->http = NULL;
}

int api_read(struct api *api, const char *file, char *text, size_t size)
{
	char path[PATH_MAX + NAME_MAX];
	FILE *stream;

	snprintf(path, sizeof(path), "%s/%s", api->directory, file);
	stream = fopen(path, "re");
	if (!stream)
		return explain(api, "%s: %m", path);
	if (!fgets(text, (int)size, stream))
		*text = '\0';
	fclose(stream);
	text[strcspn(text, " \t\r\n")] = '\0';
	return *text ? 0 : explain(api, "%s is empty", path);
}

/* @request has the path as its url. */
static int send_request(struct api *api, struct http_request request, json_t **answer)
{
	char token[MAX_TOKEN] = "Authorization: Bearer ", url[MAX_URL], ca[PATH_MAX + NAME_MAX];
	const char *path = request.url;
	int status, length = (int)strcspn(path, "?");

	*answer = NULL;
	if (api_read(api, "server", url, sizeof(url)) ||
	    api_read(api, "token", token + strlen(token), sizeof(token) - strlen(token)))
		return -1;
	snprintf(url + strlen(url), sizeof(url) - strlen(url), "%s", path);
	snprintf(ca, sizeof(ca), "%s/ca.crt", api->directory);
	api->http = api->http ?: http_open(ca, NULL, NULL);
	if (!api->http)
		return explain(api, "out of memory");

	request.url = url;
	/* A node that starts many pods at once can be slow over the handshake. */
	request.connect_seconds = REQUEST_SECONDS;
	request.headers[0] = token;
	request.headers[1] = strcmp(request.method, "PATCH") ?
				     "Content-Type: application/json" :
				     "Content-Type: application/merge-patch+json";
	status = http_send(api->http, &request, answer);
	if (status < 0)
		return explain(api, "%s %.*s: %s", request.method, length, path,
			       http_error(api->http));
	if (status / 100 == 2 && (*answer || request.each))
		return status;
	explain(api, "%s %.*s: HTTP %d: %s", request.method, length, path, status,
		*answer ? string_at(*answer, "message") : "the answer is not JSON");
	json_decref(*answer);
	*answer = NULL;
	return status / 100 == 2 ? -1 : status;
}

int api_call(struct api *api, const char *method, json_t *body, json_t **answer, const char *path,
	     ...)
{
	char whole[MAX_URL];
	struct http_request request = { .method = method,
					.url = whole,
					.body = body,
					.seconds = REQUEST_SECONDS };
	json_t *received;
	va_list args;
	int status;

	va_start(args, path);
	vsnprintf(whole, sizeof(whole), path, args);
	va_end(args);
	status = send_request(api, request, &received);
	json_decref(body);
	if (answer)
		*answer = received;
	else
		json_decref(received);
	return status;
}

json_t *api_list(struct api *api, const char *path, char version[64])
{
	json_t *items = json_array(), *page = NULL;

	do {
		char *next = curl_easy_escape(NULL, string_at(page, "metadata", "continue"), 0);

		json_decref(page);
		page = api_get(api, "%slimit=" PAGE "&continue=%s", path, next ?: "");
		curl_free(next);
		if (!page) {
			json_decref(items);
			return NULL;
		}
		json_array_extend(items, at(page, "items"));
	} while (*string_at(page, "metadata", "continue"));
	if (version)
		snprintf(version, 64, "%s", string_at(page, "metadata", "resourceVersion"));
	json_decref(page);
	return items;
}

static int take_event(json_t *event, void *data)
{
	const char *type = string_at(event, "type");
	const json_t *object = at(event, "object");
	struct follower *follower = data;

	/* Most often the version has been compacted away. Listing cures any other error too. */
	if (!strcmp(type, "ERROR")) {
		follower->version[0] = '\0';
		return 1;
	}
	snprintf(follower->version, sizeof(follower->version), "%s",
		 string_at(object, "metadata", "resourceVersion"));
	if (strcmp(type, "BOOKMARK"))
		follower->changed(follower, object, !strcmp(type, "DELETED"));
	if (follower->caught_up)
		follower->caught_up(follower);
	return follower->stop;
}

int api_follow(struct api *api, struct follower *follower, int seconds)
{
	char path[MAX_URL];
	struct http_request request = {
		.method = "GET",
		.url = path,
		.seconds = seconds + REQUEST_SECONDS / 4,
		.each = take_event,
		.data = follower,
	};
	json_t *answer;
	int status;

	follower->stop = false;
	if (!follower->version[0]) {
		answer = api_list(api, follower->path, follower->version);
		if (!answer)
			return -1;
		follower->listed(follower, answer);
		json_decref(answer);
		return 0;
	}
	snprintf(path, sizeof(path),
		 "%swatch=1&allowWatchBookmarks=1&timeoutSeconds=%d&resourceVersion=%s",
		 follower->path, seconds, follower->version);
	status = send_request(api, request, &answer);
	json_decref(answer);
	if (status == API_GONE)
		follower->version[0] = '\0';
	return status == API_OK || status == API_GONE ? 0 : -1;
}
