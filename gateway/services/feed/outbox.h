/* What waits for one viewer. Workers fill it and the feed's thread empties it, and none of them waits for
 * more than a copy. When it is too full its content is dropped and it is stalled, until it is next emptied.
 * Then a new segment begins, in which the workers open every connection again. */
#pragma once

#include <pthread.h>
#include <uv.h>

#include "records/tap.h"

/* An outbox holds this much in addition to its largest snapshot. */
enum { HG_OUTBOX_BYTES = 4 << 20 };

/* What the viewer wants. Segments and selections are numbered from 1, without reuse. */
struct hg_subscription {
	uint64_t first_segment; /* of this viewer; 0 while there is none */
	uint64_t segment;       /* 0 while it is stalled */
	uint64_t selected[2];   /* the connections whose packets it gets */
	uint64_t selection;     /* changes with each request, even for the same connection */
	bool sees_addresses;
};

struct hg_outbox {
	pthread_mutex_t lock;
	uv_async_t *wake;
	struct hg_subscription subscription;
	uint64_t last_segment, lost;
	struct hg_record_batch queue;
	/* The CLOSE records that were not yet taken out, which must survive a drop. A stalled viewer is told
	 * of no new connection, so this is bounded by those that it knew. */
	struct hg_buf closes;
};

void hg_outbox_init(struct hg_outbox *outbox, uv_async_t *wake);
void hg_outbox_fini(struct hg_outbox *outbox);

/* For the feed's thread. */
void hg_outbox_open(struct hg_outbox *outbox, bool sees_addresses);
void hg_outbox_close(struct hg_outbox *outbox);
void hg_outbox_select(struct hg_outbox *outbox, uint64_t conn_id, uint64_t beside);
/* The caller owns the bytes. */
struct hg_buf hg_outbox_take(struct hg_outbox *outbox);

/* For workers. */
struct hg_subscription hg_outbox_subscription(struct hg_outbox *outbox);
/* Copies the batch, unless its segment is over. */
void hg_outbox_put(struct hg_outbox *outbox, uint64_t segment, const struct hg_record_batch *batch);
/* The CLOSE record of a connection that was last opened in that segment. */
void hg_outbox_put_close(struct hg_outbox *outbox, uint64_t segment, struct hg_span record);
/* Counts records that were not made, because it was stalled. */
void hg_outbox_lose(struct hg_outbox *outbox, uint64_t records);
