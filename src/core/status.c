#include "core/common.h"

#include <stdarg.h>
#include <stdio.h>
#include <time.h>

static thread_local keel__kept_error last_error;

const char *keel_version(void)
{
    return KEEL__VERSION;
}

const char *keel_status_name(keel_status status)
{
    switch (status) {
    case KEEL_OK: return "KEEL_OK";
    case KEEL_ERR_ARG: return "KEEL_ERR_ARG";
    case KEEL_ERR_MEMORY: return "KEEL_ERR_MEMORY";
    case KEEL_ERR_UNAVAILABLE: return "KEEL_ERR_UNAVAILABLE";
    case KEEL_ERR_BACKEND: return "KEEL_ERR_BACKEND";
    case KEEL_ERR_COMPILE: return "KEEL_ERR_COMPILE";
    case KEEL_ERR_IO: return "KEEL_ERR_IO";
    case KEEL_ERR_FORMAT: return "KEEL_ERR_FORMAT";
    case KEEL_ERR_NUMERIC: return "KEEL_ERR_NUMERIC";
    case KEEL_ERR_CONVERGENCE: return "KEEL_ERR_CONVERGENCE";
    case KEEL_ERR_CANCELLED: return "KEEL_ERR_CANCELLED";
    }
    return "an unknown status";
}

const char *keel_last_error(void)
{
    return last_error.text;
}

void keel__error_keep(keel__kept_error *kept)
{
    memcpy(kept->text, last_error.text, strlen(last_error.text) + 1);
}

void keel__error_restore(const keel__kept_error *kept)
{
    memcpy(last_error.text, kept->text, strlen(kept->text) + 1);
}

void keel_set_error(const char *format, ...)
{
    keel__kept_error message; /* the arguments may include the last one */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message.text, sizeof message.text, format, arguments);
    va_end(arguments);
    keel__error_restore(&message);
}

double keel_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}
