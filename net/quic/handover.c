#include "net/quic/handover.h"

#include <pthread.h>

#include "base/alloc.h"

/* This stands before each datagram of a batch. */
struct envelope {
	struct hg_path path;
	size_t len;
};

struct inbox {
	pthread_mutex_t lock;
	uv_async_t *wake;
	struct hg_buf batch;
};

struct hg_handover {
	size_t shares;
	struct inbox *inboxes;
};

struct hg_handover *hg_handover_new(size_t shares)
{
	struct hg_handover *handover = HG_NEW(struct hg_handover);

	handover->shares = shares;
	handover->inboxes = hg_alloc(shares, sizeof *handover->inboxes);
	for (size_t i = 0; i < shares; i++)
		pthread_mutex_init(&handover->inboxes[i].lock, NULL);
	return handover;
}

void hg_handover_free(struct hg_handover *handover)
{
	if (!handover)
		return;
	for (size_t i = 0; i < handover->shares; i++) {
		pthread_mutex_destroy(&handover->inboxes[i].lock);
		hg_buf_fini(&handover->inboxes[i].batch);
	}
	free(handover->inboxes);
	free(handover);
}

void hg_handover_attach(struct hg_handover *handover, size_t share, uv_async_t *wake)
{
	struct inbox *inbox = &handover->inboxes[share];

	pthread_mutex_lock(&inbox->lock);
	inbox->wake = wake;
	pthread_mutex_unlock(&inbox->lock);
}

void hg_handover_post(struct hg_handover *handover, size_t share, const struct hg_path *path,
		      struct hg_span datagram)
{
	struct inbox *inbox = &handover->inboxes[share];
	struct envelope envelope = { *path, datagram.len };

	pthread_mutex_lock(&inbox->lock);
	if (inbox->wake && inbox->batch.len + sizeof envelope + datagram.len <= HG_INBOX_BYTES) {
		hg_buf_add(&inbox->batch, hg_span(&envelope, sizeof envelope));
		hg_buf_add(&inbox->batch, datagram);
		uv_async_send(inbox->wake);
	}
	pthread_mutex_unlock(&inbox->lock);
}

struct hg_buf hg_handover_take(struct hg_handover *handover, size_t share)
{
	struct inbox *inbox = &handover->inboxes[share];

	pthread_mutex_lock(&inbox->lock);
	struct hg_buf batch = inbox->batch;

	inbox->batch = (struct hg_buf){ 0 };
	pthread_mutex_unlock(&inbox->lock);
	return batch;
}

void hg_handover_deliver(struct hg_buf *batch, hg_handover_fn *deliver, void *user)
{
	for (struct hg_span rest = hg_buf_span(batch); rest.len;) {
		struct envelope envelope;

		memcpy(&envelope, rest.p, sizeof envelope);
		deliver(user, &envelope.path, hg_span(rest.p + sizeof envelope, envelope.len));
		rest = hg_span_skip(rest, sizeof envelope + envelope.len);
	}
	hg_buf_fini(batch);
}
