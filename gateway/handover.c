#include "gateway/handover.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/buf.h"
#include "base/text.h"

enum { PATIENCE_MS = 30000 };

union rights {
	struct cmsghdr header;
	char room[CMSG_SPACE(sizeof(int))];
};

void hg_handover_fini(struct hg_handover *handover)
{
	for (size_t i = 0; i < handover->count; i++) {
		if (handover->owns_fds && handover->items[i].fd >= 0)
			close(handover->items[i].fd);
		free(handover->items[i].name);
	}
	free(handover->items);
	*handover = (struct hg_handover){ 0 };
}

void hg_handover_add(struct hg_handover *handover, const char *name, struct hg_span value, int fd)
{
	size_t name_bytes = strlen(name) + 1;
	char *text = hg_alloc(name_bytes + value.len + 1, 1);

	memcpy(text, name, name_bytes);
	if (value.len)
		memcpy(text + name_bytes, value.p, value.len);

	HG_APPEND(handover->items, handover->count,
		  (struct hg_handover_item){ text, hg_span(text + name_bytes, value.len), fd });
}

struct hg_handover_item *hg_handover_next(const struct hg_handover *handover, const char *name,
					  const struct hg_handover_item *after)
{
	for (size_t i = after ? after - handover->items + 1 : 0; handover && i < handover->count; i++)
		if (!strcmp(handover->items[i].name, name))
			return &handover->items[i];
	return NULL;
}

const char *hg_handover_text(const struct hg_handover *handover, const char *name)
{
	const struct hg_handover_item *item = hg_handover_next(handover, name, NULL);

	return item ? (const char *)item->value.p : NULL;
}

int hg_handover_take_fd(struct hg_handover *handover, const char *name, const char *value)
{
	for (struct hg_handover_item *item = NULL; (item = hg_handover_next(handover, name, item));) {
		int fd = item->fd;

		if (fd >= 0 && (!value || hg_span_is(item->value, value))) {
			item->fd = -1;
			return fd;
		}
	}
	return -1;
}

bool hg_handover_send(int channel, const char *name, struct hg_span value, int fd)
{
	struct hg_buf text = { 0 };

	hg_buf_add(&text, hg_span(name, strlen(name) + 1));
	hg_buf_add(&text, value);

	struct msghdr message = { .msg_iov = &(struct iovec){ text.p, text.len }, .msg_iovlen = 1 };
	union rights rights = { .room = { 0 } };

	if (fd >= 0) {
		rights.header.cmsg_len = CMSG_LEN(sizeof fd);
		rights.header.cmsg_level = SOL_SOCKET;
		rights.header.cmsg_type = SCM_RIGHTS;
		memcpy(CMSG_DATA(&rights.header), &fd, sizeof fd);
		message.msg_control = &rights;
		message.msg_controllen = sizeof rights;
	}

	bool ok = sendmsg(channel, &message, MSG_DONTWAIT | MSG_NOSIGNAL) > 0;

	hg_buf_fini(&text);
	return ok;
}

bool hg_handover_receive(int channel, struct hg_handover *handover)
{
	char text[HG_HANDOVER_ITEM_BYTES];
	union rights rights;
	struct msghdr message = { .msg_iov = &(struct iovec){ text, sizeof text },
				  .msg_iovlen = 1,
				  .msg_control = &rights,
				  .msg_controllen = CMSG_LEN(sizeof(int)) };
	ssize_t count = recvmsg(channel, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
	int fd = -1;

	if (count <= 0) {
		/* ECONNRESET comes once, ahead of the items that the other end sent before it closed. */
		if (!count)
			errno = EPIPE;
		return false;
	}
	if (CMSG_FIRSTHDR(&message) && rights.header.cmsg_len == CMSG_LEN(sizeof fd))
		memcpy(&fd, CMSG_DATA(&rights.header), sizeof fd);
	if (message.msg_flags & (MSG_TRUNC | MSG_CTRUNC) || !memchr(text, 0, count) ||
	    handover->count == HG_HANDOVER_ITEMS) {
		if (fd >= 0)
			close(fd);
		errno = message.msg_flags & MSG_CTRUNC ? EMFILE : EMSGSIZE;
		return false;
	}
	handover->owns_fds = true;
	hg_handover_add(handover, text, hg_span_skip(hg_span(text, count), strlen(text) + 1), fd);
	return true;
}

static bool await_item(int channel, struct hg_handover *handover)
{
	int ready;

	do
		ready = poll(&(struct pollfd){ .fd = channel, .events = POLLIN }, 1, PATIENCE_MS);
	while (ready < 0 && errno == EINTR);
	if (!ready)
		errno = ETIMEDOUT;
	return ready > 0 && hg_handover_receive(channel, handover);
}

bool hg_handover_inherit(struct hg_handover *handover, struct hg_error *err)
{
	const char *text = getenv(HG_HANDOVER_VARIABLE);
	int64_t number;

	if (!text)
		return true;
	if (!hg_text_to_int(text, 0, INT32_MAX, &number) || fcntl((int)number, F_SETFD, FD_CLOEXEC))
		return hg_fail(err, HG_HANDOVER_VARIABLE " names no open descriptor; a wrapper must leave "
							 "descriptors open");
	unsetenv(HG_HANDOVER_VARIABLE);
	do {
		if (!await_item((int)number, handover))
			return hg_fail(err, "cannot take over from the running process: %s", strerror(errno));
	} while (strcmp(handover->items[handover->count - 1].name, "end") != 0);
	hg_handover_add(handover, "channel", hg_span_of(""), (int)number);
	return true;
}
