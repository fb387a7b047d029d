#include <ctype.h>
#include <stdio.h>

#include "base/rng.h"
#include "base/text.h"
#include "captures/quic/secrets.h"
#include "tests/support/captures/staged_quic.h"
#include "tests/support/test.h"

#define IN HG_INBOUND
#define OUT HG_OUTBOUND
#define CLOSE BYTES("\x1d\x00\x00")

static struct stage stage;

static void expect_end(const char *events, const char *note)
{
	const char *notes = stage_finish(&stage);

	if (events)
		stage_expect(&stage, events);
	if (note)
		assert_contains(notes, note);
	assert_ptr_equal(strchr(notes, '\n'), note ? notes + strlen(notes) - 1 : NULL);
	stage_fini(&stage);
}

static void expect_hex(struct hg_span bytes, const char *hex)
{
	struct hg_buf text = { 0 };

	hg_hex_encode(&text, bytes);
	assert_string_equal(hg_buf_text(&text), hex);
	hg_buf_fini(&text);
}

static void add_noise(struct hg_buf *out, struct hg_rng *rng, size_t len, uint32_t bound)
{
	while (len--)
		*hg_buf_extend(out, 1) = (uint8_t)hg_rng_below(rng, bound);
}

TEST(the_sealer_agrees_with_rfc_9001)
{
	struct sealer s = sealer_initial(BYTES("\x83\x94\xc8\xf0\x3e\x51\x57\x08"), true);
	struct hg_buf secret = { 0 }, packet = { 0 };

	expect_hex(hg_span(s.key, 16), "1f369613dd76d5467730efcbe3b1a22d");
	assert_true(hg_hex_decode(&secret,
				  BYTES("9ac312a7f877468ebe69422748ad00a15443f18203a07d6060f688f30f21632b")));
	s = sealer_of(SEALER_CHACHA20, secret.p);
	s.number = 654360564;
	s.number_bytes = 3;
	sealer_seal(&s, &packet, BYTES("\x40"), BYTES("\x01"));
	expect_hex(hg_buf_span(&packet), "4cfe4189655e5cd55c41f69080575d7999c25a5bfb");
	sealer_update(&s);
	expect_hex(hg_span(s.secret, 8), "1223504755036d55");
	hg_buf_fini(&secret);
	hg_buf_fini(&packet);
}

TEST(every_suite_decrypts_across_key_updates_with_old_keys_still_in_use)
{
	for (int suite = SEALER_AES_128; suite <= SEALER_CHACHA20; suite++) {
		stage_init(&stage);
		struct visit v = visit_of(&stage, 1, (uint16_t)suite);

		visit_give_keys(&v);
		visit_shake_hands(&v);
		visit_say(&v, IN, "a");
		stage_expect(&stage, "+1 hytale/2 1>a ");
		for (int i = 0; i < 12; i++) {
			struct visit late = v;

			visit_text(&v, OUT, "old");
			stage.pending.len = 0;
			sealer_update(&v.data[OUT]);
			visit_say(&v, OUT, "new");
			visit_say(&late, OUT, "old");
			stage_expect(&stage, "1<old 1<new ");
		}
		expect_end("-1 ", NULL);
	}
}

TEST(a_scattered_hello_a_retry_and_a_cleared_fixed_bit_are_followed)
{
	stage_init(&stage);
	struct visit v = visit_of(&stage, 1, SEALER_AES_128);

	visit_give_keys(&v);
	visit_client_hello(&v, 40, SIZE_MAX);
	visit_send(&v, IN);
	visit_retry(&v);
	visit_send(&v, OUT);
	v.fixed_bit = 0;
	visit_client_hello(&v, 10, 45);
	visit_client_hello(&v, 0, 10);
	hg_buf_extend(&stage.pending, 900);
	visit_send(&v, IN);
	visit_server_hello(&v);
	visit_extensions(&v);
	visit_say(&v, OUT, "a");
	expect_end("+1 hytale/2 1<a -1 ", NULL);
}

