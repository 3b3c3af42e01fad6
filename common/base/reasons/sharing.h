/* Why a seed or the remote could not give or keep a result. See common/base/reason.h. */
#pragma once

#define SHARING_REASONS(X)                                                                 \
    X(SEED_UNREADABLE, "seed_unreadable", "a seed is missing or cannot be read")           \
    X(NOT_A_SEED, "not_a_seed", "it is not a seed")                                        \
    X(SEED_VERSION, "seed_version", "the seed needs a newer jitlens")                      \
    X(CORRUPT_SEED, "corrupt_seed", "the seed is damaged or cut short")                    \
    X(REMOTE_UNREACHABLE, "remote_unreachable", "the remote cannot be reached")            \
    X(REMOTE_TIMEOUT, "remote_timeout", "the remote did not answer in time")               \
    X(REMOTE_SLOW, "remote_slow", "the remote cost more time than it saved")               \
    X(REMOTE_PASSWORD, "remote_password", "the remote wants other credentials")            \
    X(REMOTE_REFUSED, "remote_refused", "the remote refused a read or a write")            \
    X(REMOTE_GARBLED, "remote_garbled", "the remote's answer made no sense")               \
    X(REMOTE_CORRUPT, "remote_corrupt", "the remote's entry was damaged")                  \
    X(REMOTE_BUSY, "remote_busy", "the remote is overloaded or failing")                   \
    X(REMOTE_REDIRECT, "remote_redirect", "the remote pointed to another address")         \
    X(REMOTE_CERTIFICATE, "remote_certificate", "the remote's certificate is not trusted") \
    X(REMOTE_SETTINGS, "remote_settings", "the bucket or an AWS setting is wrong")         \
    X(REMOTE_NO_CLIENT, "remote_no_client", "jitlens-net cannot run")                      \
    X(KEY_FILE_UNUSABLE, "key_file_unusable",                                              \
      "the key file cannot be read, is too short or is in doubt")                          \
    X(MAC_MISMATCH, "mac_mismatch", "a shared entry was not written with this key file")
