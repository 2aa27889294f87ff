/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * What passes between a pod and its resolver. A query leaves only if its name is allowed, and an
 * answer is read on its way into the socket, so its addresses are open before the pod can have them.
 */
#ifndef NETISO_POLICY_BPF_LOOKUPS_H
#define NETISO_POLICY_BPF_LOOKUPS_H

#include "policy/bpf/rules.h"

#define QUERY_ID_WORDS 128
#define MAX_LEARNT_TTL 86400
#define MAX_MESSAGES 256 /* in one TCP segment */
#define LENGTH_BYTES 2 /* before each message, over TCP */

/* A bit for each id and name that a socket has asked with, by their hash. */
struct asked {
	__u64 ids[QUERY_ID_WORDS];
};

struct {
	__uint(type, BPF_MAP_TYPE_SK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct asked);
} askers SEC(".maps");

/* The answer that is arriving on a TCP connection. */
struct stream {
	__u32 next; /* the sequence number of the first byte that has not been seen */
	__u32 have; /* how much of the message has, with its length */
	__u32 length;
	__u32 withheld; /* an answer must not arrive, so nothing more can */
	__u8 bytes[2 * DNS_BYTES]; /* the second half is only for the verifier */
};

struct {
	__uint(type, BPF_MAP_TYPE_SK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct stream);
} streams SEC(".maps");

/* A packet, with its headers read. */
struct packet {
	struct ends ends;
	__u64 edition;
	__u32 payload; /* where what is left of it starts */
	__u32 sequence;
	__u8 tcp_flags;
	__u8 is_unsafe; /* it may not reach the resolver as it reads now */
	__u8 refused;
};

static __always_inline __u64 *id_word(struct asked *asked, const struct dns *dns)
{
	return &asked->ids[opaque((dns_short(dns, 0) ^ dns->question >> 32) / 64) % QUERY_ID_WORDS];
}

static __always_inline __u64 id_bit(const struct dns *dns)
{
	return 1ULL << (dns_short(dns, 0) ^ dns->question >> 32) % 64;
}

/* Copies @size bytes of @skb, or as many as count. */
__noinline int load_message(struct __sk_buff *skb, struct dns *dns, __u32 offset, __u32 size)
{
	if (!dns)
		return 0;
	dns->size = size < DNS_BYTES ? size : DNS_BYTES;
	if (!size ||
	    bpf_skb_load_bytes(skb, offset, dns->bytes, opaque(dns->size - 1) % DNS_BYTES + 1))
		dns->size = 0;
	return 0;
}

/* Whether the query on @desk may be sent. */
static __always_inline bool judge_query(struct governed *pod, struct desk *desk,
					const struct packet *packet, struct asked *asked)
{
	const struct meaning *meaning;
	struct verdict_event *report = &desk->hearing.report;
	bool allowed = false;

	open_hearing(&desk->hearing, pod, packet->edition, OPERATION_LOOKUP);
	set_ends(report, &packet->ends);
	if (!packet->is_unsafe && dns_read_question(&desk->dns, &report->deed.subject) &&
	    dns_is_query(&desk->dns)) {
		meaning = meaning_of(&desk->hearing.match.table, &report->deed.subject);
		allowed = meaning ? meaning->access & NAME_MAY_BE_LOOKED_UP :
				    !(packet->edition & POLICY_DENIES(EGRESS));
		report->rule = meaning ? meaning->rule : 0;
		report->line = meaning ? meaning->line : 0;
	}
	if (!close_hearing(&desk->hearing, pod, allowed))
		return false;
	__sync_fetch_and_or(id_word(asked, &desk->dns), id_bit(&desk->dns));
	return true;
}

struct exchange {
	struct __sk_buff *skb;
	struct governed *pod;
	struct desk *desk;
	struct packet *packet;
	struct asked *asked;
	struct stream *stream;
};

/* Over TCP a segment has to be whole queries. Dropping a part has TCP send it again with the rest. */
static long judge_next_query(__u32 step, struct exchange *job)
{
	struct packet *packet = job->packet;
	__u32 size = job->skb->len - packet->payload;
	__be16 length = 0;

	packet->refused = true;
	if (packet->ends.protocol == PROTOCOL_TCP) {
		if (bpf_skb_load_bytes(job->skb, packet->payload, &length, LENGTH_BYTES) ||
		    bpf_ntohs(length) + LENGTH_BYTES > size)
			return 1;
		size = bpf_ntohs(length);
		packet->payload += LENGTH_BYTES;
	}
	load_message(job->skb, &job->desk->dns, packet->payload, size);
	if (!judge_query(job->pod, job->desk, packet, job->asked))
		return 1;
	packet->payload += size;
	packet->refused = packet->payload != job->skb->len;
	return !packet->refused;
}

/* Whether @packet may go to the resolver. */
__noinline int judge_queries(struct __sk_buff *skb, struct governed *pod, struct packet *packet,
			     struct asked *asked)
{
	struct exchange job = { .skb = skb, .pod = pod, .packet = packet, .asked = asked };

	job.desk = pod && packet && asked ? take_desk() : NULL;
	if (!job.desk)
		return false;
	bpf_loop(MAX_MESSAGES, judge_next_query, &job, 0);
	return leave_desk(job.desk, !packet->refused || packet->edition & POLICY_ALERTS);
}

struct lesson {
	struct governed *pod;
	struct desk *desk;
	__u32 min_ttl;
};