TEST(packets_that_come_before_their_keys_keep_their_times)
{
	stage_init(&stage);
	struct visit v = visit_of(&stage, 1, SEALER_AES_128);

	visit_client_hello(&v, 0, SIZE_MAX);
	visit_send(&v, IN);
	visit_say(&v, OUT, "a");
	visit_extensions(&v);
	visit_send(&v, OUT);
	visit_server_hello(&v);
	visit_send(&v, OUT);
	assert_true(hg_quic_tracker_lacks_keys(stage.tracker));
	visit_give_keys(&v);
	assert_false(hg_quic_tracker_lacks_keys(stage.tracker));
	assert_int_equal(stage.latest_data_us, 2);
	expect_end("+1 hytale/2 1<a -1 ", NULL);
}

TEST(late_secrets_reach_packets_that_moved_to_a_new_port_and_id)
{
	stage_init(&stage);
	struct visit v = visit_of(&stage, 1, SEALER_AES_128);

	visit_shake_hands(&v);
	visit_say(&v, IN, "a");
	v.ends[IN].port = 9;
	visit_say(&v, IN, "b");
	v.ids[OUT][7]++;
	visit_say(&v, OUT, "c");
	visit_give_keys(&v);
	expect_end("+1 hytale/2 1>a 1>b 1<c -1 ", NULL);
}

TEST(without_the_servers_choice_the_offer_names_the_flow)
{
	stage_init(&stage);
	struct visit v = visit_of(&stage, 1, SEALER_AES_128);

	v.offers = "\x02h3\x09hytale/3\x1b";
	visit_give_keys(&v);
	visit_client_hello(&v, 0, SIZE_MAX);
	visit_send(&v, IN);
	visit_server_hello(&v);
	visit_say(&v, OUT, "a");
	stage.now_us += 3000000;
	visit_say(&v, IN, "b");
	stage_expect(&stage, "+1 hytale/3? 1<a 1>b ");
	expect_end("-1 ", NULL);
}

TEST(every_kind_of_frame_is_stepped_over)
{
	stage_init(&stage);
	struct visit v = visit_begin(&stage, 1);

	visit_frames(&v, IN,
		     BYTES("\x00\x00\x01"
			   "\x02\x3f\x3f\x01\x3f\x3f\x3f"
			   "\x03\x3f\x3f\x00\x3f\x3f\x3f\x3f"
			   "\x05\x3f\x3f"
			   "\x06\x3f\x01?"
			   "\x07\x01?"
			   "\x10?\x11??\x12?\x13?\x14?\x15??\x16?\x17?\x19?"
			   "\x18??\x04next0123456789abcdef"
			   "\x1a________\x1b________"
			   "\x1e\x1f\x31\x01?\x40\xaf??"
			   "??"
			   "\x1c??\x01?\x1d?\x01?"
			   "\x0a\x00\x01x"
			   "\x04\x00?\x01"
			   "\x30\x08\x04no"));
	visit_send(&v, IN);
	memcpy(v.ids[OUT], "next", v.id_bytes[OUT] = 4);
	visit_say(&v, OUT, "y");
	expect_end("+1 hytale/2 1>x 1! 1<y -1 ", NULL);
}

TEST(packet_numbers_are_recovered_even_after_a_dropped_burst)
{
	stage_init(&stage);
	struct visit v = visit_begin(&stage, 1);

	v.data[IN].number_bytes = 1;
	for (int i = 0; i < 600; i++) {
		v.data[IN].number += i % 50 ? 120 : 1000;
		visit_say(&v, IN, "a");
	}
	expect_end(NULL, NULL);
	assert_int_equal(stage.stream_bytes, 600);
}

