/* Connects a worker's plugins to its loop and to the other workers. For the worker's own thread. */
#pragma once

#include "gateway/worker.h"

/* Sets worker->plugins, unless there are problems. */
void hg_plugin_port_open(struct hg_worker *worker, struct hg_problems *problems);
/* Once the worker has no connections. */
void hg_plugin_port_close(struct hg_worker *worker);
