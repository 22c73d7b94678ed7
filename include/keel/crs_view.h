/* A block structure as scalar CRS in a device's memory, for cuSPARSE and other libraries. */
#ifndef KEEL_CRS_VIEW_H
#define KEEL_CRS_VIEW_H

#include <keel/structure.h>

KEEL_BEGIN_DECLS

typedef struct keel_crs_view keel_crs_view;

typedef struct keel_crs_view_options {
    keel_part part; /**< make a view of E and one of F to see the matrix partitioned */
    keel_index_type index_type;
    keel_precision precision;
    int64_t reserved[4];
} keel_crs_view_options;

/** Build the offsets and columns; the values start as 0. Waits. */
KEEL_API keel_status keel_crs_view_create(keel_stream *stream, const keel_structure *structure,
                                          const keel_crs_view_options *options,
                                          keel_crs_view **out);
KEEL_API void keel_crs_view_destroy(keel_crs_view *view);

/** The arrays, in the device's memory. They never move. A row's columns are in its cells' order. */
KEEL_API keel_crs keel_crs_view_arrays(const keel_crs_view *view);

/** Whether its values lie in one stretch of the caller's, in CRS order, and so are simply copied.
 */
KEEL_API bool keel_crs_view_is_straight(const keel_crs_view *view);

/** Take new values, without allocating. `values` has the whole structure's layout, also for a
 *  part, and the view's precision. */
KEEL_API keel_status keel_crs_view_set_values(keel_crs_view *view, const void *values);
KEEL_API keel_status keel_crs_view_set_values_from_device(keel_crs_view *view, const void *values);

KEEL_END_DECLS
#endif
