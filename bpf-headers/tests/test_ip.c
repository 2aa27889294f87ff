// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#include <arpa/inet.h>

#include "builds.h"

static struct syscallbpf_ip parse(const char *name)
{
	struct syscallbpf_ip ip;

	ASSERT_EQ(inet_pton(AF_INET6, name, &ip), 1);
	return ip;
}

static void judge(void)
{
	struct bpf_cgroup_syscall_socket ctx = {};

	RUN("ip_tests", &ctx, NULL);
}

static bool is4(const struct syscallbpf_ip *ip)
{
	return !memcmp(ip, "\0\0\0\0\0\0\0\0\0\0\xff\xff", 12);
}

HELPER_TEST(addresses_are_classified_in_both_families)
{
	static const struct {
		const char *name;
		bool is4, any, loopback, multicast;
	} cases[] = {
		{ "::", .any = true },
		{ "::1", .loopback = true },
		{ "::2" },
		{ "1::" },
		{ "1::1" },
		{ "::1:0:0" },
		{ "::127.0.0.1" },
		{ "::224.0.0.1" },
		{ "1::ffff:127.0.0.1" },
		{ "ff02::1", .multicast = true },
		{ "fe80::1" },
		{ "::ffff:0.0.0.0", .is4 = true, .any = true },
		{ "::ffff:0.0.0.1", .is4 = true },
		{ "::ffff:126.255.255.255", .is4 = true },
		{ "::ffff:127.255.0.9", .is4 = true, .loopback = true },
		{ "::ffff:224.0.0.0", .is4 = true, .multicast = true },
		{ "::ffff:239.255.255.255", .is4 = true, .multicast = true },
		{ "::ffff:240.0.0.0", .is4 = true },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		test_context("%s", cases[i].name);
		address->inet.ip = parse(cases[i].name);
		judge();
		ASSERT_EQ(address->is4, cases[i].is4);
		ASSERT_EQ(address->any, cases[i].any);
		ASSERT_EQ(address->loopback, cases[i].loopback);
		ASSERT_EQ(address->multicast, cases[i].multicast);
		ASSERT(!address->is_literal);
	}
}

HELPER_TEST(initializers_agree_with_inet_pton)
{
	address->inet.ip = parse("::ffff:203.0.113.250");
	judge();
	ASSERT(address->is_literal);
	address->inet.ip = parse("2001:db8:1:2:3:4:5:ff06");
	judge();
	ASSERT(address->is_literal);
}

HELPER_TEST(a_setting_is_compared_as_the_loader_set_it)
{
	address->inet = setting;
	judge();
	ASSERT(address->is_setting);
	address->inet.ip = parse("::ffff:192.0.2.1");
	judge();
	ASSERT(!address->is_setting);
}

HELPER_TEST(settings_are_copied_as_the_loader_set_them)
{
	struct bpf_cgroup_syscall_connect ctx = {};
	struct sockaddr_in want = { AF_INET, htons(setting.port), { setting.ip.words[3] } };

	RUN("copy_settings", &ctx, NULL);
	ASSERT_EQ(address->result, 0);
	ASSERT_MEMEQ(ctx.ss_data, &want, sizeof(want));
	ASSERT_EQ(address->second, strlen("/set"));
	ASSERT_EQ(address->number, '/');
}

static bool in_prefix(const struct syscallbpf_ip *ip, const struct syscallbpf_ip *net, __u64 bits)
{
	if (is4(ip) != is4(net))
		return false;
	bits += is4(net) ? 96 : 0;
	for (unsigned int bit = 0; bit < 128 && bit < bits; bit++) {
		if ((ip->bytes[bit / 8] ^ net->bytes[bit / 8]) & (0x80 >> bit % 8))
			return false;
	}
	return true;
}

HELPER_TEST(prefixes_and_equality_agree_with_a_bit_by_bit_comparison)
{
	struct syscallbpf_ip *ip = &address->inet.ip, *net = &address->other.ip;

	for (int i = 0; i < CASES; i++) {
		bool four = below(2), flip = below(8);
		unsigned int bit = four && below(8) ? 96 + below(32) : below(128);
		/* Mostly just around the bit that differs. */
		const __u32 lengths[] = { bit % (four ? 32 : 128), bit % (four ? 32 : 128) + 1,
					  below(140), 0, -below(100) };

		randomize(net, sizeof(*net));
		if (four)
			memcpy(net, &setting.ip, 12);
		*ip = *net;
		ip->bytes[bit / 8] ^= flip << (7 - bit % 8);
		address->number = PICK(lengths);
		address->inet.port = below(2);
		address->inet.family = below(2) ? AF_INET : AF_INET6;

		test_context("IPv%d, bit %u, /%u", four ? 4 : 6, bit, address->number);
		judge();
		ASSERT_EQ(address->in_prefix, in_prefix(ip, net, address->number));
		ASSERT_EQ(address->same_ip, !flip);
		ASSERT_EQ(address->equal, !flip && !address->inet.port);
	}
}
