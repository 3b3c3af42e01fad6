/* The kinds of remote, by the scheme of their URL. To add one, write its back end (backend.h) in a
 * file of this folder and add a row here. */
#pragma once

/* X(back end, scheme, another name for the scheme, form, default port, the rest of the URL)
 *
 * The form tells address.c how to parse the rest: as a `folder`, as a `server`, or as a `web`
 * address, whose path may be any text. The first row also takes a path without a scheme. */
#define REMOTE_SCHEMES(X)                                                                 \
    X(folder, "file", NULL, folder, 0, "/FOLDER")                                         \
    X(redis, "redis", "valkey", server, 6379, "[[USER]:PASSWORD@]HOST[:PORT][/DATABASE]") \
    X(redis, "rediss", "valkeys", server, 6379, "...")                                    \
    X(http, "http", NULL, web, 80, "[USER:PASSWORD@]HOST[:PORT][/PATH]")                  \
    X(http, "https", NULL, web, 443, "...")                                               \
    X(s3, "s3", NULL, web, 0, "BUCKET[/PREFIX]")

/* Every form of URL, each followed by ", ". */
#define REMOTE_AS_SYNTAX(backend, name, alias, form, port, rest) name "://" rest ", "
#define REMOTE_SYNTAXES REMOTE_SCHEMES(REMOTE_AS_SYNTAX)
