/* A pcapng file of made-up packets around real payloads. Client N is 192.0.2.N, and the server is
 * 198.51.100.1:5520. The caller checks the file for errors. */
#pragma once

#include <stdio.h>

#include "base/buf.h"
#include "decoders/schema/schema.h"

enum { HG_REEL_MAX_CLIENTS = 254 };

struct hg_reel {
	FILE *file;
	uint64_t bytes; /* so far */

	/* private */
	struct hg_buf secrets, blocks;
};

/* Set `client`, from 1, and zero the rest. */
struct hg_reel_flow {
	uint8_t client;
	uint32_t sent[2]; /* TCP's sequence numbers, by direction */
};

void hg_reel_init(struct hg_reel *reel, FILE *file);
/* The file stays open. */
void hg_reel_fini(struct hg_reel *reel);

/* For an hg_secrets whose user is the reel. The line is embedded before the next packet. */
void hg_reel_secret(void *reel, struct hg_span line);

void hg_reel_udp(struct hg_reel *reel, const struct hg_reel_flow *flow, enum hg_dir dir,
		 struct hg_span datagram);
void hg_reel_tcp_open(struct hg_reel *reel, struct hg_reel_flow *flow);
/* Segments of an Ethernet's size, and their acknowledgement. No bytes is the end of that direction. */
void hg_reel_tcp(struct hg_reel *reel, struct hg_reel_flow *flow, enum hg_dir dir, struct hg_span bytes);
