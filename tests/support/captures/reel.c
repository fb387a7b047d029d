#include "tests/support/captures/reel.h"

#include <netinet/ip.h>
#include <netinet/tcp.h>
#include <netinet/udp.h>
#include <time.h>

#include "base/clock.h"
#include "net/address.h"
#include "tests/support/captures/pcapng_blocks.h"

enum { LINKTYPE_RAW = 101, FIRST_CLIENT_PORT = 50000, SEGMENT_BYTES = 1460 };

struct headers {
	struct iphdr ip;
	union {
		struct udphdr udp;
		struct tcphdr tcp;
	};
};

static void flush(struct hg_reel *reel)
{
	reel->bytes += reel->blocks.len;
	fwrite(reel->blocks.p, 1, reel->blocks.len, reel->file);
	reel->blocks.len = 0;
}

void hg_reel_init(struct hg_reel *reel, FILE *file)
{
	*reel = (struct hg_reel){ .file = file };
	hg_pcapng_begin(&reel->blocks, LINKTYPE_RAW);
	flush(reel);
}

void hg_reel_fini(struct hg_reel *reel)
{
	hg_buf_fini(&reel->secrets);
	hg_buf_fini(&reel->blocks);
}

void hg_reel_secret(void *reel, struct hg_span line)
{
	hg_buf_add(&((struct hg_reel *)reel)->secrets, line);
}

static uint32_t sum_words(struct hg_span bytes)
{
	uint32_t sum = 0;

	for (size_t i = 0; i < bytes.len; i++)
		sum += bytes.p[i] << (i % 2 ? 0 : 8);
	return sum;
}

static uint16_t checksum(uint32_t sum)
{
	sum = (sum & 0xffff) + (sum >> 16);
	return htons((uint16_t) ~(sum + (sum >> 16)));
}

/* Fills in addresses, ports and checksums. UDP's checksum is optional, and is left out. */
static void add_packet(struct hg_reel *reel, const struct hg_reel_flow *flow, enum hg_dir dir,
		       struct headers *head, struct hg_span body)
{
	const uint32_t ips[] = { htonl(0xc0000200 + flow->client), htonl(0xc6336401) };
	const uint16_t ports[] = { htons(FIRST_CLIENT_PORT + flow->client), htons(HG_DEFAULT_PORT) };
	bool is_tcp = head->ip.protocol == IPPROTO_TCP, back = dir == HG_OUTBOUND;
	size_t inner = is_tcp ? sizeof head->tcp : sizeof head->udp;

	head->ip = (struct iphdr){
		.version = IPVERSION,
		.ihl = sizeof head->ip / 4,
		.tot_len = htons(sizeof head->ip + inner + body.len),
		.frag_off = htons(IP_DF),
		.ttl = IPDEFTTL,
		.protocol = head->ip.protocol,
		.saddr = ips[back],
		.daddr = ips[!back],
	};
	head->ip.check = checksum(sum_words(hg_span(&head->ip, sizeof head->ip)));
	head->udp.source = ports[back]; /* TCP has them in the same place */
	head->udp.dest = ports[!back];
	if (is_tcp)
		head->tcp.check =
			checksum(sum_words(hg_span(ips, sizeof ips)) + IPPROTO_TCP + inner + body.len +
				 sum_words(hg_span(&head->tcp, inner)) + sum_words(body));

	if (reel->secrets.len)
		pcapng_add_secrets(&reel->blocks, hg_buf_span(&reel->secrets));
	reel->secrets.len = 0;
	pcapng_add_packet(&reel->blocks, hg_unix_us(), hg_span(head, sizeof head->ip + inner), body,
			  hg_span_of(""));
	flush(reel);
}

void hg_reel_udp(struct hg_reel *reel, const struct hg_reel_flow *flow, enum hg_dir dir,
		 struct hg_span datagram)
{
	struct headers head = { .ip.protocol = IPPROTO_UDP,
				.udp.len = htons(sizeof head.udp + datagram.len) };

	add_packet(reel, flow, dir, &head, datagram);
}

static enum hg_dir opposite(enum hg_dir dir)
{
	return dir == HG_INBOUND ? HG_OUTBOUND : HG_INBOUND;
}

static void add_segment(struct hg_reel *reel, struct hg_reel_flow *flow, enum hg_dir dir, uint8_t flags,
			struct hg_span body)
{
	struct headers head = {
		.ip.protocol = IPPROTO_TCP,
		.tcp = {
			.th_seq = htonl(flow->sent[dir]),
			.th_ack = htonl(flow->sent[opposite(dir)]),
			.th_off = sizeof head.tcp / 4,
			.th_flags = flags,
			.th_win = UINT16_MAX,
		},
	};

	add_packet(reel, flow, dir, &head, body);
	flow->sent[dir] += body.len + !!(flags & (TH_SYN | TH_FIN));
}

void hg_reel_tcp_open(struct hg_reel *reel, struct hg_reel_flow *flow)
{
	add_segment(reel, flow, HG_INBOUND, TH_SYN, hg_span_of(""));
	add_segment(reel, flow, HG_OUTBOUND, TH_SYN | TH_ACK, hg_span_of(""));
	add_segment(reel, flow, HG_INBOUND, TH_ACK, hg_span_of(""));
}

void hg_reel_tcp(struct hg_reel *reel, struct hg_reel_flow *flow, enum hg_dir dir, struct hg_span bytes)
{
	if (!bytes.len)
		add_segment(reel, flow, dir, TH_FIN | TH_ACK, bytes);
	for (size_t at = 0; at < bytes.len; at += SEGMENT_BYTES)
		add_segment(reel, flow, dir, TH_ACK,
			    hg_span(bytes.p + at, HG_MIN(bytes.len - at, SEGMENT_BYTES)));
	add_segment(reel, flow, opposite(dir), TH_ACK, hg_span_of(""));
}
