/* A proxy under measurement: one process with one worker, on loopback, in front of a backend. */
#pragma once

#include "gateway/transport/address.h"
#include "tests/support/process.h"

struct proxy {
	struct child child;
	struct hg_url url; /* where it listens */
};

/* more is further arguments for `hygate run`, or NULL. */
void proxy_start_hygate(struct proxy *proxy, const struct hg_url *backend, const char *const *more);
/* nginx's UDP stream proxy, which decrypts nothing. */
void proxy_start_nginx(struct proxy *proxy, const struct hg_url *backend);
