/* The matrices of the sparse and solve suites, on the host, and their peers. */
#ifndef KEEL_BENCH_MATRICES_H
#define KEEL_BENCH_MATRICES_H

#include "bench.h"

KEEL_BEGIN_DECLS

/* A structure whose cells are in sequence, with random values. */
typedef struct block_matrix {
    keel_structure s;
    int64_t rows, cols, e_cols, entries;
    double *values;
    double *d; /* over all columns */
} block_matrix;

struct factors;

/* What a case serves for, besides the products. */
enum { FOR_CG = 1, FOR_CGNR = 2, FOR_UPKEEP = 4, FOR_EXACT_SUMS = 8 };

typedef struct matrix_case {
    const char *label;
    int64_t cells; /* roughly */
    keel_status (*draw)(const int64_t *size, double scale, block_matrix *m);
    int64_t size[3];
    int uses;
} matrix_case;

/* Draws each wanted case that has any of `uses`, or every one for 0, and hands it to `work`. */
keel_status for_each_matrix(const bench *b, int uses,
                            keel_status (*work)(const bench *b, const matrix_case *c,
                                                struct factors *f));

double *random_array(int64_t count, double low, double high, uint64_t seed);

/* chain.c: a product as the peers take it, in steps y = alpha A x + beta y with A in CSR. */

typedef struct csr {
    int64_t rows, cols, entries;
    int32_t *start, *col;
    double *value;
} csr;

typedef enum product { AX, ATY, ATAX, SCHUR } product;

enum { MAX_LINKS = 6, CHAIN_VECTORS = 5, CHAIN_FACTORS = 8 };

typedef struct chain_link {
    const csr *a;
    double alpha;
    int x; /* vector 0 is the input, and 1 the output */
    double beta;
    int y;
} chain_link;

typedef struct chain {
    int count;
    chain_link links[MAX_LINKS];
} chain;

/* The CSR matrices of one block matrix, each made when it is first needed. */
typedef struct factors {
    const block_matrix *m;
    csr made[CHAIN_FACTORS];
} factors;

chain chain_for(factors *f, product op);
void release_factors(factors *f);

/* Each times its best way to run the chain, on the bench's device, and leaves the product in y. */
keel_status cusparse_chain(const bench *b, const chain *c, keel_vector *x, keel_vector *y,
                           result *r);
keel_status eigen_chain(const bench *b, const chain *c, keel_vector *x, keel_vector *y, result *r);

/* The same in parts. Close the steps even if opening them fails. */
typedef struct cusparse_steps cusparse_steps;
keel_status cusparse_open(const bench *b, const chain *c, keel_vector *x, keel_vector *y,
                          cusparse_steps **out);
keel_status cusparse_run(void *steps);
void cusparse_close(cusparse_steps *s);

/* composed.c: offers the time of this many iterations to the result. */
keel_status composed_solve(const bench *b, factors *f, keel_method method, int iterations,
                           result *r);

KEEL_END_DECLS
#endif
