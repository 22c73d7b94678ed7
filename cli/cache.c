#include "commands.h"

#include <inttypes.h>
#include <string.h>

static const char usage[] =
    "usage: keel cache [show|warm|clear] [--arch 90] [--json]\n"
    "\n"
    "Shows the cache of compiled kernels, after filling or emptying it. `warm` compiles for the\n"
    "GPUs that are there, or for --arch, which needs no GPU.\n";

static keel_status warm(const char *architecture)
{
    int sm_version = architecture ? parse_architecture(architecture) : 0;
    keel_cache_info cache;
    KEEL_PASS(keel_cache_get_info(&cache));
    if (!cache.usable)
        return KEEL_FAIL(KEEL_ERR_IO, "the cache \"%s\" is not usable; %s", cache.path,
                         CACHE_REMEDY);
    if (architecture) return keel_cache_warm(sm_version);
    if (keel_cuda_count() == 0)
        return KEEL_FAIL(KEEL_ERR_UNAVAILABLE, "give --arch, since there is no GPU: %s",
                         keel_cuda_unavailable());
    for (keel_device device = 0; device < keel_cuda_count(); device++) {
        keel_device_properties properties;
        KEEL_PASS(keel_device_get_properties(device, &properties));
        KEEL_PASS(keel_cache_warm(properties.sm_version));
    }
    return KEEL_OK;
}

keel_status command_cache(int argc, char **argv)
{
    const char *architecture = NULL;
    bool json = false;
    const option options[] = {{"arch", .text = &architecture}, {"json", .flag = &json}};
    const char *action =
        *parse_arguments(argc, argv, &(command_line){usage, options, LENGTH(options), 0, 1});
    if (action && strcmp(action, "warm") == 0)
        KEEL_PASS(warm(architecture));
    else if (action && strcmp(action, "clear") == 0)
        KEEL_PASS(keel_cache_clear());
    else if (action && strcmp(action, "show") != 0)
        usage_error("unknown action \"%s\"", action);

    keel_cache_info cache;
    KEEL_PASS(keel_cache_get_info(&cache));
    if (json) {
        json_open(NULL, '{');
        json_text("path", cache.path[0] ? cache.path : NULL);
        json_bool("usable", cache.usable);
        json_integer("entries", cache.entries);
        json_integer("bytes", cache.bytes);
        json_integer("limit_bytes", cache.limit_bytes);
        json_close('}');
    } else if (cache.usable) {
        printf("%s: %" PRId64 " entries, %.1f of %" PRId64 " MiB\n", cache.path, cache.entries,
               (double)cache.bytes / (1 << 20), cache.limit_bytes >> 20);
    } else {
        printf("the cache \"%s\" is not usable; %s\n", cache.path, CACHE_REMEDY);
    }
    return KEEL_OK;
}
