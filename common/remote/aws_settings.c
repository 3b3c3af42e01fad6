#include "common/remote/aws_settings.h"

#include "common/base/file.h"
#include "common/base/text.h"
#include "common/host/folders.h"
#include "common/host/thread.h"

#include <stdlib.h>

enum {
    MAX_FILE_BYTES = 4 * 1024 * 1024
};

enum aws_file {
    CREDENTIALS,
    CONFIG,
    FILE_COUNT
};

/* A home folder may lie on a dead file server, so the files are read in a timed call. */
struct files {
    struct timed_call call;
    char *paths[FILE_COUNT];
    struct buffer texts[FILE_COUNT];
};

/* A file that cannot be read counts as empty, as it does for AWS's tools. */
static void read_files(struct timed_call *call)
{
    struct files *files = (struct files *)call;
    for (size_t i = 0; i < FILE_COUNT; i++)
        if (files->paths[i] && !file_read(files->paths[i], MAX_FILE_BYTES, &files->texts[i]))
            buffer_truncate(&files->texts[i], 0);
}

static void release_files(struct timed_call *call)
{
    struct files *files = (struct files *)call;
    for (size_t i = 0; i < FILE_COUNT; i++) {
        free(files->paths[i]);
        buffer_release(&files->texts[i]);
    }
    free(files);
}

static struct view variable(const char *name)
{
    return text_trim(view_of_string(secure_getenv(name)));
}

static struct view either(struct view preferred, struct view other)
{
    return preferred.size ? preferred : other;
}

/* The text of an INI file that follows the line [KIND NAME] or [NAME]. Its data is NULL if there is
 * no such line. The config file writes [profile NAME] where the credentials file writes [NAME]. */
static struct view find_section(const struct buffer *file, const char *kind, struct view name)
{
    struct view rest = buffer_view(file);
    for (struct view line; text_next_field(&rest, '\n', &line);) {
        struct cursor in = {.rest = text_trim(line)};
        struct view title = {0};
        if (!view_equal(cursor_take(&in, 1), view_of_string("[")))
            continue;
        text_next_field(&in.rest, ']', &title);
        struct view after_kind = title;
        struct view word;
        if (text_next_word(&after_kind, &word) && text_is_word(word, kind))
            title = after_kind;
        if (view_equal(text_trim(title), name))
            return either(rest, view_of_string(""));
    }
    return (struct view){0};
}

/* The value of `key` in a section. With a `group`, it is sought among the indented lines that
 * follow "GROUP =". */
static struct view find_value(struct view section, const char *group, const char *key)
{
    struct view open_group = {0};
    for (struct view line; text_next_field(&section, '\n', &line);) {
        struct view value = text_trim(line);
        struct view name;
        if (!value.size || value.data[0] == '#' || value.data[0] == ';')
            continue;
        if (value.data[0] == '[')
            break;
        text_next_field(&value, '=', &name);
        bool is_nested = open_group.size && text_is_space(line.data[0]);
        if (!is_nested)
            open_group = value.size ? (struct view){0} : name;
        if (text_is_word(name, key) &&
            (group ? is_nested && text_is_word(open_group, group) : !is_nested))
            return text_trim(value);
    }
    return (struct view){0};
}

struct profile {
    struct view sections[FILE_COUNT];
    struct view services; /* The section that its line "services = NAME" names. */
};

static struct view profile_value(const struct profile *profile, const char *group, const char *key)
{
    return either(find_value(profile->sections[CREDENTIALS], group, key),
                  find_value(profile->sections[CONFIG], group, key));
}

/* False if AWS_PROFILE names a profile that neither file has. */
static bool find_profile(const struct files *files, struct profile *profile)
{
    struct view named = either(variable("AWS_PROFILE"), variable("AWS_DEFAULT_PROFILE"));
    struct view name = either(named, view_of_string("default"));
    for (size_t i = 0; i < FILE_COUNT; i++)
        profile->sections[i] = find_section(&files->texts[i], "profile", name);
    profile->services =
        find_section(&files->texts[CONFIG], "services", profile_value(profile, NULL, "services"));
    return text_is_word(name, "default") || profile->sections[CREDENTIALS].data ||
           profile->sections[CONFIG].data;
}

static bool keep(char **field, struct view value)
{
    return !value.size || (*field = strndup((const char *)value.data, value.size));
}

static bool take_credentials(const struct profile *profile, struct aws_settings *settings)
{
    struct view access_key = variable("AWS_ACCESS_KEY_ID");
    struct view secret_key = variable("AWS_SECRET_ACCESS_KEY");
    struct view token = variable("AWS_SESSION_TOKEN");
    for (size_t i = 0; i < FILE_COUNT && !access_key.size && !secret_key.size; i++) {
        access_key = find_value(profile->sections[i], NULL, "aws_access_key_id");
        secret_key = find_value(profile->sections[i], NULL, "aws_secret_access_key");
        token = find_value(profile->sections[i], NULL, "aws_session_token");
    }
    return keep(&settings->access_key, access_key) && keep(&settings->secret_key, secret_key) &&
           keep(&settings->session_token, token);
}

static bool take_others(const struct profile *profile, struct aws_settings *settings)
{
    struct view region = either(variable("AWS_REGION"), variable("AWS_DEFAULT_REGION"));
    struct view endpoint = either(variable("AWS_ENDPOINT_URL_S3"), variable("AWS_ENDPOINT_URL"));
    endpoint = either(endpoint, find_value(profile->services, "s3", "endpoint_url"));
    endpoint = either(endpoint, profile_value(profile, "s3", "endpoint_url"));
    return keep(&settings->region, either(region, profile_value(profile, NULL, "region"))) &&
           keep(&settings->endpoint,
                either(endpoint, profile_value(profile, NULL, "endpoint_url"))) &&
           keep(&settings->addressing_style, profile_value(profile, "s3", "addressing_style")) &&
           keep(&settings->ca_bundle,
                either(variable("AWS_CA_BUNDLE"), profile_value(profile, NULL, "ca_bundle")));
}

enum reason aws_settings_load(const struct remote_request *request, struct aws_settings *settings)
{
    *settings = (struct aws_settings){0};
    struct files *files = calloc(1, sizeof(*files));
    if (!files)
        return REASON_OUT_OF_MEMORY;
    files->call.work = read_files;
    files->call.release = release_files;
    files->paths[CREDENTIALS] = folders_absolute(
        either(variable("AWS_SHARED_CREDENTIALS_FILE"), view_of_string("~/.aws/credentials")));
    files->paths[CONFIG] =
        folders_absolute(either(variable("AWS_CONFIG_FILE"), view_of_string("~/.aws/config")));
    struct profile profile;
    enum reason reason = REASON_NONE;
    if (!timed_call_run(&files->call, request->timeout_ns))
        reason = REASON_REMOTE_TIMEOUT;
    else if (!find_profile(files, &profile))
        reason = remote_explain(request, REASON_REMOTE_SETTINGS,
                                view_of_string("AWS_PROFILE names no profile"));
    else if (files->texts[CREDENTIALS].failed || files->texts[CONFIG].failed ||
             !take_credentials(&profile, settings) || !take_others(&profile, settings))
        reason = REASON_OUT_OF_MEMORY;
    timed_call_drop(&files->call);
    return reason;
}

void aws_settings_release(struct aws_settings *settings)
{
    free(settings->access_key);
    free(settings->secret_key);
    free(settings->session_token);
    free(settings->region);
    free(settings->endpoint);
    free(settings->addressing_style);
    free(settings->ca_bundle);
    *settings = (struct aws_settings){0};
}
