/* Editing a packet as JSON in the user's editor, and sending it again. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/table.h"
#include "base/text.h"
#include "decoders/text/json.h"
#include "tui/tabs/moderation.h"
#include "tui/tabs/packets.h"
#include "tui/terminal.h"

enum { DRAFT_BYTES = 16 << 20 };

static bool can_resend(const struct hg_packet *packet, struct hg_error *err)
{
	if (!packet->type || packet->error)
		return hg_fail(err, "this packet is not decoded");
	if (hg_packet_type_is_protected(packet->type))
		return hg_fail(err, "the connection depends on each %s", packet->type->name);
	if (packet->dir == HG_INBOUND && packet->type->travels[HG_OUTBOUND])
		return hg_fail(err, "a %s would go to the player", packet->type->name);
	return true;
}

static void start_draft(struct hg_packet_draft *draft, uint64_t number, struct hg_view view)
{
	json_t *fields = hg_json_from_view(view);
	char *text = json_dumps(fields, JSON_INDENT(2) | JSON_ENCODE_ANY);

	draft->number = number;
	draft->text.len = 0;
	hg_buf_printf(&draft->text, "%s\n", text ? text : "");
	free(text);
	json_decref(fields);
}

/* The file is in a private folder, since an editor may save it anew with the umask's mode. */
static bool edit(const char *name, struct hg_buf *text, struct hg_error *err)
{
	struct hg_buf folder = { 0 }, path = { 0 };

	hg_buf_printf(&folder, "%s/hygate-XXXXXX", hg_temporary_folder());

	bool ok = mkdtemp((char *)folder.p) ||
		  hg_fail(err, "cannot make %s: %s", hg_buf_text(&folder), strerror(errno));

	if (ok) {
		hg_buf_printf(&path, "%s/%s.json", hg_buf_text(&folder), strchr(name, '/') ? "packet" : name);
		ok = hg_file_write(hg_buf_text(&path), hg_buf_span(text), 0600, err) &&
		     hg_terminal_edit(hg_buf_text(&path), err) &&
		     hg_file_read_text(hg_buf_text(&path), DRAFT_BYTES, text, err);
		unlink(hg_buf_text(&path));
		rmdir(hg_buf_text(&folder));
	}
	hg_buf_fini(&folder);
	hg_buf_fini(&path);
	return ok;
}

/* The uuid names the player, because a gateway that restarts during the edit gives the id to another. */
static bool send_draft(struct hg_ui_state *ui, const struct hg_packet *packet, struct hg_span text,
		       struct hg_error *err)
{
	char uuid[HG_UUID_TEXT_BYTES];
	json_error_t fault;
	json_t *fields = json_loadb((const char *)text.p, text.len, JSON_ALLOW_NUL, &fault);

	if (!fields)
		return hg_fail(err, "e reopens it; line %d: %s", fault.line, fault.text);

	char *compact = json_dumps(fields, JSON_COMPACT);

	hg_uuid_format(packet->conn->uuid, uuid);
	ui->source->inject(ui->source, uuid, packet->type->name, compact);
	free(compact);
	json_decref(fields);
	return true;
}

static bool resend(struct hg_packet_draft *draft, struct hg_ui_state *ui, uint64_t number,
		   struct hg_error *err)
{
	const struct hg_model_packet *kept = hg_model_packet(ui->model, number);
	struct hg_packet packet;

	if (!kept || !hg_model_decode(ui->model, kept, &packet))
		return hg_fail(err, "no packet is selected");
	if (!can_resend(&packet, err))
		return false;

	struct hg_view shown = hg_packet_shown(&packet, packet.original);

	if (!draft->text.len || draft->number != number)
		start_draft(draft, number, shown);

	uint64_t opened = hg_hash(hg_buf_span(&draft->text));

	if (!edit(packet.type->name, &draft->text, err))
		return false;
	if (hg_hash(hg_buf_span(&draft->text)) == opened)
		return hg_fail(err, "nothing was changed; add a blank line to send it as it is");
	if (!hg_text_trim(hg_buf_span(&draft->text)).len) {
		draft->text.len = 0;
		return hg_fail(err, "the file was left empty");
	}
	if (shown.p != packet.original.p && strstr(hg_buf_text(&draft->text), "***"))
		return hg_fail(err, "*** stands for a secret that is hidden; e reopens it");
	return send_draft(ui, &packet, hg_buf_span(&draft->text), err);
}

void hg_packet_resend(struct hg_packet_draft *draft, struct hg_ui_state *ui, uint64_t number)
{
	struct hg_error err;

	if (hg_can_act_on(ui, hg_model_player(ui->model, ui->player)) && !resend(draft, ui, number, &err))
		snprintf(ui->notice, sizeof ui->notice, "Not sent: %.240s.", err.text);
}
