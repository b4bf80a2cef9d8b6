/* Linking cuBLAS and cuSPARSE would cost every process about 170 ms and 250 MiB before main, and the library could not
 * load without them, so each is opened on first use. */
#pragma once

#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>

#define QUOTED(x) #x
#define SONAME(name, major) "lib" name ".so." QUOTED(major)

static inline bool resolve(void *handle, const char *name, void *function)
{
    *(void **)function = dlsym(handle, name);
    return *(void **)function != NULL;
}

#define DECLARE_FUNCTION(name) __typeof__(name) *(name);
#define RESOLVE_FUNCTION(name) &&resolve(handle, #name, &library.name)

/* Defines `library`, with a pointer for each of FUNCTIONS(X), and load_library(), which leaves its `failure` empty if
 * all are found. */
#define VENDOR_LIBRARY(soname, FUNCTIONS)                                                                              \
    static struct {                                                                                                    \
        FUNCTIONS(DECLARE_FUNCTION)                                                                                    \
        char failure[256];                                                                                             \
    } library;                                                                                                         \
    static void load_library(void)                                                                                     \
    {                                                                                                                  \
        void *handle = dlopen(soname, RTLD_NOW | RTLD_LOCAL);                                                          \
        if (!(handle FUNCTIONS(RESOLVE_FUNCTION)))                                                                     \
            snprintf(library.failure, sizeof library.failure, "%s", dlerror());                                        \
    }
