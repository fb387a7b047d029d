/* What waits for one viewer. Workers fill it and the feed's thread empties it, and none of them waits for
 * more than a copy. When it is too full its content is dropped and it is stalled, until it is next emptied.
 * Then a new take begins, in which the workers tell everything afresh. */
#pragma once

#include <pthread.h>
#include <uv.h>

#include "base/buf.h"

/* Beyond the largest snapshot in it. */
enum { HG_OUTBOX_BYTES = 4 << 20 };

/* What the viewer wants. Takes and showings are numbered from 1, without reuse. */
struct hg_wish {
	uint64_t first_take; /* of this viewer; 0 while there is none */
	uint64_t take;       /* 0 while it is stalled */
	uint64_t shown, showing;
};

/* Whole records, of one take. */
struct hg_parcel {
	struct hg_buf bytes;
	size_t records, snapshot_bytes;
};

struct hg_outbox {
	pthread_mutex_t lock;
	uv_async_t *wake;
	struct hg_wish wish;
	uint64_t last_take, lost;
	struct hg_parcel queue;
	/* The CLOSE records that were not yet taken out, which must survive a drop. A stalled viewer is told
	 * of no new connection, so this is bounded by those that it knew. */
	struct hg_buf closes;
};

void hg_outbox_init(struct hg_outbox *outbox, uv_async_t *wake);
void hg_outbox_fini(struct hg_outbox *outbox);

/* For the feed's thread. */
void hg_outbox_open(struct hg_outbox *outbox);
void hg_outbox_close(struct hg_outbox *outbox);
void hg_outbox_show(struct hg_outbox *outbox, uint64_t conn_id);
/* The caller owns the bytes. */
struct hg_buf hg_outbox_empty(struct hg_outbox *outbox);

/* For workers. */
struct hg_wish hg_outbox_wish(struct hg_outbox *outbox);
/* Copies the parcel, unless its take is over. */
void hg_outbox_put(struct hg_outbox *outbox, uint64_t take, const struct hg_parcel *parcel);
/* The CLOSE record of a connection that was last opened in that take. */
void hg_outbox_put_close(struct hg_outbox *outbox, uint64_t take, struct hg_span record);
/* Counts records that were not made, because it was stalled. */
void hg_outbox_lose(struct hg_outbox *outbox, uint64_t records);
