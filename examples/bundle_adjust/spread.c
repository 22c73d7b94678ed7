/* Rank 0 reads and writes, a batch at a time, so any file or pipe will do. Each rank first takes an
 * equal stretch of the observations, which it keeps for writing. Once their points are counted and
 * divided, a copy of each goes to the rank that has its point. */
#include "spread.h"

#include "camera.h"
#include "files.h"
#include "ranks.h"
#include "status_line.h"

#include <keel/mpi.h>
#include <stdlib.h>
#include <string.h>

enum { BATCH = 3 << 16 }; /* whole points */

static int rank, ranks;
static scene stretch; /* with the whole scene's counts and numbers of points */
static scene batch;   /* likewise; for rank 0 */

/* Rank r has each list from [r] up to [r + 1]. The cameras count as rank 0's. */
static int64_t *bounds[SCENE_LISTS];

void spread_release(void)
{
    scene_release(&stretch);
    scene_release(&batch);
    for (scene_list list = 0; list < SCENE_LISTS; list++) free(bounds[list]);
}

static keel_status reserve_bounds(void)
{
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    for (scene_list list = 0; list < SCENE_LISTS; list++) {
        KEEL_PASS(NEW_ARRAY(bounds[list], ranks + 1));
        if (rank == 0) KEEL_PASS(scene_reserve(&batch, list, BATCH));
    }
    return KEEL_OK;
}

static int64_t own_length(scene_list list)
{
    return bounds[list][rank + 1] - bounds[list][rank];
}

typedef struct array {
    char *data;
    int item_bytes; /* 0 after a list's last array */
} array;

static array array_of(const scene *s, scene_list list, int k)
{
    const array arrays[SCENE_LISTS][4] = {
        {{(char *)s->camera_of, 4}, {(char *)s->point_of, 4}, {(char *)s->pixels, 8 * PIXEL_SIZE}},
        {{(char *)s->cameras, 8}},
        {{(char *)s->points, 8}}};
    return arrays[list][k];
}

