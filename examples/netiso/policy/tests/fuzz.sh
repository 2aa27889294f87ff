#!/bin/sh
# SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause
#
# fuzz.sh [SECONDS]: runs libFuzzer on each parser, with ASan and UBSan. The corpus, and any input
# that fails, stay in build/fuzz.
set -eu

netiso=$PWD/examples/netiso
policy=$netiso/policy
mkdir -p build/fuzz/policy_text build/fuzz/dns_message
cd build/fuzz
cp "$policy/tests/example.yaml" policy_text
printf '\0\7\201\200\0\1\0\2\0\0\0\0\1a\4test\0\0\1\0\1%b%b' \
	'\0300\014\0\05\0\01\0\0\0\011\0\04\01b\0300\016' \
	'\0300\044\0\01\0\01\0\0\01\0\0\04\012\0\0\01' >dns_message/alias

compile() {
	clang -O1 -g -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all -D_GNU_SOURCE \
		-I"$netiso" "$@"
}
compile -c "$policy"/file/*.c "$policy/compile.c" "$policy"/tests/*_properties.c \
	"$netiso/pod/address.c" "$netiso/command/fail.c"

echo 1..2
number=0
for input in policy_text dns_message; do
	compile -DCHECK=check_$input -o $input.fuzzer "$policy/tests/fuzz.c" ./*.o \
		-lyaml -lcap -ljansson -lresolv
	result=ok
	./$input.fuzzer -max_total_time="${1:-600}" -max_len=4200 -timeout=30 $input \
		>$input.log 2>&1 || result="not ok"
	echo "$result $((number += 1)) $input"
	tail -n "$([ "$result" = ok ] && echo 2 || echo 40)" $input.log | sed 's/^/# /'
done
