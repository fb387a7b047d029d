/* Posts alerts to a Discord webhook, several in a message and one message at a time. It belongs to its loop's
 * thread, and never logs the URL.
 *
 * After a 429 it waits as long as Discord asks. After a 5xx or no answer it tries again in a second, and then
 * at growing intervals of up to a minute. After 401, 403 or 404 it stops until the next reload, and after any
 * other error it goes on with the next alerts. Only a loopback address may use http://. */
#pragma once

#include <jansson.h>
#include <uv.h>

struct hg_webhook;

struct hg_webhook *hg_webhook_new(uv_loop_t *loop);
/* It goes on posting what waits for two seconds at most, and then frees itself. */
void hg_webhook_close(struct hg_webhook *webhook);

/* The URL is copied. NULL turns the webhook off, and discards what waits. */
void hg_webhook_set_url(struct hg_webhook *webhook, const char *url);
/* Up to 1,000 alerts wait. Later ones are counted, and the count is posted. */
void hg_webhook_add(struct hg_webhook *webhook, const json_t *alert);
