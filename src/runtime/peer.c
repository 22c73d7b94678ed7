/* Which GPUs reach which. Each entry of the matrix is found when it is first asked for. */
#include "runtime/runtime.h"

enum { UNKNOWN, IMPOSSIBLE, POSSIBLE, ENABLED };

static atomic_char matrix[KEEL__MAX_GPUS][KEEL__MAX_GPUS];
static atomic_bool peers_forbidden;

void keel_peer_forbid(bool forbidden)
{
    peers_forbidden = forbidden;
}

static keel_status reach(keel_device from, keel_device to, bool enable, bool *reaches)
{
    const keel__backend *backend;
    KEEL__REQUIRE(reaches, "the place for the answer is NULL");
    KEEL_PASS(keel_device_validate(to));
    KEEL_PASS(keel__device_backend(from, &backend));
    *reaches = from == to;
    if (from == to || from == KEEL_CPU || to == KEEL_CPU || peers_forbidden) return KEEL_OK;

    atomic_char *entry = &matrix[from][to];
    if (*entry == UNKNOWN) {
        KEEL_PASS(backend->devices->peer_possible(from, to, reaches));
        *entry = *reaches ? POSSIBLE : IMPOSSIBLE;
    }
    if (*entry == POSSIBLE && enable) {
        KEEL_PASS(backend->devices->peer_enable(from, to, reaches));
        *entry = *reaches ? ENABLED : IMPOSSIBLE;
    }
    *reaches = *entry != IMPOSSIBLE;
    return KEEL_OK;
}

keel_status keel_peer_possible(keel_device from, keel_device to, bool *possible)
{
    return reach(from, to, false, possible);
}

keel_status keel_peer_enable(keel_device from, keel_device to, bool *enabled)
{
    return reach(from, to, true, enabled);
}