TEST(a_new_port_is_followed_whatever_the_length_of_the_ids)
{
	for (size_t lens = 0; lens < 4; lens++) {
		stage_init(&stage);
		struct visit v[2] = { visit_of(&stage, 1, SEALER_AES_128),
				      visit_of(&stage, 2, SEALER_AES_128) };

		for (size_t i = 0; i < 2; i++) {
			v[i].id_bytes[IN] = lens & 1 ? 20 : 0;
			v[i].id_bytes[OUT] = lens & 2 ? 5 : 0;
			visit_give_keys(&v[i]);
			visit_shake_hands(&v[i]);
			v[i].ends[IN].port += 10;
		}
		visit_say(&v[1], IN, "a");
		visit_say(&v[0], OUT, "b");
		visit_say(&v[1], OUT, "c");
		visit_say(&v[0], IN, "d");
		expect_end("+1 hytale/2 +2 hytale/2 2>a 1<b 2<c 1>d -1 -2 ", NULL);
	}
}

TEST(a_port_is_used_again_while_late_packets_still_count)
{
	stage_init(&stage);
	struct visit first = visit_of(&stage, 1, SEALER_AES_128),
		     second = visit_of(&stage, 2, SEALER_AES_128);

	second.ends[IN] = first.ends[IN];
	first.id_bytes[OUT] = second.id_bytes[OUT] = 0;
	visit_give_keys(&first);
	visit_give_keys(&second);
	visit_shake_hands(&first);
	visit_frames(&first, IN, CLOSE);
	visit_send(&first, IN);
	visit_shake_hands(&second);
	visit_say(&first, OUT, "late");
	visit_say(&second, OUT, "new");
	stage_expect(&stage, "+1 hytale/2 1<late +1 hytale/2 1<new ");
	stage.now_us += 60000000;
	visit_say(&second, IN, "on");
	stage_expect(&stage, "-1 1>on ");
	stage.now_us += 3600000000;
	visit_send(&second, IN);
	stage_expect(&stage, "-1 ");
	expect_end("", NULL);
}

TEST(merged_datagrams_are_cut_apart)
{
	struct hg_rng rng = { 1 };
	char text[1400];

	for (size_t id_bytes = 0; id_bytes <= 8; id_bytes += 4) {
		stage_init(&stage);
		struct visit v = visit_of(&stage, 1, SEALER_AES_128);

		v.id_bytes[OUT] = id_bytes;
		visit_give_keys(&v);
		visit_shake_hands(&v);
		for (int batch = 0; batch < 60; batch++) {
			memset(text, 'x', sizeof text);
			text[1 + hg_rng_below(&rng, sizeof text - 1)] = '\0';
			for (uint32_t n = hg_rng_below(&rng, 40); n; n--)
				visit_text(&v, OUT, text);
			visit_say(&v, OUT, "z");
		}
		expect_end(NULL, NULL);
		assert_int_equal(stage.stream_bytes, v.offsets[OUT]);
	}
}

TEST(a_hole_breaks_its_stream_alone_and_bytes_count_once)
{
	stage_init(&stage);
	struct visit v = visit_begin(&stage, 1);

	visit_say(&v, IN, "ab");
	v.offsets[IN] = 1;
	visit_say(&v, IN, "bc");
	v.offsets[IN]++;
	visit_say(&v, IN, "e");
	visit_say(&v, OUT, "f");
	expect_end("+1 hytale/2 1>ab 1>c 1<f 1! -1 ", "a gap in a stream of 1 QUIC connection ");
	assert_int_equal(stage.stream_bytes, 5);
}

TEST(at_an_early_stop_only_an_old_hole_is_a_gap)
{
	for (int is_old = 0; is_old < 2; is_old++) {
		stage_init(&stage);
		struct visit v = visit_begin(&stage, 1);

		visit_say(&v, IN, "a");
		stage.now_us += 5000000;
		v.offsets[IN]++;
		visit_say(&v, IN, "c");
		stage.now_us += is_old ? 2000000 : 1000;
		visit_say(&v, IN, "d");
		hg_quic_tracker_stop_early(stage.tracker, stage.now_us);
		expect_end(NULL, is_old ? "a gap" : NULL);
	}
}

