/* Chat lines that are commands, and the lists that say which of them are speech or secret. */
#pragma once

#include "base/span.h"

#define HG_SPEECH_COMMANDS                                                                                   \
	"say, msg, tell, w, whisper, r, reply, me, shout, broadcast, pm, dm, m, t, message, mail send, "     \
	"party chat, pc, guild chat, gc, clan chat, faction chat, f chat, team chat, nick, nickname"
#define HG_SECRET_COMMANDS                                                                                   \
	"login, l, register, reg, unregister, unreg, changepassword, changepass, changepw, setpassword, "    \
	"resetpassword, password, passwd, auth, 2fa, totp, otp, mfa, pin"

/* Each list has entries between commas, in any case, with or without the slash. An entry of several words
 * names a subcommand. A list that starts with "+" adds to the default. In one that does not, spaces separate
 * entries too if it has no comma, or if it is the list of secret commands. NULL is the empty list. */
struct hg_chat_commands {
	const char *speech; /* they count as chat */
	const char *secret; /* their arguments are never logged, recorded or shown */
};

/* Each of these returns the end of the text that it is given, or nothing. */

/* What the player says: all of a plain line, the arguments of a speech command, and nothing of another
 * command. */
struct hg_span hg_chat_speech(const struct hg_chat_commands *commands, struct hg_span line);
/* The same, without the name that a private message starts with. */
struct hg_span hg_chat_message(const struct hg_chat_commands *commands, struct hg_span line);
/* The arguments of a chat line that is a secret command. */
struct hg_span hg_chat_secret(const struct hg_chat_commands *commands, struct hg_span line);
/* The same for text that is known to be a command, and so needs no slash. */
struct hg_span hg_chat_command_secret(const struct hg_chat_commands *commands, struct hg_span command);
/* All that follows the first secret command that is quoted anywhere in the text. */
struct hg_span hg_chat_quoted_secret(const struct hg_chat_commands *commands, struct hg_span text);

/* Whether it is a /say whose argument the server reads as JSON. */
bool hg_chat_says_json(struct hg_span line);

/* Whether a word can be a player's name. */
bool hg_chat_is_name(struct hg_span word);
/* Takes the next word off *rest. Any Unicode space or invisible character ends a word. */
bool hg_chat_next_word(struct hg_span *rest, struct hg_span *word);
