#include "net/quic/inboxes.h"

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

struct hg_inboxes {
	size_t shares;
	struct inbox *inboxes;
};

struct hg_inboxes *hg_inboxes_new(size_t shares)
{
	struct hg_inboxes *inboxes = HG_NEW(struct hg_inboxes);

	inboxes->shares = shares;
	inboxes->inboxes = hg_alloc(shares, sizeof *inboxes->inboxes);
	for (size_t i = 0; i < shares; i++)
		pthread_mutex_init(&inboxes->inboxes[i].lock, NULL);
	return inboxes;
}

void hg_inboxes_free(struct hg_inboxes *inboxes)
{
	if (!inboxes)
		return;
	for (size_t i = 0; i < inboxes->shares; i++) {
		pthread_mutex_destroy(&inboxes->inboxes[i].lock);
		hg_buf_fini(&inboxes->inboxes[i].batch);
	}
	free(inboxes->inboxes);
	free(inboxes);
}

void hg_inboxes_attach(struct hg_inboxes *inboxes, size_t share, uv_async_t *wake)
{
	struct inbox *inbox = &inboxes->inboxes[share];

	pthread_mutex_lock(&inbox->lock);
	inbox->wake = wake;
	pthread_mutex_unlock(&inbox->lock);
}

void hg_inboxes_post(struct hg_inboxes *inboxes, size_t share, const struct hg_path *path,
		     struct hg_span datagram)
{
	struct inbox *inbox = &inboxes->inboxes[share];
	struct envelope envelope = { *path, datagram.len };

	pthread_mutex_lock(&inbox->lock);
	if (inbox->wake && inbox->batch.len + sizeof envelope + datagram.len <= HG_INBOX_BYTES) {
		hg_buf_add(&inbox->batch, hg_span(&envelope, sizeof envelope));
		hg_buf_add(&inbox->batch, datagram);
		uv_async_send(inbox->wake);
	}
	pthread_mutex_unlock(&inbox->lock);
}

struct hg_buf hg_inboxes_take(struct hg_inboxes *inboxes, size_t share)
{
	struct inbox *inbox = &inboxes->inboxes[share];

	pthread_mutex_lock(&inbox->lock);
	struct hg_buf batch = inbox->batch;

	inbox->batch = (struct hg_buf){ 0 };
	pthread_mutex_unlock(&inbox->lock);
	return batch;
}

void hg_inboxes_deliver(struct hg_buf *batch, hg_inboxes_fn *deliver, void *user)
{
	for (struct hg_span rest = hg_buf_span(batch); rest.len;) {
		struct envelope envelope;

		memcpy(&envelope, rest.p, sizeof envelope);
		deliver(user, &envelope.path, hg_span(rest.p + sizeof envelope, envelope.len));
		rest = hg_span_skip(rest, sizeof envelope + envelope.len);
	}
	hg_buf_fini(batch);
}
