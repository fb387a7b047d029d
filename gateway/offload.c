#include "gateway/offload.h"

#include "base/clock.h"
#include "decoders/decoding.h"

enum { SLICE_US = 300 };

static void resume(void *arg);

static void decode(void *arg)
{
	struct hg_offload *offload = arg;

	hg_decoding_run(offload->decoding);
	hg_thread_post(offload->worker, resume, offload);
}

/* A job that the worker posts to itself runs in its next turn, after it has served its sockets. */
static void resume(void *arg)
{
	struct hg_offload *offload = arg;
	int64_t until_us = hg_steady_us() + SLICE_US;

	while (offload->inspector &&
	       hg_inspector_resume(offload->inspector, hg_unix_us(), &offload->decoding)) {
		if (offload->decoding) {
			hg_thread_post(offload->decoder, decode, offload);
			return;
		}
		if (hg_steady_us() >= until_us) {
			hg_thread_post(offload->worker, resume, offload);
			return;
		}
	}
	offload->is_busy = false;
}

static void wake(void *user)
{
	struct hg_offload *offload = user;

	if (!offload->is_busy)
		hg_thread_post(offload->worker, resume, offload);
	offload->is_busy = true;
}

bool hg_offload_init(struct hg_offload *offload, struct hg_thread *worker, struct hg_error *err)
{
	*offload = (struct hg_offload){ .worker = worker, .decoder = hg_thread_new("hygate-decoder", err) };
	return offload->decoder;
}

void hg_offload_fini(struct hg_offload *offload)
{
	if (offload->decoder)
		hg_thread_free(offload->decoder);
}

void hg_offload_start(struct hg_offload *offload, struct hg_inspector *inspector)
{
	offload->inspector = inspector;
	hg_inspector_allow_waiting(inspector, wake, offload);
}

void hg_offload_stop(struct hg_offload *offload)
{
	offload->inspector = NULL;
}
