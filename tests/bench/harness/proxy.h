/* A proxy under measurement: one process, on loopback, in front of a backend. */
#pragma once

#include "net/address.h"
#include "tests/support/process.h"

struct proxy {
	struct child child;
	struct hg_url url; /* where it listens */
	uint16_t metrics_port;
};

/* more is further arguments for `hygate run`, or NULL. */
void proxy_start_hygate(struct proxy *proxy, const struct hg_url *backend, int workers,
			const char *const *more);
/* nginx's UDP stream proxy, which decrypts nothing. */
void proxy_start_nginx(struct proxy *proxy, const struct hg_url *backend);
/* Any other. The shell runs the command, which finds two HOST:PORT in $LISTEN and $BACKEND. */
void proxy_start_command(struct proxy *proxy, const struct hg_url *backend, const char *command);

double proxy_resident_bytes(const struct proxy *proxy);
/* One of hygate's metrics, summed over its labels. */
double proxy_metric(const struct proxy *proxy, const char *name);
