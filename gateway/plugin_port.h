/* Connects a worker's plugins to its timers, its rules, the database and the other workers. */
#pragma once

#include <stdatomic.h>

#include "base/runtime/timers.h"
#include "filters/plugin/host.h"

struct hg_worker;

/* The plugins' messages that are under way between workers. */
struct hg_plugin_bus {
	atomic_size_t messages, bytes;
	atomic_bool is_closed; /* the workers are stopping, so nothing may be posted to them */
};

struct hg_plugin_port {
	struct hg_plugin_host *host;
	struct hg_plugin_outside outside;
	struct hg_timer timer;
};

/* On the worker's thread. */
void hg_plugin_port_open(struct hg_worker *worker, struct hg_problems *problems);
void hg_plugin_port_close(struct hg_worker *worker);
