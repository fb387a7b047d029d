/* A wake-up costs more than the small packet that causes it. So a busy thread lets datagrams gather for up to
 * a millisecond between two reads of its sockets. A thread that has little to do, or bulk to move, never
 * waits. */
#include <time.h>

#include "net/carrier.h"
#include "net/quic/udp.h"

enum {
	GATHER_NS = 1000000,
	PERIOD_NS = 100000000,
	BUSY_MESSAGES = 3, /* for each GATHER_NS of the last period */
	BULK_BYTES = 32 << 10,
};

void hg_gather(uv_prepare_t *handle)
{
	struct hg_net *net = handle->data;
	struct hg_gathering *state = &net->gathering;

	if (uv_is_active((uv_handle_t *)&net->turn))
		return;

	struct hg_udp_intake intake = hg_udp_io_take_intake(net->udp);
	uint64_t now = uv_hrtime(), due = state->read_at + GATHER_NS;

	state->messages += intake.messages;
	if (now - state->period_start >= PERIOD_NS) {
		state->is_busy = state->messages * GATHER_NS >= BUSY_MESSAGES * (now - state->period_start);
		state->messages = 0;
		state->period_start = now;
	}
	state->read_at = now;
	if (!state->is_busy || now >= due || intake.bytes >= BULK_BYTES)
		return;
	nanosleep(&(struct timespec){ .tv_nsec = (long)(due - now) }, NULL);
	state->read_at = due;
	uv_update_time(net->loop);
}
