/* Letters between the processes that share a database, as records. A letter is JSON, and is deleted once it
 * has been taken, or withdrawn. Any thread may call these, and none waits for the database. */
#pragma once

#include "gateway/state/peers.h"

/* Letters that wait to be taken. More are dropped, which is logged. */
enum { HG_MAILBOX_LETTERS = 1024, HG_LETTER_KEY_BYTES = 64 };

struct hg_mailbox;

/* `own_id` is the process's. It is freed after the records can change no more. */
struct hg_mailbox *hg_mailbox_new(struct hg_records *records, const char *own_id);
void hg_mailbox_free(struct hg_mailbox *mailbox);
/* `notify` is called on any thread when a letter comes to an empty mailbox, and must be quick. Once this has
 * returned, an earlier one is called no more. Takes NULL. */
void hg_mailbox_on_letter(struct hg_mailbox *mailbox, void (*notify)(void *user), void *user);

/* Takes the letter. `key` gets what hg_mailbox_withdraw() needs. */
void hg_mailbox_send(struct hg_mailbox *mailbox, const char *to, json_t *letter,
		     char key[HG_LETTER_KEY_BYTES]);
void hg_mailbox_withdraw(struct hg_mailbox *mailbox, const char *key);
/* The oldest letter, for the caller to release, or NULL. */
json_t *hg_mailbox_take(struct hg_mailbox *mailbox);
