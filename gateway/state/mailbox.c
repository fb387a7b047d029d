/* A letter's key is TO/FROM/NUMBER. The numbers go round, because a deleted record is remembered for days. */
#include "gateway/state/mailbox.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

#include "base/alloc.h"
#include "base/log.h"

#define KIND "letter"

enum { NUMBERS = 1 << 16 };

struct hg_mailbox {
	struct hg_records *records;
	char id[HG_PEER_ID_BYTES];
	atomic_uint_fast64_t sent;

	pthread_mutex_t lock;
	char (*keys)[HG_LETTER_KEY_BYTES]; /* a ring, of the letters that have come */
	size_t first, count;
	size_t dropped; /* since a letter was last taken */
	void (*notify)(void *user);
	void *user;
};

static void on_letter(void *user, const char *key, const json_t *value)
{
	struct hg_mailbox *mailbox = user;

	if (!value || strncmp(key, mailbox->id, strlen(mailbox->id)) != 0)
		return;
	pthread_mutex_lock(&mailbox->lock);
	if (!mailbox->count && mailbox->notify)
		mailbox->notify(mailbox->user);
	if (mailbox->count < HG_MAILBOX_LETTERS)
		snprintf(mailbox->keys[(mailbox->first + mailbox->count++) % HG_MAILBOX_LETTERS],
			 HG_LETTER_KEY_BYTES, "%s", key);
	else
		mailbox->dropped++;
	pthread_mutex_unlock(&mailbox->lock);
}

struct hg_mailbox *hg_mailbox_new(struct hg_records *records, const char *own_id)
{
	struct hg_mailbox *mailbox = HG_NEW(struct hg_mailbox);

	mailbox->records = records;
	mailbox->keys = hg_alloc(HG_MAILBOX_LETTERS, sizeof *mailbox->keys);
	snprintf(mailbox->id, sizeof mailbox->id, "%s", own_id);
	pthread_mutex_init(&mailbox->lock, NULL);
	hg_records_watch(records, KIND, on_letter, mailbox);
	return mailbox;
}

void hg_mailbox_free(struct hg_mailbox *mailbox)
{
	pthread_mutex_destroy(&mailbox->lock);
	free(mailbox->keys);
	free(mailbox);
}

void hg_mailbox_on_letter(struct hg_mailbox *mailbox, void (*notify)(void *user), void *user)
{
	pthread_mutex_lock(&mailbox->lock);
	mailbox->notify = notify;
	mailbox->user = user;
	if (notify && mailbox->count)
		notify(user);
	pthread_mutex_unlock(&mailbox->lock);
}

void hg_mailbox_send(struct hg_mailbox *mailbox, const char *to, json_t *letter,
		     char key[HG_LETTER_KEY_BYTES])
{
	snprintf(key, HG_LETTER_KEY_BYTES, "%.16s/%s/%" PRIu64, to, mailbox->id,
		 (uint64_t)++mailbox->sent % NUMBERS);
	hg_records_put(mailbox->records, KIND, key, letter);
}

void hg_mailbox_withdraw(struct hg_mailbox *mailbox, const char *key)
{
	hg_records_put(mailbox->records, KIND, key, NULL);
}

static bool take_key(struct hg_mailbox *mailbox, char key[HG_LETTER_KEY_BYTES])
{
	pthread_mutex_lock(&mailbox->lock);

	bool has_one = mailbox->count;
	size_t dropped = mailbox->dropped;

	mailbox->dropped = 0;
	if (has_one) {
		memcpy(key, mailbox->keys[mailbox->first], HG_LETTER_KEY_BYTES);
		mailbox->first = (mailbox->first + 1) % HG_MAILBOX_LETTERS;
		mailbox->count--;
	}
	pthread_mutex_unlock(&mailbox->lock);
	if (dropped)
		hg_log(HG_WARNING,
		       "%zu orders, answers or alerts from other processes were dropped, because %d were "
		       "waiting",
		       dropped, HG_MAILBOX_LETTERS);
	return has_one;
}

/* A letter is read only now, so one that was withdrawn meanwhile is never acted on. */
json_t *hg_mailbox_take(struct hg_mailbox *mailbox)
{
	char key[HG_LETTER_KEY_BYTES];
	json_t *letter = NULL;

	while (!letter && take_key(mailbox, key))
		letter = hg_records_get(mailbox->records, KIND, key);
	if (letter)
		hg_mailbox_withdraw(mailbox, key);
	return letter;
}
