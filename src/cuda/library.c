#include "cuda/library.h"

#include <dlfcn.h>
#include <glob.h>
#include <libgen.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>

/* Where libraries lie under a prefix. */
static const char *const layouts[] = {
    "lib64",
    "lib",
    "targets/*/lib",
    "lib/python3*/*-packages/nvidia/*/lib",
};

static void *open_matching(const char *prefix, const char *layout, const char *soname)
{
    if (!prefix || prefix[0] != '/') return NULL;
    char literal[2 * PATH_MAX], pattern[3 * PATH_MAX];
    size_t length = 0;
    for (; *prefix && length + 2 < sizeof literal; prefix++) {
        if (strchr("*?[\\", *prefix)) literal[length++] = '\\';
        literal[length++] = *prefix;
    }
    literal[length] = '\0';

    void *library = NULL;
    glob_t found = {};
    snprintf(pattern, sizeof pattern, "%s/%s/%s", literal, layout, soname);
    if (glob(pattern, 0, NULL, &found) == 0)
        for (size_t k = 0; k < found.gl_pathc && !library; k++)
            library = dlopen(found.gl_pathv[k], RTLD_NOW | RTLD_LOCAL);
    globfree(&found);
    return library;
}

/* A wheel's files lie one folder below NVIDIA's wheels. Theirs come before a toolkit's libraries,
 * because a PyTorch that is imported later gets whichever is loaded, and needs its own. */
static void *open_from_wheels(const char *soname)
{
    char own[PATH_MAX];
    Dl_info self;
    struct link_map *map;
    void *library = dlopen(soname, RTLD_NOW | RTLD_LOCAL | RTLD_NOLOAD);
    if (library || !dladdr1(layouts, &self, (void **)&map, RTLD_DL_LINKMAP) ||
        !realpath(map->l_name[0] ? map->l_name : "/proc/self/exe", own))
        return library;
    return open_matching(dirname(own), "../nvidia/*/lib", soname);
}

void *keel__library_open(const char *soname)
{
    char user[PATH_MAX] = "";
    const char *home = secure_getenv("HOME");
    if (home) snprintf(user, sizeof user, "%s/.local", home);
    const char *prefixes[] = {secure_getenv("CUDA_HOME"),
                              secure_getenv("CUDA_PATH"),
                              secure_getenv("VIRTUAL_ENV"),
                              secure_getenv("CONDA_PREFIX"),
                              "/usr/local/cuda",
                              KEEL__TOOLKIT,
                              user,
                              "/usr/local"};

    void *library = KEEL__WHEEL ? open_from_wheels(soname) : NULL;
    if (!library) library = dlopen(soname, RTLD_NOW | RTLD_LOCAL);
    for (int i = 0; i < KEEL__LENGTH(prefixes); i++)
        for (int k = 0; k < KEEL__LENGTH(layouts) && !library; k++)
            library = open_matching(prefixes[i], layouts[k], soname);
    return library;
}

void *keel__library_open_beside(const void *address, const char *soname)
{
    Dl_info neighbour;
    const char *slash = dladdr(address, &neighbour) ? strrchr(neighbour.dli_fname, '/') : NULL;
    if (!slash) return NULL;
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s/%s", (int)(slash - neighbour.dli_fname), neighbour.dli_fname,
             soname);
    return dlopen(path, RTLD_NOW | RTLD_LOCAL);
}

const char *keel__library_bind(void *library, const keel__symbol *symbols, int count, void *table)
{
    for (int i = 0; i < count; i++) {
        void *address = dlsym(library, symbols[i].name);
        if (!address && !symbols[i].optional) return symbols[i].name;
        memcpy((char *)table + symbols[i].offset, &address, sizeof address);
    }
    return NULL;
}