static long learn_record(__u32 step, struct lesson *lesson)
{
	struct name_search *search = &lesson->desk->search;
	const struct prefix *name = &lesson->desk->hearing.report.deed.subject;
	struct dns *dns = &lesson->desk->dns;
	int record = dns_read_record(dns), err;
	__u64 ttl;

	if (record != DNS_ADDRESS)
		return record != DNS_OTHER;
	ttl = dns->ttl > lesson->min_ttl ? dns->ttl : lesson->min_ttl;
	search->key.address = dns->address;
	/* One second more, so that an answer which may not be cached can still be used. */
	search->expires = search->now +
			  ((ttl < MAX_LEARNT_TTL ? ttl : MAX_LEARNT_TTL) + 1) * NS_PER_SECOND;
	err = learn_name(lesson->pod, search, name);
	if (err == -EAGAIN)
		err = learn_name(lesson->pod, search, name);
	lesson->desk->search.missed |= err != 0;
	if (err)
		notice(&lesson->pod->pod, "policy-names-full",
		       "the pod or the node has looked up too many addresses, so new ones are not learnt");
	return 0;
}

/*
 * Learns from the message on @desk, if it answers a query that a rule has a use for. Returns whether
 * the pod may have it, which it may not if a rule that denies would miss one of its addresses.
 */
__noinline int learn_answer(struct governed *pod, __u64 edition, struct desk *desk,
			    struct asked *asked)
{
	struct lesson lesson = { .pod = pod, .desk = desk };
	const struct table_header *header;
	const struct meaning *meaning;
	struct prefix *name;

	if (!pod || !desk || !asked)
		return true;
	open_hearing(&desk->hearing, pod, edition, OPERATION_LOOKUP);
	name = &desk->hearing.report.deed.subject;
	header = header_of(&desk->hearing.match.table);
	if (!header || !dns_read_question(&desk->dns, name) ||
	    !(*id_word(asked, &desk->dns) & id_bit(&desk->dns)))
		return true;
	meaning = meaning_of(&desk->hearing.match.table, name);
	if (!(meaning && meaning->row) && !(edition & POLICY_ALERTS))
		return true;
	lesson.min_ttl = header->min_ttl;
	desk->search.key.cgroup = pod->table.cgroup;
	desk->search.now = bpf_ktime_get_ns();
	desk->search.hash = desk->dns.question;
	desk->search.missed = false;
	bpf_loop(dns_answer_count(&desk->dns), learn_record, &lesson, 0);
	return !desk->search.missed || edition & POLICY_ALERTS ||
	       !(meaning && meaning->access & NAME_HAS_DENIALS);
}

/* Takes the next byte of a length, or the next run of a message, off the segment. */
static long read_stream(__u32 step, struct exchange *job)
{
	struct packet *packet = job->packet;
	struct stream *stream = job->stream;
	__u32 size = job->skb->len - packet->payload, at = stream->have - LENGTH_BYTES, kept;
	struct dns *dns = &job->desk->dns;
	__u8 byte = 0;

	if (stream->have < LENGTH_BYTES) {
		bpf_skb_load_bytes(job->skb, packet->payload, &byte, 1);
		stream->length = (stream->length << 8 | byte) & 0xffff;
		size = 1;
	} else {
		size = size < stream->length - at ? size : stream->length - at;
		kept = size < DNS_BYTES - at ? size : DNS_BYTES - at;
		if (at < DNS_BYTES && kept)
			bpf_skb_load_bytes(job->skb, packet->payload,
					   &stream->bytes[opaque(at) % DNS_BYTES],
					   opaque(kept - 1) % DNS_BYTES + 1);
	}
	packet->payload += size;
	stream->next += size;
	stream->have += size;
	if (stream->have == stream->length + LENGTH_BYTES) {
		stream->have = 0;
		dns->size = stream->length < DNS_BYTES ? stream->length : DNS_BYTES;
		bpf_probe_read_kernel(dns->bytes, DNS_BYTES, stream->bytes);
		stream->withheld |= !learn_answer(job->pod, packet->edition, job->desk, job->asked);
	}
	return packet->payload >= job->skb->len;
}

/* Whether @packet, from the resolver, may enter its socket. @stream is NULL for a datagram. */
__noinline int take_answers(struct __sk_buff *skb, struct governed *pod, struct packet *packet,
			    struct asked *asked, struct stream *stream)
{
	struct exchange job = { skb, pod, NULL, packet, asked, stream };

	if (!pod || !packet || !asked)
		return false;
	if (stream) {
		__s32 seen = (__s32)(stream->next - packet->sequence);

		/* Once the gap was filled, the pod could read this with no program seeing it. */
		if (seen < 0 || stream->withheld)
			return false;
		packet->payload += seen;
		if (packet->payload >= skb->len)
			return true;
	}
	job.desk = take_desk();
	if (!job.desk)
		return false;
	if (stream) {
		bpf_loop(3 * MAX_MESSAGES, read_stream, &job, 0);
		return leave_desk(job.desk, packet->payload >= skb->len && !stream->withheld);
	}
	load_message(skb, &job.desk->dns, packet->payload, skb->len - packet->payload);
	return leave_desk(job.desk, learn_answer(pod, packet->edition, job.desk, asked));
}

#endif /* NETISO_POLICY_BPF_LOOKUPS_H */
