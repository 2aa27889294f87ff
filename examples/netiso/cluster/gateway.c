// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include "cluster/gateway.h"

#include <curl/curl.h>
#include <errno.h>
#include <resolv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "command/fail.h"

#define CALL_SECONDS 30
#define MAX_URL 512
#define MAX_ENCODED 2048
#define HTTP_OK 200

static const char *text_of(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

static bool has_part(CURLU *url, CURLUPart which, const char *allowed)
{
	char *part = NULL;
	bool has = !curl_url_get(url, which, &part, 0) && (!allowed || strcmp(part, allowed));

	curl_free(part);
	return has;
}

static int add_endpoint(struct gateway *gateway, const char *text, bool has_certificates)
{
	CURLU *url = curl_url();
	bool parsed = strlen(text) < MAX_URL / 2 && !curl_url_set(url, CURLUPART_URL, text, 0);
	bool secure = parsed && !has_part(url, CURLUPART_SCHEME, "https");
	int err = 0;

	if (!parsed || (!secure && has_part(url, CURLUPART_SCHEME, "http")) ||
	    has_part(url, CURLUPART_PATH, "/") || has_part(url, CURLUPART_QUERY, NULL) ||
	    has_part(url, CURLUPART_FRAGMENT, NULL) || has_part(url, CURLUPART_USER, NULL))
		err = fail("--etcd: \"%s\" is not a URL such as https://192.0.2.1:2379", text);
	else if (has_certificates && !secure)
		err = fail("--etcd: %s would not use the certificates; write https://", text);
	else
		json_array_append_new(gateway->endpoints,
				      json_stringn(text,
						   strlen(text) - (text[strlen(text) - 1] == '/')));
	curl_url_cleanup(url);
	return err;
}

int gateway_open(struct gateway *gateway, const json_t *options, struct store *store)
{
	const char *ca = text_of(options, "ca"), *certificate = text_of(options, "cert");
	char *list = strdupa(text_of(options, "endpoints") ?: "");

	*gateway = (struct gateway){ .endpoints = json_array(), .store = store };
	if (!certificate != !text_of(options, "key"))
		return fail("--etcd-cert and --etcd-key go together");
	while (list) {
		if (add_endpoint(gateway, strsep(&list, ","), ca || certificate))
			return -1;
	}
	gateway->http = http_open(ca, certificate, text_of(options, "key"));
	return gateway->http ? 0 : fail("cannot start libcurl");
}

void gateway_close(struct gateway *gateway)
{
	http_close(gateway->http);
	json_decref(gateway->endpoints);
}

const char *gateway_complaint(const json_t *answer)
{
	return text_of(answer, "message")					   ?:
		       text_of(json_object_get(answer, "error"), "message")	   ?:
		       text_of(json_object_get(answer, "result"), "cancel_reason") ?:
		       "no reason was given";
}

/* After a failure, the next request goes to the next endpoint. */
static int send_once(struct gateway *gateway, const char *method, struct http_request request,
		     json_t **answer)
{
	const char *endpoint =
		json_string_value(json_array_get(gateway->endpoints, gateway->current));
	char url[MAX_URL], *error = gateway->store->error;
	size_t size = sizeof(gateway->store->error);
	int status;

	snprintf(url, sizeof(url), "%s/v3/%s", endpoint, method);
	request.method = "POST";
	request.url = url;
	/* Or a member that is cut off from the others would keep a watch open, and silent. */
	request.headers[0] = "Grpc-Metadata-hasleader: true";
	status = http_send(gateway->http, &request, answer);
	if (status == HTTP_OK && (request.each || json_object_get(*answer, "header") ||
				  json_object_get(*answer, "result")))
		return 0;

	if (status < 0)
		snprintf(error, size, "%s: %s", endpoint, http_error(gateway->http));
	else if (json_object_get(*answer, "error"))
		snprintf(error, size, "%s: %s", endpoint, gateway_complaint(*answer));
	else
		snprintf(error, size, "%s does not answer as etcd 3.4 or later does (status %d)",
			 endpoint, status);
	json_decref(*answer);
	*answer = NULL;
	gateway->current = (gateway->current + 1) % json_array_size(gateway->endpoints);
	return -1;
}

json_t *gateway_call(struct gateway *gateway, const char *method, json_t *request)
{
	struct http_request sent = { .body = request, .seconds = CALL_SECONDS };
	json_t *answer = NULL;

	for (size_t i = 0; !answer && i < json_array_size(gateway->endpoints); i++)
		send_once(gateway, method, sent, &answer);
	json_decref(request);
	gateway->doubtful |= !answer;
	return answer;
}

int gateway_tell(struct gateway *gateway, const char *method, json_t *request)
{
	json_t *answer = gateway_call(gateway, method, request);
	int err = answer ? 0 : -EIO;

	json_decref(answer);
	return err;
}

int gateway_stream(struct gateway *gateway, const char *method, json_t *request, int seconds,
		   int (*each)(json_t *message, void *data), void *data)
{
	struct http_request sent = { .body = request,
				     .seconds = seconds,
				     .each = each,
				     .data = data };
	json_t *answer;
	int err = send_once(gateway, method, sent, &answer);

	json_decref(request);
	return err;
}

json_t *gateway_encode(const char *text)
{
	char encoded[MAX_ENCODED];
	int size = b64_ntop((const unsigned char *)text, strlen(text), encoded, sizeof(encoded));

	return size < 0 ? NULL : json_string(encoded);
}

void gateway_decode(const json_t *encoded, char *text, size_t size)
{
	int length = b64_pton(json_string_value(encoded) ?: "", (unsigned char *)text, size - 1);

	text[length < 0 ? 0 : length] = '\0';
}

long long gateway_number(const json_t *object, const char *key)
{
	return strtoll(text_of(object, key) ?: "0", NULL, 10);
}
