/* A small HTTP server for text pages (libmicrohttpd), on a thread of its own. A connection gets one answer.
 * When there are too many the oldest is closed, so clients that hang on never lock a new one out. */
#pragma once

#include "base/buf.h"
#include "base/error.h"

enum { HG_WEB_CONNECTIONS = 64, HG_WEB_IDLE_S = 10 };

struct hg_web;

/* On the server's thread, for GET and HEAD. Fills in the body, and returns the status. */
typedef unsigned hg_page_fn(void *user, const char *path, struct hg_buf *body);

/* Binds HOST:PORT. May wait for DNS. Unless `inherited` is -1, it takes that listening socket instead. */
struct hg_web *hg_web_new(const char *address, int inherited, struct hg_error *err);
bool hg_web_start(struct hg_web *web, hg_page_fn *page, void *user);
int hg_web_fd(const struct hg_web *web);
/* Accepts no more connections, and goes on answering those that it has. */
void hg_web_quiesce(struct hg_web *web);
/* Once it returns, no page is asked for. Takes NULL. */
void hg_web_free(struct hg_web *web);

/* http://HOST:PORT, with the port that was bound. */
const char *hg_web_url(const struct hg_web *web);
