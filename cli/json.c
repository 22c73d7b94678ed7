#include "program.h"

#include <inttypes.h>
#include <stdio.h>

static int depth;
static bool after_value;

/* The length of the well-formed UTF-8 character at `c`, or 0. */
static int character_length(const unsigned char *c)
{
    if (c[0] < 0x80) return 1;
    if (c[0] < 0xc2 || c[0] > 0xf4) return 0;
    int length = c[0] < 0xe0 ? 2 : c[0] < 0xf0 ? 3 : 4;
    int low = c[0] == 0xe0 ? 0xa0 : c[0] == 0xf0 ? 0x90 : 0x80;
    int high = c[0] == 0xed ? 0x9f : c[0] == 0xf4 ? 0x8f : 0xbf;
    for (int i = 1; i < length; i++, low = 0x80, high = 0xbf)
        if (c[i] < low || c[i] > high) return 0;
    return length;
}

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
