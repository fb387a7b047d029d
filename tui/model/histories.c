/* The model's bounded histories. */
#include "base/alloc.h"
#include "tui/model/internal.h"

enum { KEEP_BYTES = 1 << 20 };

static struct hg_model_ring ring_of(struct hg_model_range *range, size_t room)
{
	return (struct hg_model_ring){ range, hg_alloc(room, sizeof(void *)), room };
}

static void *entry_at(const struct hg_model_ring *ring, uint64_t number)
{
	return number >= ring->range->first && number < ring->range->end ? ring->entries[number % ring->room]
									 : NULL;
}

static bool is_full(const struct hg_model_ring *ring)
{
	return ring->range->end - ring->range->first == ring->room;
}

static void drop_oldest(struct hg_model_ring *ring)
{
	free(ring->entries[ring->range->first++ % ring->room]);
}

static void empty(struct hg_model_ring *ring)
{
	while (ring->range->first < ring->range->end)
		drop_oldest(ring);
}

/* A new entry: a copy of the head, with room for tail_bytes at *tail. */
static void *push(struct hg_model_ring *ring, struct hg_span head, size_t tail_bytes, char **tail)
{
	char *entry = hg_resize(NULL, head.len + tail_bytes, 1);

	if (is_full(ring))
		drop_oldest(ring);
	ring->entries[ring->range->end++ % ring->room] = memcpy(entry, head.p, head.len);
	*tail = entry + head.len;
	return entry;
}

static size_t text_bytes(const char *text)
{
	return text ? strlen(text) + 1 : 0;
}

static char *put(char **tail, const void *bytes, size_t len)
{
	if (!len)
		return NULL;
	*tail += len;
	return memcpy(*tail - len, bytes, len);
}

static char *put_text(char **tail, const char *text)
{
	return put(tail, text, text_bytes(text));
}

void hg_model_histories_init(struct hg_model *model)
{
	struct hg_model_private *in = model->priv;

	in->packets = ring_of(&model->packets, HG_MODEL_PACKETS);
	in->chat = ring_of(&model->chat, HG_MODEL_CHAT_LINES);
	in->findings = ring_of(&model->findings, HG_MODEL_FINDINGS);
	in->codec = hg_codec_new(HG_DEFAULT_ZSTD_LEVEL);
}

void hg_model_histories_clear(struct hg_model *model)
{
	empty(&model->priv->packets);
	empty(&model->priv->chat);
	empty(&model->priv->findings);
	model->priv->packet_bytes = 0;
}

void hg_model_histories_fini(struct hg_model *model)
{
	struct hg_model_private *in = model->priv;

	hg_model_histories_clear(model);
	free(in->packets.entries);
	free(in->chat.entries);
	free(in->findings.entries);
	hg_codec_free(in->codec);
	hg_buf_fini(&in->payload);
}

static size_t packet_bytes(const struct hg_model_packet *packet)
{
	return packet->frame.len + packet->out.len + text_bytes(packet->rule);
}

void hg_model_keep_packet(struct hg_model *model, const struct hg_model_packet *packet)
{
	struct hg_model_private *in = model->priv;
	size_t bytes = packet_bytes(packet);
	char *tail;

	if (bytes > HG_MODEL_PACKET_BYTES)
		return;
	while (is_full(&in->packets) || in->packet_bytes + bytes > HG_MODEL_PACKET_BYTES) {
		in->packet_bytes -= packet_bytes(hg_model_packet(model, model->packets.first));
		drop_oldest(&in->packets);
	}
	in->packet_bytes += bytes;

	struct hg_model_packet *kept = push(&in->packets, hg_span(packet, sizeof *packet), bytes, &tail);

	kept->frame.p = (uint8_t *)put(&tail, packet->frame.p, packet->frame.len);
	kept->out.p = (uint8_t *)put(&tail, packet->out.p, packet->out.len);
	kept->rule = put_text(&tail, packet->rule);
}

