/* A relay on loopback that carries one connection to a server, and puts what passes on a reel.
 * It lives on the caller's loop, and needs no privileges. */
#pragma once

#include <uv.h>

#include "net/address.h"
#include "tests/support/captures/reel.h"

struct hg_wiretap;

/* `client` is the connection's number on the reel, from 1. The server is on 127.0.0.1. */
struct hg_wiretap *hg_wiretap_new(uv_loop_t *loop, const struct hg_url *server, struct hg_reel *reel,
				  uint8_t client, struct hg_error *err);
/* Where to dial. */
const struct hg_url *hg_wiretap_url(const struct hg_wiretap *tap);
/* It puts nothing more on the reel, and frees itself as the loop runs on. */
void hg_wiretap_close(struct hg_wiretap *tap);
