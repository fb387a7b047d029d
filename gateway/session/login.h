/* The login of `--auth hytale`. To the player the gateway is the authenticated server. Once the player is
 * verified, it enters the insecure server under their name. No login packet crosses from one leg to the
 * other, so nothing that a player sends can change who the server takes them for. */
#pragma once

#include "decoders/schema/support.h"
#include "filters/packet.h"

struct hg_session;
struct hg_login;

struct hg_login *hg_login_new(struct hg_session *session);
/* At any step: the login waits for nothing more. */
void hg_login_cancel(struct hg_login *login);
/* After that. Takes NULL. */
void hg_login_free(struct hg_login *login);

/* Is shown every packet that a peer sent and the filters passed. True for one that must go no further. */
bool hg_login_take(struct hg_login *login, const struct hg_packet *packet);

/* Adds a gap for each step that reads or writes what the schema lacks. */
void hg_login_check_support(struct hg_support *support);
