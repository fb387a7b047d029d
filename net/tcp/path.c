#include "net/tcp/path.h"

#include <linux/tcp.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include "base/span.h"

enum {
	CHECK_MS = 5000,
	MAX_UNANSWERED_PROBES = 3,
	DELAYED_ACK_US = 40000, /* as long as Linux holds an acknowledgement */
	STATE_CLOSED = 7,       /* TCP_CLOSE, whose header cannot be included beside linux/tcp.h */
};

static void set_option(int fd, int level, int option, int value)
{
	setsockopt(fd, level, option, &value, sizeof value);
}

static bool get_info(int fd, struct tcp_info *info)
{
	*info = (struct tcp_info){ 0 };
	return !getsockopt(fd, IPPROTO_TCP, TCP_INFO, info, &(socklen_t){ sizeof *info });
}

void hg_tcp_tune(int fd, int silence_ms)
{
	int silence_s = silence_ms / 1000;

	set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
	set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
	set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, silence_s / 2);
	set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, silence_s / 6);
	set_option(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, silence_ms);
}

/* TCP_USER_TIMEOUT also ends a live peer that only keeps its window shut, so it is lifted while such a peer
 * answers the kernel's probes. It starts anew at a write, so the silence is measured here as well. */
int hg_tcp_check_peer(int fd, int silence_ms)
{
	struct tcp_info info;

	/* A closed socket may still hold unread data, so the reader is left to find its end. */
	if (!get_info(fd, &info) || info.tcpi_state == STATE_CLOSED)
		return CHECK_MS;
	bool stalled =
		info.tcpi_notsent_bytes && !info.tcpi_retransmits && info.tcpi_probes < MAX_UNANSWERED_PROBES;
	int64_t left_ms = silence_ms - (int64_t)HG_MIN(info.tcpi_last_ack_recv, info.tcpi_last_data_recv);

	set_option(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, stalled ? 0 : silence_ms);
	return stalled || left_ms > CHECK_MS ? CHECK_MS : (int)HG_MAX(left_ms, 0);
}

/* A TCP peer does not say how long it held an acknowledgement. Holds of varying length show in the mean
 * deviation, and a server, which answers only at its next tick, may hold every one. */
int64_t hg_tcp_round_trip_us(int fd, bool to_server)
{
	struct tcp_info info;

	if (!get_info(fd, &info))
		return -1;
	int64_t held_us = HG_MAX(2 * (int64_t)info.tcpi_rttvar, to_server ? DELAYED_ACK_US : 0);
	int64_t least_us = HG_MIN(info.tcpi_min_rtt, info.tcpi_rtt);

	return HG_MAX(info.tcpi_rtt - held_us, least_us);
}
