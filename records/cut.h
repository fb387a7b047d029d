/* A sink that writes what an inspector sees from some moment on into an index, starting with snapshots. */
#pragma once

#include "records/index.h"
#include "records/tap.h"

/* The inspector reads a capture, and has a tracker. */
struct hg_cut *hg_cut_new(struct hg_record_index *index, struct hg_inspector *inspector);
/* Before the inspector. Connections that are open stay so in the index. */
void hg_cut_free(struct hg_cut *cut);

/* Before the first packet. Without this, it takes them all. */
void hg_cut_start_at(struct hg_cut *cut, int64_t from_us);
/* A recording's gap. conn is NULL if it concerns all. */
void hg_cut_gap(struct hg_cut *cut, const struct hg_conn *conn, const struct hg_record *gap);
