/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
/*
 * What passes between a pod and its resolver. A query leaves only if its name is allowed, and an
 * answer is read on its way into the socket, so its addresses are open before the pod can have them.
 */
#ifndef NETISO_POLICY_BPF_LOOKUPS_H
#define NETISO_POLICY_BPF_LOOKUPS_H

#include "policy/bpf/nat.h"

#define MAX_LEARNT_TTL 86400
#define MAX_MESSAGES 256 /* in one TCP segment */
#define LENGTH_BYTES 2 /* before each message, over TCP */

/* A socket that has asked, and so may hear from the resolver with no rule. */
struct asker {
	struct in6_addr reached[POLICY_MAX_RESOLVERS]; /* by its last query to each, after NAT */
};

struct {
	__uint(type, BPF_MAP_TYPE_SK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct asker);
} askers SEC(".maps");

/* @resolver is as resolver_at() gives it. */
static __always_inline struct in6_addr *reached_by(struct asker *asker, __u32 resolver)
{
	return &asker->reached[opaque(resolver - 1) % POLICY_MAX_RESOLVERS];
}

/* The answer that is arriving on a TCP connection. */
struct stream {
	__u32 next; /* the sequence number of the first byte that has not been seen */
	__u32 have; /* how much of the message has, with its length */
	__u32 length;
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
	struct party party;
	__u8 tcp_flags;
	__u8 is_unsafe; /* it may not reach the resolver as it reads now */
	__u8 refused;
};

/* A desk for the messages of @packet, or NULL. */
static __always_inline struct desk *desk_for(struct __sk_buff *skb, const struct governed *pod,
					     const struct packet *packet)
{
	struct desk *desk = take_desk();

	if (!desk)
		return NULL;
	desk->query.cgroup = pod->table.cgroup;
	desk->query.socket = bpf_get_socket_cookie(skb);
	desk->query.resolver = packet->ends.peer;
	return desk;
}

/* Reads the question of the message on @desk, into the hearing and the query. */
static __always_inline bool read_question(struct desk *desk)
{
	struct prefix *name = &desk->hearing.report.deed.subject;

	if (!dns_read_question(&desk->dns, name))
		return false;
	desk->query.id = dns_short(&desk->dns, 0);
	desk->query.kind = dns_long(&desk->dns, desk->dns.at - 4);
	bpf_probe_read_kernel(&desk->query.name, sizeof(*name), name);
	return true;
}

/* Whether the addresses of a name are worth learning. */
static __always_inline bool has_use(const struct meaning *meaning, __u64 edition)
{
	return (meaning && meaning->row) || edition & POLICY_ALERTS;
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
					const struct packet *packet)
{
	struct verdict_event *report = &desk->hearing.report;
	bool allowed = false, wanted = false;
	const struct meaning *meaning;

	open_hearing(&desk->hearing, pod, packet->edition, OPERATION_LOOKUP);
	set_ends(report, &packet->ends);
	if (read_question(desk)) {
		meaning = meaning_of(&desk->hearing.match.table, &report->deed.subject);
		wanted = has_use(meaning, packet->edition);
		if (!packet->is_unsafe && dns_is_query(&desk->dns)) {
			allowed = meaning ? meaning->access & NAME_MAY_BE_LOOKED_UP :
					    !(packet->edition & POLICY_DENIES(EGRESS));
			report->rule = meaning ? meaning->rule : 0;
			report->line = meaning ? meaning->line : 0;
		}
	}
	return close_hearing(&desk->hearing, pod, allowed) &&
	       (!wanted || await_answer(pod, &desk->query));
}

struct exchange {
	struct __sk_buff *skb;
	struct governed *pod;
	struct desk *desk;
	struct packet *packet;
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
	if (!judge_query(job->pod, job->desk, packet))
		return 1;
	packet->payload += size;
	packet->refused = packet->payload != job->skb->len;
	return !packet->refused;
}

/* Whether @packet may go to the resolver. */
__noinline int judge_queries(struct __sk_buff *skb, struct governed *pod, struct packet *packet)
{
	struct exchange job = { .skb = skb, .pod = pod, .packet = packet };

	job.desk = pod && packet ? desk_for(skb, pod, packet) : NULL;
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
	if (err)
		notice(&lesson->pod->pod, "policy-names-full",
		       "the pod or the node has looked up too many addresses, so new ones are not learnt");
	return 0;
}

/* Learns from the message on @desk, if it is the first answer to a query that awaits one. */
__noinline int learn_answer(struct governed *pod, __u64 edition, struct desk *desk)
{
	struct lesson lesson = { .desk = desk };
	const struct table_header *header;

	if (!pod || !desk)
		return 0;
	open_hearing(&desk->hearing, pod, edition, OPERATION_LOOKUP);
	if (!read_question(desk) || !(dns_short(&desk->dns, 2) & DNS_RESPONSE) ||
	    !end_query(pod, &desk->query))
		return 0;
	header = header_of(&desk->hearing.match.table);
	lesson.pod = whole_pod(pod);
	if (!header || !lesson.pod)
		return 0;
	lesson.min_ttl = header->min_ttl;
	desk->search.key.cgroup = pod->pod.cgroup;
	desk->search.now = bpf_ktime_get_ns();
	desk->search.hash = desk->dns.question;
	bpf_loop(dns_answer_count(&desk->dns), learn_record, &lesson, 0);
	return 0;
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
		learn_answer(job->pod, packet->edition, job->desk);
	}
	return packet->payload >= job->skb->len;
}

/* Whether @packet, from the resolver, may enter its socket. @stream is NULL for a datagram. */
__noinline int take_answers(struct __sk_buff *skb, struct governed *pod, struct packet *packet,
			    struct stream *stream)
{
	struct exchange job = { skb, pod, NULL, packet, stream };

	if (!pod || !packet)
		return false;
	if (stream) {
		__s32 seen = (__s32)(stream->next - packet->sequence);

		/* Once the gap was filled, the pod could read this with no program seeing it. */
		if (seen < 0)
			return false;
		packet->payload += seen;
		if (packet->payload >= skb->len)
			return true;
	}
	job.desk = desk_for(skb, pod, packet);
	if (!job.desk)
		return false;
	if (stream) {
		bpf_loop(3 * MAX_MESSAGES, read_stream, &job, 0);
		return leave_desk(job.desk, packet->payload >= skb->len);
	}
	load_message(skb, &job.desk->dns, packet->payload, skb->len - packet->payload);
	learn_answer(pod, packet->edition, job.desk);
	return leave_desk(job.desk, true);
}

#endif /* NETISO_POLICY_BPF_LOOKUPS_H */
