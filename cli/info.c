#include "commands.h"

#include <stdio.h>

static const char usage[] =
    "usage: keel info [--verbose] [--json]\n"
    "\n"
    "Lists the devices, and says why there is no GPU if there is none.\n"
    "--verbose adds each one's configuration, for which it opens a context.\n";

static void print_json(const keel_device_properties *p, const char *configuration)
{
    json_open(NULL, '{');
    json_text("id", p->id);
    json_text("name", p->name);
    json_integer("memory_bytes", p->memory_bytes);
    json_integer("processors", p->processors);
    json_integer("sm_version", p->sm_version);
    json_bool("pools_supported", p->pools_supported);
    if (configuration) json_text("configuration", configuration);
    json_close('}');
}

static void print_text(const keel_device_properties *p, const char *configuration)
{
    printf("%-7s %s, %.1f GiB, %d %s", p->id, p->name, (double)p->memory_bytes / (1 << 30),
           p->processors, p->sm_version ? "SMs" : "threads");
    if (p->sm_version)
        printf(", compute capability %d.%d", p->sm_version / 100, p->sm_version / 10 % 10);
    putchar('\n');
    if (configuration) puts(configuration);
}

keel_status command_info(int argc, char **argv)
{
    bool json = false, verbose = false;
    const option options[] = {{"json", .flag = &json}, {"verbose", 'v', .flag = &verbose}};
    parse_arguments(argc, argv, &(command_line){usage, options, LENGTH(options), 0, 0});

    if (json) {
        json_open(NULL, '{');
        json_text("version", keel_version());
        json_text("cuda_unavailable", keel_cuda_unavailable());
        json_open("devices", '[');
    }
    for (keel_device device = KEEL_CPU; device < keel_cuda_count(); device++) {
        keel_device_properties properties;
        KEEL_PASS(keel_device_get_properties(device, &properties));
        char text[1024];
        if (verbose) KEEL_PASS(keel_device_describe(device, text, sizeof text));
        (json ? print_json : print_text)(&properties, verbose ? text : NULL);
    }
    if (json) {
        json_close(']');
        json_close('}');
    } else if (keel_cuda_unavailable()) {
        printf("no GPU: %s\n", keel_cuda_unavailable());
    }
    return KEEL_OK;
}
