/* Finds a secret command in what the server sends back. A server may quote it without its slash, or quote one
 * argument alone, so each connection remembers the latest secrets that its player has typed. */
#pragma once

#include "filters/conn.h"

/* Remembers the line's arguments if it is a secret command. */
void hg_echo_expect(struct hg_conn *conn, struct hg_span line);
/* Remembers the form's fields that are named like a secret. */
void hg_echo_expect_form(struct hg_conn *conn, struct hg_span form);
/* Whether the player has typed any secret. */
bool hg_echo_is_expected(const struct hg_conn *conn);
/* The end of the server's text that must stay hidden, or nothing. */
struct hg_span hg_echo_secret(const struct hg_conn *conn, struct hg_span text);
