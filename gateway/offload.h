/* Keeps large frames out of a worker's turn. A second thread inflates and checks them, one at a time, and the
 * worker takes up the streams that have waited for that in short slices between its other work. */
#pragma once

#include "base/runtime/thread.h"
#include "filters/inspector.h"

struct hg_offload {
	/* private */
	struct hg_thread *worker, *decoder;
	struct hg_inspector *inspector; /* NULL unless it is started */
	struct hg_decoding *decoding;
	bool is_busy; /* its one job is posted to either thread, or runs there */
};

/* These two are for the thread that owns the worker's. The second comes after hg_offload_stop(), and before
 * the inspector or the worker's thread is freed. It takes a zeroed hg_offload too. */
bool hg_offload_init(struct hg_offload *offload, struct hg_thread *worker, struct hg_error *err);
void hg_offload_fini(struct hg_offload *offload);

/* These two are for the worker. Streams that wait at the stop are not taken up again. */
void hg_offload_start(struct hg_offload *offload, struct hg_inspector *inspector);
void hg_offload_stop(struct hg_offload *offload);
