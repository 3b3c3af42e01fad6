/* The package that a file belongs to, by the metadata that pip, conda or dpkg installed with it. */
#pragma once

/* Each text is a name of tools/base/names.h. It comes from a file, so escape it for output. */
struct package {
    const char *name;    /* As its installer knows it: "cupy-cuda13x". */
    const char *version; /* "14.2.0". */
    const char *product; /* As people know it: "CuPy". For most packages, the same as `name`. */
    const char *title;   /* For a reader: "CuPy 14.2", or "bitsandbytes 0.50.0". */
};

/* All members are NULL if no package lists the file. The metadata is sought in the folders above
 * the file, so any environment or unpacked image will do, and is read once. If several packages
 * list the file, the one in the nearest folder wins. A path such as "k-1.0-py3-none-any.whl!k/k.so"
 * belongs to the wheel, conda or Debian package that it names. */
struct package package_of_file(const char *path);

/* A name to list the file under: its package's title; else its folder in site-packages, as within a
 * container's layer; else "(no package)". */
const char *package_group_of(const char *path);
