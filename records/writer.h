/* Turns connections and their packets into records, as pcapng blocks. Every record of a recording or a dump
 * is made here, and so this is where secrets are kept out. A writer belongs to one thread.
 *
 * A server's text that quotes a secret command or a form's password is kept up to the quote, and a recent
 * argument of four bytes or more is found even without its command. Form data that is not JSON is hidden
 * whole if it has a secret word. A ChatMessage whose schema has no text field `message` keeps only its id. */
#pragma once

#include "base/blob.h"
#include "captures/record.h"
#include "decoders/codec.h"
#include "filters/conn.h"

struct hg_record_writer {
	struct hg_codec *codec;
	struct hg_buf frame, out;
	bool trusts_guesses;
	bool hides_addresses; /* open records get an empty `ip` */
};

/* Packets of a snapshot whose bodies are blobs of the store. They are valid until the store changes. */
struct hg_shared_records {
	struct hg_shared_record {
		size_t at;               /* where it belongs among the snapshot's other bytes */
		struct hg_record record; /* without its frame */
		int32_t header[2];
		struct hg_blob *body;
	} * p; /* the caller frees it */
	size_t count;
};

/* A packet that was read with a guessed schema is recorded without its body, unless trusts_guesses. */
void hg_record_writer_init(struct hg_record_writer *writer, bool trusts_guesses);
void hg_record_writer_fini(struct hg_record_writer *writer);

/* From inside a watcher. The record borrows from the packet, and from the writer until its next use. */
struct hg_record hg_record_of_packet(struct hg_record_writer *writer, const struct hg_packet *packet);

/* Each of these appends to `out`. */

/* An open record and the packets that rebuild the connection's store. Returns the number of records. Unless
 * `shared` is NULL, packets that the store has in blobs are listed there, and are left out of `out`. */
size_t hg_record_write_snapshot(struct hg_record_writer *writer, const struct hg_conn *conn,
				struct hg_buf *out, struct hg_shared_records *shared);
/* The last record of a snapshot, alone. Returns the number of records, which is 0 without a store. */
size_t hg_record_write_history(const struct hg_record_writer *writer, const struct hg_conn *conn,
			       struct hg_buf *out);
/* An open record alone. */
void hg_record_write_identity(const struct hg_record_writer *writer, const struct hg_conn *conn,
			      struct hg_buf *out);
/* Appends nothing unless the connection has a schema that is not bundled. */
void hg_record_write_schema(const struct hg_conn *conn, struct hg_buf *out);
void hg_record_write_close(const struct hg_conn *conn, struct hg_buf *out);
/* conn_id 0 concerns all. */
void hg_record_write_gap(uint64_t conn_id, uint64_t lost, int64_t time_us, struct hg_buf *out);
