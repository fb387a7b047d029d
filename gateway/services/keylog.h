/* The TLS key log. Workers queue its lines, and a thread of its own appends each at once. */
#pragma once

#include "base/error.h"
#include "net/secrets.h"

/* Lines that wait for the disk. More are dropped, with a warning. A handshake has five. */
enum { HG_KEYLOG_BACKLOG = 16384 };

struct hg_keylog_writer;

/* Makes the file if need be, leaves it with mode 0600, and logs what it gives away. */
struct hg_keylog_writer *hg_keylog_writer_open(const char *path, struct hg_error *err);
/* Once no net uses it. Writes what is queued. Takes NULL. */
void hg_keylog_writer_close(struct hg_keylog_writer *keylog);

/* For the nets of any threads. With NULL, their secrets go nowhere. */
struct hg_secrets hg_keylog_writer_secrets(struct hg_keylog_writer *keylog);
