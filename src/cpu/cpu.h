/* The CPU back end: work runs at once, on OpenMP's threads, unless it is being captured. */
#ifndef KEEL_CPU_CPU_H
#define KEEL_CPU_CPU_H

#include "core/backend.h"

enum { KEEL__MAX_THREADS = 512 };

/* A piece of work, with its arguments in one block of memory that points into no stack. */
typedef void keel__task(const keel__queue *queue, const void *arguments);

/* Runs the task, or adds a copy of it to the queue's capture. */
keel_status keel__cpu_submit(const keel__queue *queue, keel__task *task, const void *arguments,
                             size_t size);

/* Shares [0, count) among the threads, at least `grain` to each; inside the caller's parallel
 * region, it keeps to this one. Returns the number of parts. */
int keel__cpu_share(const keel__queue *queue, int64_t count, int64_t grain,
                    void (*work)(void *context, int part, int64_t begin, int64_t end),
                    void *context);

/* Tells of the seconds that this thread's team saved it; negative if it was kept waiting. */
void keel__cpu_account(double saved);

/* For a large array, whose first pass page faults would otherwise dominate. */
void keel__prefer_huge_pages(void *memory, size_t bytes);

/* The machine's memory, or a limit on the process if that is less; and what is left of it. */
int64_t keel__host_bytes(void);
int64_t keel__host_free_bytes(void);

extern const keel__queue_table keel__cpu_queues;
extern const keel__launch_table keel__cpu_launches;
extern const keel__memory_table keel__cpu_memory;

#endif