/* Between rank 0's batch and the items from `first` on in the owner's scene. */
static void pass_batch(scene_list list, int owner, const scene *s, int64_t first, int count,
                       bool to_owner)
{
    for (int k = 0; array_of(s, list, k).item_bytes && (rank == 0 || rank == owner); k++) {
        int item = array_of(s, list, k).item_bytes, bytes = count * item;
        char *batched = array_of(&batch, list, k).data,
             *owned = rank == owner ? array_of(s, list, k).data + first * item : NULL;
        if (owner == 0)
            memcpy(to_owner ? owned : batched, to_owner ? batched : owned, (size_t)bytes);
        else if ((rank == 0) == to_owner)
            MPI_Send(to_owner ? batched : owned, bytes, MPI_BYTE, owner - rank, 0, MPI_COMM_WORLD);
        else
            MPI_Recv(to_owner ? owned : batched, bytes, MPI_BYTE, owner - rank, 0, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
    }
}

#define EACH_BATCH(list, owner, at)                                                                \
    for (int owner = 0; owner < ranks; owner++)                                                    \
        for (int64_t at = bounds[list][owner]; at < bounds[list][owner + 1]; at += BATCH)

static int batch_length(scene_list list, int owner, int64_t at)
{
    return bounds[list][owner + 1] - at < BATCH ? (int)(bounds[list][owner + 1] - at) : BATCH;
}

static keel_status deal(keel_reader *reader, scene_list list, scene *to)
{
    KEEL_PASS(ranks_agree(scene_reserve(to, list, 0)));
    EACH_BATCH (list, owner, at) {
        int count = batch_length(list, owner, at);
        int64_t first = at - bounds[list][owner];
        keel_status status = rank == owner ? scene_reserve(to, list, first + count) : KEEL_OK;
        if (rank == 0 && status == KEEL_OK) {
            keel_table table = bal_table(&batch, list, 0);
            status = keel_reader_rows(reader, &table, at, count);
        }
        KEEL_PASS(ranks_agree(status));
        pass_batch(list, owner, to, first, count, true);
    }
    return KEEL_OK;
}

static int owner_of(int32_t point)
{
    int low = 0, high = ranks - 1;
    while (low < high) {
        int middle = (low + high + 1) / 2;
        if (bounds[POINT_VALUES][middle] <= (int64_t)POINT_SIZE * point)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}

/* How many observations go to each rank and come from each, and where each rank's start. */
enum { SENT, SENT_AT, RECEIVED, RECEIVED_AT, TALLIES };

static keel_status sort_by_owner(int **tally, scene *sorted)
{
    int64_t count = own_length(OBSERVATIONS);
    for (int k = 0; k < TALLIES; k++) KEEL_PASS(NEW_ARRAY(tally[k], ranks + 1));
    KEEL_PASS(scene_reserve(sorted, OBSERVATIONS, count));
    for (int64_t i = 0; i < count; i++) tally[SENT][owner_of(stretch.point_of[i])]++;
    for (int r = 1; r < ranks; r++) tally[SENT_AT][r + 1] = tally[SENT_AT][r] + tally[SENT][r - 1];
    /* Each rank's start lies one place on, and has become the next one's when this ends. */
    for (int64_t i = 0; i < count; i++) {
        int owner = owner_of(stretch.point_of[i]);
        int64_t to = tally[SENT_AT][owner + 1]++;
        sorted->camera_of[to] = stretch.camera_of[i];
        sorted->point_of[to] =
            stretch.point_of[i] - (int32_t)(bounds[POINT_VALUES][owner] / POINT_SIZE);
        memcpy(sorted->pixels + PIXEL_SIZE * to, stretch.pixels + PIXEL_SIZE * i,
               PIXEL_SIZE * sizeof *sorted->pixels);
    }
    return KEEL_OK;
}

static keel_status exchange_observations(scene *own)
{
    keel_status status;
    scene sorted = {};
    int *tally[TALLIES] = {};
    keel_status sorting = sort_by_owner(tally, &sorted);
    KEEL_TRY(ranks_agree(sorting));
    KEEL_TRY(sorting);
    MPI_Alltoall(tally[SENT], 1, MPI_INT, tally[RECEIVED], 1, MPI_INT, MPI_COMM_WORLD);
    for (int r = 0; r < ranks; r++)
        tally[RECEIVED_AT][r + 1] = tally[RECEIVED_AT][r] + tally[RECEIVED][r];
    own->observation_count = tally[RECEIVED_AT][ranks];
    KEEL_TRY(ranks_agree(scene_reserve(own, OBSERVATIONS, own->observation_count)));
    for (int k = 0; array_of(own, OBSERVATIONS, k).item_bytes; k++) {
        array from = array_of(&sorted, OBSERVATIONS, k);
        MPI_Datatype item;
        MPI_Type_contiguous(from.item_bytes, MPI_BYTE, &item);
        MPI_Type_commit(&item);
        MPI_Alltoallv(from.data, tally[SENT], tally[SENT_AT], item,
                      array_of(own, OBSERVATIONS, k).data, tally[RECEIVED], tally[RECEIVED_AT],
                      item, MPI_COMM_WORLD);
        MPI_Type_free(&item);
    }
done:
    for (int k = 0; k < TALLIES; k++) free(tally[k]);
    scene_release(&sorted);
    return status;
}

static void set_counts(int64_t cameras, int64_t points, int64_t observations)
{
    stretch.camera_count = batch.camera_count = cameras;
    stretch.point_count = batch.point_count = points;
    stretch.observation_count = batch.observation_count = observations;
    for (int r = 1; r <= ranks; r++) bounds[CAMERA_VALUES][r] = CAMERA_SIZE * cameras;
}

static keel_status divide_points(void)
{
    KEEL_PASS(keel_mpi_balance(MPI_COMM_WORLD, stretch.point_count, own_length(OBSERVATIONS),
                               stretch.point_of, NULL, bounds[POINT_VALUES]));
    for (int r = 0; r <= ranks; r++) bounds[POINT_VALUES][r] *= POINT_SIZE;
    return KEEL_OK;
}

static keel_status share_cameras(scene *own)
{
    int64_t length = scene_length(&stretch, CAMERA_VALUES);
    KEEL_PASS(ranks_agree(scene_reserve(own, CAMERA_VALUES, length)));
    for (int64_t at = 0; at < length; at += BATCH)
        MPI_Bcast(own->cameras + at, batch_length(CAMERA_VALUES, 0, at), MPI_DOUBLE, 0,
                  MPI_COMM_WORLD);
    return KEEL_OK;
}

static keel_status open_file(const char *path, keel_reader **reader)
{
    keel_read_options options = showing_progress(path);
    KEEL_PASS(keel_reader_open(path, &options, reader));
    return bal_read_header(*reader, ranks, &batch);
}

static keel_status read_share(const char *path, scene *own)
{
    keel_status status;
    keel_reader *reader = NULL;
    KEEL_TRY(ranks_agree(rank == 0 ? open_file(path, &reader) : KEEL_OK));
    int64_t counts[] = {batch.camera_count, batch.point_count, batch.observation_count};
    MPI_Bcast(counts, LENGTH(counts), MPI_INT64_T, 0, MPI_COMM_WORLD);
    set_counts(counts[0], counts[1], counts[2]);
    for (int r = 1; r <= ranks; r++) bounds[OBSERVATIONS][r] = counts[2] * r / ranks;
    KEEL_TRY(deal(reader, OBSERVATIONS, &stretch));
    KEEL_TRY(divide_points());
    KEEL_TRY(exchange_observations(own));
    KEEL_TRY(deal(reader, CAMERA_VALUES, own));
    KEEL_TRY(share_cameras(own));
    KEEL_TRY(deal(reader, POINT_VALUES, own));
    KEEL_TRY(ranks_agree(rank == 0 ? bal_read_end(reader) : KEEL_OK));
    own->camera_count = counts[0];
    own->point_count = own_length(POINT_VALUES) / POINT_SIZE;
done:
    keel_reader_close(reader);
    return status;
}

/* The tracks' lengths are random, so equal numbers of points are about equal shares. */
static keel_status generate_share(scene_recipe recipe, scene *own)
{
    recipe.share = rank, recipe.shares = ranks;
    KEEL_PASS(ranks_agree(scene_generate(&recipe, own)));
    const int64_t lengths[] = {[OBSERVATIONS] = own->observation_count,
                               [POINT_VALUES] = POINT_SIZE * own->point_count};
    for (scene_list list = 0; list < SCENE_LISTS; list++) {
        MPI_Allgather(&lengths[list], 1, MPI_INT64_T, bounds[list] + 1, 1, MPI_INT64_T,
                      MPI_COMM_WORLD);
        for (int r = 0; r < ranks; r++) bounds[list][r + 1] += bounds[list][r];
    }
    set_counts(recipe.cameras, recipe.points, bounds[OBSERVATIONS][ranks]);
    KEEL_PASS(ranks_agree(scene_reserve(&stretch, OBSERVATIONS, own->observation_count)));
    for (int k = 0; array_of(own, OBSERVATIONS, k).item_bytes; k++) {
        array from = array_of(own, OBSERVATIONS, k);
        memcpy(array_of(&stretch, OBSERVATIONS, k).data, from.data,
               (size_t)(own->observation_count * from.item_bytes));
    }
    for (int64_t i = 0; i < own->observation_count; i++)
        stretch.point_of[i] += (int32_t)(bounds[POINT_VALUES][rank] / POINT_SIZE);
    return KEEL_OK;
}

keel_status ranks_load(const char *file, scene_recipe recipe, scene *own, scene *whole)
{
    KEEL_PASS(ranks_agree(reserve_bounds()));
    KEEL_PASS(file ? read_share(file, own) : generate_share(recipe, own));
    *whole = (scene){stretch.camera_count, stretch.point_count, stretch.observation_count};
    return KEEL_OK;
}

static keel_status write_batch(keel_writer *writer, scene_list list, int count, bool as_cloud)
{
    keel_table table = bal_table(&batch, list, 0);
    return as_cloud ? cloud_write_points(writer, batch.points, count / POINT_SIZE)
                    : keel_writer_rows(writer, &table, count);
}

static keel_status collect(keel_writer *writer, scene_list list, const scene *from, bool as_cloud)
{
    EACH_BATCH (list, owner, at) {
        int count = batch_length(list, owner, at);
        pass_batch(list, owner, from, at - bounds[list][owner], count, false);
        KEEL_PASS(ranks_agree(rank == 0 ? write_batch(writer, list, count, as_cloud) : KEEL_OK));
    }
    return KEEL_OK;
}

#define TRY_FIRST(...) KEEL_TRY(ranks_agree(rank == 0 ? (__VA_ARGS__) : KEEL_OK))

static keel_status write_file(const char *path, const scene *own, bool as_cloud)
{
    keel_status status;
    keel_writer *writer = NULL;
    TRY_FIRST(keel_writer_open(path, &writer));
    TRY_FIRST((as_cloud ? cloud_write_header : bal_write_header)(writer, &stretch));
    for (scene_list list = as_cloud ? POINT_VALUES : 0; list < SCENE_LISTS; list++)
        KEEL_TRY(collect(writer, list, list == OBSERVATIONS ? &stretch : own, as_cloud));
    if (as_cloud) TRY_FIRST(cloud_write_cameras(writer, own));
    TRY_FIRST(keel_writer_commit(writer));
done:
    keel_writer_close(writer);
    return status;
}

keel_status ranks_write(const char *path, const scene *own)
{
    return write_file(path, own, false);
}

keel_status ranks_write_cloud(const char *path, const scene *own)
{
    return write_file(path, own, true);
}
