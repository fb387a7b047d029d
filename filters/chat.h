/* Chat lines that are commands: those that start with a slash. */
#pragma once

#include "base/span.h"

#define HG_SPEECH_COMMANDS "say, msg, tell, w, whisper, r, reply, me, shout, broadcast"
#define HG_SECRET_COMMANDS "login, l, register, reg, changepassword, password, passwd, auth, 2fa"

/* Names between commas or spaces, in any case, with or without the slash. NULL is none. */
struct hg_chat_commands {
	const char *speech; /* they count as chat */
	const char *secret; /* their arguments are never logged, recorded or shown */
};

/* What the player says: all of a plain line, the arguments of a speech command, and nothing of another
 * command. It is always the end of the line. */
struct hg_span hg_chat_speech(const struct hg_chat_commands *commands, struct hg_span line);
/* The end of the line that must stay hidden, or nothing. */
struct hg_span hg_chat_secret(const struct hg_chat_commands *commands, struct hg_span line);
