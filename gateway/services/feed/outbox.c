#include "gateway/services/feed/outbox.h"

#include "base/clock.h"
#include "captures/record.h"
#include "records/writer.h"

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
	outbox->queue = (struct hg_record_batch){ 0 };
	outbox->subscription.segment = 0;
}

void hg_outbox_open(struct hg_outbox *outbox, bool sees_addresses)
{
	pthread_mutex_lock(&outbox->lock);
	outbox->subscription.first_segment = outbox->subscription.segment = ++outbox->last_segment;
	outbox->subscription.sees_addresses = sees_addresses;
	outbox->lost = 0;
	hg_record_stream_begin(&outbox->queue.bytes);
	pthread_mutex_unlock(&outbox->lock);
}

void hg_outbox_close(struct hg_outbox *outbox)
{
	pthread_mutex_lock(&outbox->lock);
	drop_queue(outbox);
	hg_buf_fini(&outbox->closes);
	outbox->subscription.first_segment = outbox->subscription.selected[0] =
		outbox->subscription.selected[1] = 0;
	pthread_mutex_unlock(&outbox->lock);
}

void hg_outbox_select(struct hg_outbox *outbox, uint64_t conn_id, uint64_t beside)
{
	pthread_mutex_lock(&outbox->lock);
	outbox->subscription.selected[0] = conn_id;
	outbox->subscription.selected[1] = beside == conn_id ? 0 : beside;
	outbox->subscription.selection++;
	pthread_mutex_unlock(&outbox->lock);
}

struct hg_buf hg_outbox_take(struct hg_outbox *outbox)
{
	pthread_mutex_lock(&outbox->lock);

	struct hg_buf bytes = outbox->queue.bytes;

	if (!outbox->subscription.segment) {
		hg_record_write_gap(0, outbox->lost, hg_unix_us(), &bytes);
		hg_buf_add(&bytes, hg_buf_span(&outbox->closes));
		outbox->lost = 0;
		outbox->subscription.segment = ++outbox->last_segment;
	}
	outbox->queue = (struct hg_record_batch){ 0 };
	hg_buf_fini(&outbox->closes);
	pthread_mutex_unlock(&outbox->lock);
	return bytes;
}

struct hg_subscription hg_outbox_subscription(struct hg_outbox *outbox)
{
	pthread_mutex_lock(&outbox->lock);

	struct hg_subscription subscription = outbox->subscription;

	pthread_mutex_unlock(&outbox->lock);
	return subscription;
}

void hg_outbox_put(struct hg_outbox *outbox, uint64_t segment, const struct hg_record_batch *batch)
{
	struct hg_record_batch *queue = &outbox->queue;

	pthread_mutex_lock(&outbox->lock);
	if (queue->bytes.len > HG_OUTBOX_BYTES + queue->snapshot_bytes)
		drop_queue(outbox);
	if (segment == outbox->subscription.segment) {
		hg_buf_add(&queue->bytes, hg_buf_span(&batch->bytes));
		queue->records += batch->records;
		queue->snapshot_bytes = HG_MAX(queue->snapshot_bytes, batch->snapshot_bytes);
	} else if (segment >= outbox->subscription.first_segment) {
		outbox->lost += batch->records;
	}
	pthread_mutex_unlock(&outbox->lock);
	uv_async_send(outbox->wake);
}

void hg_outbox_put_close(struct hg_outbox *outbox, uint64_t segment, struct hg_span record)
{
	pthread_mutex_lock(&outbox->lock);
	if (outbox->subscription.first_segment && segment >= outbox->subscription.first_segment) {
		hg_buf_add(&outbox->closes, record);
		if (outbox->subscription.segment)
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
