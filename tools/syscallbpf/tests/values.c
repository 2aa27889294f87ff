// SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
/* Parsing and printing values by their BTF. */
#include <stdlib.h>
#include <string.h>

#include <criterion/criterion.h>
#include <criterion/redirect.h>

#include "output.h"
#include "value.h"

static struct btf *btf;

static void start(void)
{
	btf = btf__parse_elf(TYPES_OBJECT, NULL);
	cr_assert_not_null(btf);
}

static void end(void)
{
	btf__free(btf);
}

TestSuite(values, .init = start, .fini = end);

static struct value_type type_of(const char *name)
{
	struct value_type type;

	cr_assert(value_global_type(btf, name, &type), "%s", name);
	return type;
}

static void expect(const char *name, const char *text, const char *shown, const void *bytes)
{
	struct value_type type = type_of(name);
	json_auto_t *json = NULL;
	char data[512], *printed;

	cr_assert_eq(value_parse(&type, text, data, name), 0, "%s=%s", name, text);
	cr_assert(!bytes || !memcmp(data, bytes, type.size), "%s=%s", name, text);
	json = value_format(&type, data);
	printed = json_dumps(json, JSON_ENCODE_ANY | JSON_COMPACT);
	cr_assert_str_eq(printed, shown);
	free(printed);
}

Test(values, numbers_take_any_base_errno_names_and_stray_space)
{
	expect("number", " -12\r", "-12", &(int){ -12 });
	expect("number", "0X1f", "31", NULL);
	expect("number", "0o644", "420", NULL);
	expect("number", "-enoent", "-2", NULL);
	expect("number", "-2147483648", "-2147483648", NULL);
	expect("wide", "18446744073709551615", "\"18446744073709551615\"", &(__u64){ ~0ULL });
	expect("flag", "Yes", "true", NULL);
	expect("colour", "BLACK", "\"BLACK\"", &(int){ -1 });
	expect("colour", "6", "6", NULL);
}

Test(values, a_big_endian_type_is_stored_in_network_order)
{
	expect("port", "80", "80", "\0\x50");
	expect("address", "192.0.2.1", "3221225985", "\xc0\0\2\1");
}

Test(values, text_is_taken_as_it_is)
{
	expect("text", " \"a=\"", "\" \\\"a=\\\"\"", NULL);
	expect("text", "", "\"\"", NULL);
	expect("text", "\xff", "{\"bytes\":\"0xff0000000000\"}", NULL);
}

Test(values, addresses_have_their_usual_forms)
{
	expect("inet", "192.0.2.1:80", "\"192.0.2.1:80\"", NULL);
	expect("inet", "[FE80::1%3]:443", "\"[fe80::1%3]:443\"", NULL);
	expect("inet", "[::ffff:192.0.2.1]:1", "\"[::ffff:192.0.2.1]:1\"", NULL);
	expect("ip", "192.0.2.1", "\"192.0.2.1\"", "\0\0\0\0\0\0\0\0\0\0\xff\xff\xc0\0\2\1");
	expect("local", "@name", "\"@name\"", NULL);
}

Test(values, what_a_struct_leaves_out_is_zero)
{
	expect("rule", "{\"ports\": [1], \"name\": \"a\"}",
	       "{\"name\":\"a\",\"ports\":[1,0],\"on\":false}", NULL);
}

Test(values, a_bad_value_is_refused_with_its_place_and_cause, .init = cr_redirect_stderr)
{
	static const char *const cases[][3] = {
		{ "byte", "256", "byte: 256 is outside 0 to 255" },
		{ "byte", "-1", "byte: -1 is outside 0 to 255" },
		{ "number", "2147483648", "outside -2147483648 to 2147483647" },
		{ "number", "0644", "write 0o644 or 644" },
		{ "number", "1.5", "not a whole number" },
		{ "number", "", "not a whole number" },
		{ "wide", "18446744073709551616", "does not fit in 64 bits" },
		{ "flag", "2", "outside 0 to 1" },
		{ "colour", "PINK", "one of the enum's names" },
		{ "text", "123456", "has 6 bytes, and there is room for 5" },
		{ "inet", "192.0.2.1", "such as 192.0.2.1:80" },
		{ "inet", "192.0.2.1:65536", "such as 192.0.2.1:80" },
		{ "inet", "::1:80", "[2001:db8::1]:80" },
		{ "rule", "{\"nmae\": 1}", "rule: it has no member \"nmae\"" },
		{ "rule", "{\"ports\": [1, \"x\"]}", "rule.ports[1]: \"x\" is not" },
		{ "rule", "{\"ports\": [1, 2, 3]}", "room for 2 elements" },
		{ "rule", "{\"on\": true, \"on\": false}", "duplicate" },
		{ "dense", "{\"low\": 8}", "dense.low: 8 is outside 0 to 7" },
	};

	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
		struct value_type type = type_of(cases[i][0]);
		char data[512], line[512];

		cr_assert_eq(value_parse(&type, cases[i][1], data, cases[i][0]), -1, "%s",
			     cases[i][1]);
		fflush(stderr);
		cr_assert_not_null(fgets(line, sizeof(line), cr_get_redirected_stderr()));
		cr_assert_not_null(strstr(line, cases[i][2]), "%s", line);
	}
}

static char *random_dense(unsigned int *seed, const struct value_type *type, char *data)
{
	int sparseness = 1 + rand_r(seed) % 40;
	json_auto_t *json = NULL;

	for (size_t i = 0; i < type->size; i++)
		data[i] = rand_r(seed) % sparseness ? 0 : rand_r(seed);
	json = value_format(type, data);
	return json_dumps(json, 0);
}

Test(values, any_bytes_survive_printing_and_parsing)
{
	struct value_type type = type_of("dense");
	unsigned int seed = 1;

	for (int round = 0; round < 2000; round++) {
		char data[512], again[512], *text = random_dense(&seed, &type, data);

		if (value_parse(&type, text, again, "dense") || memcmp(data, again, type.size))
			cr_assert_fail("round %d: %s", round, text);
		free(text);
	}
}

Test(values, damaged_text_never_writes_past_the_value)
{
	struct value_type type = type_of("dense");
	unsigned int seed = 2, refused = 0;

	cr_assert_not_null(freopen("/dev/null", "w", stderr));
	for (int round = 0; round < 3000; round++) {
		char data[512], *text = random_dense(&seed, &type, data);

		text[rand_r(&seed) % strlen(text)] = "9-,[]{}\":x"[rand_r(&seed) % 10];
		data[type.size] = 'z';
		refused += !!value_parse(&type, text, data, "dense");
		if (data[type.size] != 'z')
			cr_assert_fail("round %d: %s", round, text);
		free(text);
	}
	cr_assert_gt(refused, 1000);
}
