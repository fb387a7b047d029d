/* One session, driven by both peers, the session service and the clock. The first piece chooses the mode and
 * how far the login has come. Each later one starts with the number of an event. */
#include "tests/fake/world.h"
#include "tests/fuzz/fuzz.h"

enum event { PLAYER_DATA, SERVER_DATA, END_STREAM, DRAIN, HANG_UP, WAIT, ANSWER, REPLACE, EVENTS };

static const char *const unverified[] = { "auth.mode", "none", NULL };
static const char *const tight[] = { "gateway.max_buffer_megabytes", "1", "gateway.chunk_rate", "1", NULL };

static void happen(struct hg_span piece)
{
	enum event event = fuzz_take(&piece, 1) % EVENTS;
	uint64_t detail = fuzz_take(&piece, 1);
	struct hg_link *player = world.links, *server = &world.links[world.link_count - 1];
	struct hg_link *link = detail & 0x80 ? server : player;
	int64_t stream = (int64_t)(detail % 8);

	if (event == PLAYER_DATA || event == SERVER_DATA)
		fake_send_raw(event == PLAYER_DATA ? player : server, stream, piece);
	else if (event == END_STREAM && link->events)
		link->events->ended(link->user, stream, detail & 0x40, 0);
	else if (event == DRAIN)
		fake_drain(link, stream);
	else if (event == HANG_UP)
		fake_hang_up(link, &(struct hg_close){ detail % 3, detail >> 2 & 7, piece });
	else if (event == WAIT)
		fake_wait(detail * detail);
	else if (event == ANSWER && world.asker.done)
		fake_answer(detail & 1 ? "No." : NULL);
	else if (event == REPLACE && fake_session() && hg_session_state(fake_session()) != HG_SESSION_LOGIN &&
		 world.link_count < FAKE_LINKS)
		hg_session_connect(fake_session(), world.sessions.generation->backends.all);
}

void fuzz_run(struct hg_span *pieces, size_t count)
{
	uint64_t start = fuzz_take(pieces, 1) % 4;

	fake_start(258, start == 0 ? unverified : tight);
	if (start < 2)
		fake_accept();
	else
		fake_verify();
	if (start == 3)
		fake_admit(fake_server());
	for (size_t i = 1; i < count; i++)
		happen(pieces[i]);
	/* Nobody reaches a server without both of the service's answers. */
	if (start == 1 && world.link_count > 1 && fake_session())
		assert_string_equal(hg_session_conn(fake_session())->name, "Ann");
	fake_stop();
}

static void seed_event(enum event event, const char *name, const char *json)
{
	seed_next_piece();
	seed_number(event, 2);
	if (name)
		seed_bytes(fake_frame(name, json));
}

void fuzz_make_seeds(void)
{
	fake_start(258, NULL);
	for (uint64_t start = 0; start < 4; start++) {
		seed_number(start, 1);
		if (start < 2)
			seed_event(PLAYER_DATA, "Connect", "{'identityToken':'token'}");
		if (start == 1) {
			seed_event(ANSWER, NULL, NULL);
			seed_event(PLAYER_DATA, "AuthToken", "{}");
			seed_event(ANSWER, NULL, NULL);
			seed_event(WAIT, NULL, NULL);
		}
		seed_event(SERVER_DATA, "RequestInsecurePlayerOptions", "{}");
		seed_event(SERVER_DATA, "ConnectAccept", "{'passwordChallenge':'01'}");
		seed_event(SERVER_DATA, "PasswordAccepted", "{}");
		seed_event(SERVER_DATA, "WorldSettings", "{}");
		seed_event(SERVER_DATA, "SetChunk", "{}");
		seed_event(PLAYER_DATA, "ChatMessage", "{'message':'hello'}");
		seed_event(REPLACE, NULL, NULL);
		seed_event(SERVER_DATA, "ServerDisconnect", "{}");
		seed_event(HANG_UP, NULL, NULL);
		seed_end();
	}
	fake_stop();
}
