#include "net/handshake_limiter.h"

#include <pthread.h>

#include "base/alloc.h"
#include "base/table.h"

enum {
	/* Past these QUIC ignores a newcomer, and TCP and TLS hang up. A bucket is one address. */
	MAX_HANDSHAKES = 1024,
	MAX_BUCKET_HANDSHAKES = 128,
	/* Forged senders can fill only this part of either cap. Past it a QUIC client must answer a Retry. */
	UNPROVEN_HANDSHAKES = 256,
	UNPROVEN_BUCKET_HANDSHAKES = 32,
};

struct hg_address_bucket {
	union hg_address address;
	size_t handshakes;
};

struct hg_handshake_limiter {
	pthread_mutex_t lock;
	struct hg_table buckets; /* the address buckets that have an open handshake */
	size_t handshakes;
};

struct hg_handshake_limiter *hg_handshake_limiter_new(void)
{
	struct hg_handshake_limiter *limiter = HG_NEW(struct hg_handshake_limiter);

	pthread_mutex_init(&limiter->lock, NULL);
	return limiter;
}

void hg_handshake_limiter_free(struct hg_handshake_limiter *limiter)
{
	if (!limiter)
		return;
	hg_table_fini(&limiter->buckets);
	pthread_mutex_destroy(&limiter->lock);
	free(limiter);
}

enum hg_admission hg_handshake_limiter_judge(struct hg_handshake_limiter *limiter,
					     const union hg_address *peer)
{
	pthread_mutex_lock(&limiter->lock);

	const struct hg_address_bucket *bucket = hg_table_get(&limiter->buckets, hg_address_bucket_key(peer));
	size_t all = limiter->handshakes, own = bucket ? bucket->handshakes : 0;

	pthread_mutex_unlock(&limiter->lock);
	if (all >= MAX_HANDSHAKES || own >= MAX_BUCKET_HANDSHAKES)
		return HG_ADMIT_NONE;
	return all >= UNPROVEN_HANDSHAKES || own >= UNPROVEN_BUCKET_HANDSHAKES ? HG_ADMIT_IF_PROVEN
									       : HG_ADMIT;
}

struct hg_address_bucket *hg_handshake_limiter_enter(struct hg_handshake_limiter *limiter,
						     const union hg_address *peer)
{
	pthread_mutex_lock(&limiter->lock);

	struct hg_address_bucket *bucket = hg_table_get(&limiter->buckets, hg_address_bucket_key(peer));

	if (!bucket) {
		bucket = HG_NEW(struct hg_address_bucket);
		bucket->address = *peer;
		hg_table_put(&limiter->buckets, hg_address_bucket_key(&bucket->address), bucket);
	}
	bucket->handshakes++;
	limiter->handshakes++;
	pthread_mutex_unlock(&limiter->lock);
	return bucket;
}

void hg_handshake_limiter_leave(struct hg_handshake_limiter *limiter, struct hg_address_bucket *bucket)
{
	pthread_mutex_lock(&limiter->lock);
	limiter->handshakes--;
	if (!--bucket->handshakes)
		free(hg_table_remove(&limiter->buckets, hg_address_bucket_key(&bucket->address)));
	pthread_mutex_unlock(&limiter->lock);
}
