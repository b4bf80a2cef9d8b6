/* The library's version. */
#ifndef CUMAT_VERSION_H_INCLUDED
#define CUMAT_VERSION_H_INCLUDED

#ifdef __cplusplus
extern "C" {
#endif

#define CUMAT_VERSION_MAJOR 0
#define CUMAT_VERSION_MINOR 2
#define CUMAT_VERSION_PATCH 0

/** The version of the library that is loaded, such as "0.2.0". The macros give that of the headers. */
const char *cumat_version(void);

#ifdef __cplusplus
}
#endif

#endif
