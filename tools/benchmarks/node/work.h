/* SPDX-License-Identifier: LGPL-2.1 OR BSD-2-Clause */
#ifndef BENCH_WORK_H
#define BENCH_WORK_H

/* Something to time, round after round. Each step checks its own result. */
struct work {
	const char *name;
	void (*begin)(const char *where); /* a server's address, or a folder to work in */
	long (*round)(void); /* returns the time of the part that counts */
	void (*end)(void);
	int weight; /* one round stands for this many, to keep long ones few */
};

/* Both end with a NULL name. */
extern const struct work traffic_works[];
extern const struct work file_works[];

/* Listens at @address, and leaves a child to serve one client at a time. */
void serve_traffic(const char *address);

#endif /* BENCH_WORK_H */
