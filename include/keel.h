/* keel: devices, memory, matrices and least-squares solvers, on GPUs and CPUs.
 *
 * Rules that hold in every header:
 *  - A call that can fail returns a keel_status, and keel_last_error() names the cause. A failed
 *    call leaks nothing, leaves its objects usable and sets a handle it would have made to NULL.
 *  - Work is ordered on a stream. A call waits only if its comment says so.
 *  - Destroying NULL does nothing. Destroy an object before the objects it was made from.
 *  - One thread at a time may use an object, unless its comment says otherwise.
 *  - A zero in an options struct, or a NULL struct, means the default. Leave `reserved` zero. */
#ifndef KEEL_H
#define KEEL_H

#include <keel/crs_view.h>
#include <keel/dense.h>
#include <keel/device/scratch.h>
#include <keel/factor.h>
#include <keel/kernel.h>
#include <keel/memory.h>
#include <keel/minimize.h>
#include <keel/mtx.h>
#include <keel/offload.h>
#include <keel/plugin.h>
#include <keel/reducer.h>
#include <keel/runtime.h>
#include <keel/solve.h>
#include <keel/sparse.h>
#include <keel/status.h>
#include <keel/structure.h>
#include <keel/text.h>
#include <keel/vector.h>

#endif