TEST(what_waits_behind_a_hole_is_bounded)
{
	stage_init(&stage);
	struct visit v = visit_begin(&stage, 1);

	v.offsets[IN] = 1;
	for (int i = 0; i < 17000; i++)
		visit_say(&v, IN, "a");
	stage_expect(&stage, "+1 hytale/2 1! ");
	expect_end("-1 ", "a gap");
}

TEST(a_key_log_may_be_untidy)
{
	struct hg_buf clean = { 0 }, lines = { 0 };

	stage_init(&stage);
	struct visit v = visit_of(&stage, 1, SEALER_AES_256);

	visit_log(&v, &clean);
	hg_buf_printf(&lines, "\xef\xbb\xbf");
	for (size_t i = 0; i < clean.len; i++)
		if (clean.p[i] == '\n')
			hg_buf_printf(&lines,
				      "\r\n# note\r\n\r\nCLIENT_RANDOM 00 00\nSERVER_TRAFFIC_SECRET_0 zz\n");
		else
			hg_buf_printf(&lines, "%c", toupper(clean.p[i]));
	hg_buf_add(&lines, hg_span(clean.p, clean.len - 33)); /* cut to the length of a short secret */
	hg_quic_tracker_add_keys(stage.tracker, hg_buf_span(&lines));
	visit_shake_hands(&v);
	visit_say(&v, OUT, "a");
	expect_end("+1 hytale/2 1<a -1 ", NULL);
	hg_buf_fini(&clean);
	hg_buf_fini(&lines);
}

static void chat(struct visit *v)
{
	for (int i = 0; i < 10; i++)
		visit_say(v, i % 2 ? IN : OUT, "a");
}

TEST(each_reason_for_not_decrypting_has_its_own_note)
{
	static const char *const notes[] = { "no secrets to decrypt 1 QUIC connection;",
					     "lacks the secrets of 1 ", "do not decrypt",
					     "missed the handshake of 1 " };

	for (size_t i = 0; i < HG_COUNT(notes); i++) {
		stage_init(&stage);
		struct visit v = visit_of(&stage, 1, SEALER_AES_128),
			     other = visit_of(&stage, 2, SEALER_AES_128);

		other.name = i == 2 ? v.name : other.name;
		if (i)
			visit_give_keys(&other);
		if (i != 3)
			visit_shake_hands(&v);
		chat(&v);
		expect_end("", notes[i]);
	}
}

TEST(other_traffic_is_not_remarked_on_beside_the_game)
{
	stage_init(&stage);
	struct visit game = visit_begin(&stage, 1), web = visit_of(&stage, 2, SEALER_AES_128);
	struct visit midway = visit_of(&stage, 3, SEALER_AES_128),
		     early = visit_of(&stage, 4, SEALER_AES_128);

	web.offers = web.choice = "\x02h3";
	web.ends[OUT].port = midway.ends[OUT].port = 443;
	visit_shake_hands(&web);
	chat(&web);
	chat(&midway);
	chat(&early);
	chat(&game);
	expect_end(NULL, "missed the handshake of 1 QUIC connection,");
}

TEST(connections_one_after_another_do_not_pile_up)
{
	stage_init(&stage);
	for (uint16_t port = 1; port <= 4500; port++) {
		struct visit v = visit_begin(&stage, port);

		visit_say(&v, IN, "a");
	}
	assert_in_range(stage.most_open, 1, 4097);
	expect_end(NULL, "too many were open at once");
}