void hg_model_keep_chat(struct hg_model *model, const struct hg_model_chat *line)
{
	size_t bytes = text_bytes(line->name) + text_bytes(line->text) + text_bytes(line->became) +
		       text_bytes(line->rule);
	char *tail;
	struct hg_model_chat *kept = push(&model->priv->chat, hg_span(line, sizeof *line), bytes, &tail);

	kept->name = put_text(&tail, line->name);
	kept->text = put_text(&tail, line->text);
	kept->became = put_text(&tail, line->became);
	kept->rule = put_text(&tail, line->rule);
}

bool hg_model_keep_finding(struct hg_model *model, const struct hg_model_finding *finding)
{
	for (uint64_t number = model->findings.first; number < model->findings.end; number++) {
		const struct hg_model_finding *known = hg_model_finding(model, number);

		if (known->player == finding->player && known->finding.kind == finding->finding.kind &&
		    known->finding.entity == finding->finding.entity)
			return false;
	}

	char *tail;
	struct hg_model_finding *kept =
		push(&model->priv->findings, hg_span(finding, sizeof *finding),
		     text_bytes(finding->name) + text_bytes(finding->finding.text), &tail);

	kept->name = put_text(&tail, finding->name);
	kept->finding.text = put_text(&tail, finding->finding.text);
	return true;
}

const struct hg_model_packet *hg_model_packet(const struct hg_model *model, uint64_t number)
{
	return entry_at(&model->priv->packets, number);
}

const struct hg_model_chat *hg_model_chat(const struct hg_model *model, uint64_t number)
{
	return entry_at(&model->priv->chat, number);
}

const struct hg_model_finding *hg_model_finding(const struct hg_model *model, uint64_t number)
{
	return entry_at(&model->priv->findings, number);
}

static bool inflate(struct hg_model_private *in, const struct hg_packet_type *type, struct hg_span frame,
		    struct hg_span *payload)
{
	struct hg_frame parts;

	return hg_frame_read(frame, &parts) &&
	       !hg_codec_inflate(in->codec, type, parts.body, HG_SERVER_PAYLOAD_BYTES, payload, &in->error);
}

static bool decode(struct hg_model_private *in, struct hg_packet *packet)
{
	const struct hg_packet_type *type = packet->type;
	struct hg_span edited;
	struct hg_view view;

	if (!type || !type->travels[packet->dir])
		return hg_fail(&in->error, "%s",
			       type ? "it is not sent in this direction" : "this build has no such packet");
	if (!hg_type_is_known(type->type, &in->error) || !inflate(in, type, packet->frame, &packet->payload))
		return false;
	packet->size = packet->payload.len;
	if (packet->verdict == HG_EDIT) {
		/* The next inflation reuses the memory. */
		hg_buf_clear(&in->payload, KEEP_BYTES);
		hg_buf_add(&in->payload, packet->payload);
		packet->payload.p = (const uint8_t *)hg_buf_text(&in->payload);
	}
	if (hg_codec_check(in->codec, type->type, packet->payload, &view, &in->error))
		return false;
	packet->original = packet->view = view;
	if (packet->verdict == HG_EDIT && inflate(in, type, packet->out, &edited) &&
	    !hg_codec_check(in->codec, type->type, edited, &view, &in->error))
		packet->view = view;
	packet->unmasked = packet->view;
	return true;
}

bool hg_model_decode(struct hg_model *model, const struct hg_model_packet *kept, struct hg_packet *out)
{
	const struct hg_model_player *player = hg_model_player(model, kept->player);

	/* Another schema means that the id has gone to another connection, or that it had none yet. */
	if (!player || (kept->schema && kept->schema != player->conn->schema))
		return false;
	*out = (struct hg_packet){
		.conn = player->conn,
		.dir = kept->dir,
		.stream = kept->stream,
		.id = kept->id,
		.type = kept->type,
		.injected = kept->injected,
		.recorded = true,
		.frame = kept->frame,
		.payload = hg_span_skip(kept->frame, HG_FRAME_HEADER_BYTES),
		.size = kept->frame.len - HG_FRAME_HEADER_BYTES,
		.verdict = kept->verdict,
		.rule = kept->rule,
		.out = kept->verdict == HG_PASS ? kept->frame : kept->out,
	};
	if (kept->schema && !decode(model->priv, out))
		out->error = model->priv->error.text;
	return true;
}
