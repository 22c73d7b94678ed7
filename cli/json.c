#include "program.h"

#include <inttypes.h>
#include <stdio.h>

static int depth;
static bool after_value;

static void put_string(const char *text)
{
    putchar('"');
    for (const unsigned char *c = (const unsigned char *)text; *c;) {
        int length = character_length(c);
        if (length == 0 || *c < ' ' || *c == '"' || *c == '\\') {
            printf("\\u%04x", length ? *c : 0xfffdu);
            length = 1;
        } else {
            fwrite(c, 1, (size_t)length, stdout);
        }
        c += length;
    }
    putchar('"');
}

static void begin_value(const char *key)
{
    if (after_value) fputs(", ", stdout);
    after_value = true;
    if (!key) return;
    put_string(key);
    fputs(": ", stdout);
}

void json_open(const char *key, char bracket)
{
    begin_value(key);
    putchar(bracket);
    depth++;
    after_value = false;
}

void json_close(char bracket)
{
    putchar(bracket);
    after_value = --depth > 0;
    if (depth == 0) putchar('\n');
}

void json_text(const char *key, const char *text)
{
    begin_value(key);
    if (text)
        put_string(text);
    else
        fputs("null", stdout);
}

void json_real(const char *key, double value)
{
    begin_value(key);
    if (isfinite(value))
        printf("%.17g", value);
    else
        fputs("null", stdout);
}

void json_integer(const char *key, int64_t value)
{
    begin_value(key);
    printf("%" PRId64, value);
}

void json_bool(const char *key, bool value)
{
    begin_value(key);
    fputs(value ? "true" : "false", stdout);
}