TEST(garbage_costs_a_connection_nothing)
{
	struct hg_rng rng = { 2 };
	struct hg_buf frames = { 0 };

	stage_init(&stage);
	struct visit good = visit_begin(&stage, 1), bad = visit_begin(&stage, 2);

	for (uint16_t i = 0; i < 3000; i++) {
		struct visit copy = good;

		frames.len = 0;
		add_noise(&frames, &rng, 4 + hg_rng_below(&rng, 60), i % 2 ? 32 : 256);
		visit_frames(&bad, IN, hg_buf_span(&frames));
		visit_send(&bad, IN);
		copy.ends[IN].port = (uint16_t)(1 + hg_rng_below(&rng, 3));
		if (i % 3)
			visit_text(&copy, OUT, "forged");
		else
			visit_server_hello(&copy);
		stage.pending.p[hg_rng_below(&rng, (uint32_t)stage.pending.len)] ^= (uint8_t)(1 << i % 8);
		add_noise(&stage.pending, &rng, hg_rng_below(&rng, 2000), 256);
		visit_send(&copy, OUT);
		add_noise(&stage.pending, &rng, hg_rng_below(&rng, 100), 256);
		visit_send(&copy, IN);
	}
	assert_null(strstr(hg_buf_text(&stage.events), "forged"));
	stage.events.len = 0;
	visit_say(&good, OUT, "a");
	assert_contains(hg_buf_text(&stage.events), "1<a ");
	stage_fini(&stage);
	hg_buf_fini(&frames);
}

TEST(a_huge_key_log_keeps_its_newest_secrets)
{
	struct hg_quic_secrets secrets = { 0 };
	uint8_t random[HG_QUIC_RANDOM_BYTES] = { 0 };
	char line[200];

	for (unsigned i = 0; i <= HG_QUIC_MAX_LOGGED; i++) {
		snprintf(line, sizeof line, "CLIENT_TRAFFIC_SECRET_0 %064x %064x", i, i);
		assert_true(hg_quic_secrets_add(&secrets, hg_span_of(line)));
	}
	assert_int_equal(hg_quic_secrets_find(&secrets, random, HG_QUIC_LEVEL_DATA, IN).len, 0);
	random[sizeof random - 1] = 1;
	assert_int_equal(hg_quic_secrets_find(&secrets, random, HG_QUIC_LEVEL_DATA, IN).len, 32);
	hg_quic_secrets_fini(&secrets);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_sealer_agrees_with_rfc_9001),
		cmocka_unit_test(every_suite_decrypts_across_key_updates_with_old_keys_still_in_use),
		cmocka_unit_test(a_scattered_hello_a_retry_and_a_cleared_fixed_bit_are_followed),
		cmocka_unit_test(packets_that_come_before_their_keys_keep_their_times),
		cmocka_unit_test(late_secrets_reach_packets_that_moved_to_a_new_port_and_id),
		cmocka_unit_test(without_the_servers_choice_the_offer_names_the_flow),
		cmocka_unit_test(every_kind_of_frame_is_stepped_over),
		cmocka_unit_test(packet_numbers_are_recovered_even_after_a_dropped_burst),
		cmocka_unit_test(a_new_port_is_followed_whatever_the_length_of_the_ids),
		cmocka_unit_test(a_port_is_used_again_while_late_packets_still_count),
		cmocka_unit_test(merged_datagrams_are_cut_apart),
		cmocka_unit_test(at_an_early_stop_only_an_old_hole_is_a_gap),
		cmocka_unit_test(a_hole_breaks_its_stream_alone_and_bytes_count_once),
		cmocka_unit_test(what_waits_behind_a_hole_is_bounded),
		cmocka_unit_test(a_key_log_may_be_untidy),
		cmocka_unit_test(each_reason_for_not_decrypting_has_its_own_note),
		cmocka_unit_test(other_traffic_is_not_remarked_on_beside_the_game),
		cmocka_unit_test(connections_one_after_another_do_not_pile_up),
		cmocka_unit_test(garbage_costs_a_connection_nothing),
		cmocka_unit_test(a_huge_key_log_keeps_its_newest_secrets),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
