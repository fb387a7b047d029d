#include "gateway/services/feed/outbox.h"

#include "base/clock.h"
#include "captures/record.h"
#include "gateway/services/record/scribe.h"

void hg_outbox_init(struct hg_outbox *outbox, uv_async_t *wake)
{
	*outbox = (struct hg_outbox){ .wake = wake };
	pthread_mutex_init(&outbox->lock, NULL);
}

void hg_outbox_fini(struct hg_outbox *outbox)
{
	pthread_mutex_destroy(&outbox->lock);
}

static void drop_queue(struct hg_outbox *outbox)
{
	outbox->lost += outbox->queue.records;
	hg_buf_fini(&outbox->queue.bytes);
	outbox->queue = (struct hg_parcel){ 0 };
	outbox->wish.take = 0;
}

void hg_outbox_open(struct hg_outbox *outbox)
{
	pthread_mutex_lock(&outbox->lock);
	outbox->wish.first_take = outbox->wish.take = ++outbox->last_take;
	outbox->lost = 0;
	hg_recording_begin(&outbox->queue.bytes);
	pthread_mutex_unlock(&outbox->lock);
}

void hg_outbox_close(struct hg_outbox *outbox)
{
	pthread_mutex_lock(&outbox->lock);
	drop_queue(outbox);
	hg_buf_fini(&outbox->closes);
	outbox->wish.first_take = outbox->wish.shown = 0;
	pthread_mutex_unlock(&outbox->lock);
}

void hg_outbox_show(struct hg_outbox *outbox, uint64_t conn_id)
{
	pthread_mutex_lock(&outbox->lock);
	outbox->wish.shown = conn_id;
	outbox->wish.showing++;
	pthread_mutex_unlock(&outbox->lock);
}

struct hg_buf hg_outbox_empty(struct hg_outbox *outbox)
{
	pthread_mutex_lock(&outbox->lock);

	struct hg_buf bytes = outbox->queue.bytes;

	if (!outbox->wish.take) {
		hg_scribe_gap(0, outbox->lost, hg_unix_us(), &bytes);
		hg_buf_add(&bytes, hg_buf_span(&outbox->closes));
		outbox->lost = 0;
		outbox->wish.take = ++outbox->last_take;
	}
	outbox->queue = (struct hg_parcel){ 0 };
	hg_buf_fini(&outbox->closes);
	pthread_mutex_unlock(&outbox->lock);
	return bytes;
}

struct hg_wish hg_outbox_wish(struct hg_outbox *outbox)
{
	pthread_mutex_lock(&outbox->lock);

	struct hg_wish wish = outbox->wish;

	pthread_mutex_unlock(&outbox->lock);
	return wish;
}

void hg_outbox_put(struct hg_outbox *outbox, uint64_t take, const struct hg_parcel *parcel)
{
	struct hg_parcel *queue = &outbox->queue;

	pthread_mutex_lock(&outbox->lock);
	if (queue->bytes.len > HG_OUTBOX_BYTES + queue->snapshot_bytes)
		drop_queue(outbox);
	if (take == outbox->wish.take) {
		hg_buf_add(&queue->bytes, hg_buf_span(&parcel->bytes));
		queue->records += parcel->records;
		queue->snapshot_bytes = HG_MAX(queue->snapshot_bytes, parcel->snapshot_bytes);
	} else if (take >= outbox->wish.first_take) {
		outbox->lost += parcel->records;
	}
	pthread_mutex_unlock(&outbox->lock);
	uv_async_send(outbox->wake);
}

void hg_outbox_put_close(struct hg_outbox *outbox, uint64_t take, struct hg_span record)
{
	pthread_mutex_lock(&outbox->lock);
	if (outbox->wish.first_take && take >= outbox->wish.first_take) {
		hg_buf_add(&outbox->closes, record);
		if (outbox->wish.take)
			hg_buf_add(&outbox->queue.bytes, record);
	}
	pthread_mutex_unlock(&outbox->lock);
	uv_async_send(outbox->wake);
}

void hg_outbox_lose(struct hg_outbox *outbox, uint64_t records)
{
	pthread_mutex_lock(&outbox->lock);
	outbox->lost += records;
	pthread_mutex_unlock(&outbox->lock);
}
