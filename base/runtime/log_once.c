#include "base/runtime/log_once.h"

#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/arena.h"
#include "base/table.h"

enum { MAX_KEYS = 4096, KEY_BYTES = 128 };

struct hg_log_once {
	pthread_mutex_t lock;
	struct hg_table seen;
	struct hg_arena keys;
};

struct hg_log_once *hg_log_once_new(void)
{
	struct hg_log_once *once = HG_NEW(struct hg_log_once);

	pthread_mutex_init(&once->lock, NULL);
	return once;
}

static void forget(struct hg_log_once *once)
{
	hg_table_fini(&once->seen);
	hg_arena_fini(&once->keys);
}

void hg_log_once_free(struct hg_log_once *once)
{
	forget(once);
	pthread_mutex_destroy(&once->lock);
	free(once);
}

bool hg_log_once_first(struct hg_log_once *once, const char *key_format, ...)
{
	char key[KEY_BYTES];
	va_list args;

	va_start(args, key_format);
	vsnprintf(key, sizeof key, key_format, args);
	va_end(args);

	pthread_mutex_lock(&once->lock);
	bool first = !hg_table_get(&once->seen, hg_span_of(key));

	if (first) {
		if (once->seen.count == MAX_KEYS)
			forget(once);

		char *kept = hg_arena_dup(&once->keys, hg_span_of(key));

		hg_table_put(&once->seen, hg_span_of(kept), kept);
	}
	pthread_mutex_unlock(&once->lock);
	return first;
}
