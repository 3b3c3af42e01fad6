/* Where an s3:// remote's requests would go, and with which credentials. Nothing is sent. */
#include "common/base/array.h"
#include "common/base/clock.h"
#include "common/remote/s3.h"
#include "tests/unit/unit.h"

#include <stdio.h>
#include <stdlib.h>

static const char config[] = "\xef\xbb\xbf[profile plain]\r\n"
                             "  Region = ap-south-1\r\n"
                             "  aws_access_key_id = FROM_CONFIG\r\n"
                             "  aws_secret_access_key = secret\r\n"
                             "[ profile own ] ; a comment\n"
                             "# endpoint_url = http://commented.invalid\n"
                             "sts =\n"
                             "  endpoint_url = http://sts.invalid\n"
                             "s3 =\n"
                             "  addressing_style = virtual\n"
                             "endpoint_url = https://own.invalid\n"
                             "[profile served]\n"
                             "services = local\n"
                             "endpoint_url = https://outranked.invalid\n"
                             "[services local]\n"
                             "s3 =\n"
                             "  endpoint_url = http://[::1]:9000\n";
static const char credentials[] = "[own]\n"
                                  "aws_access_key_id=FROM_FILE\n"
                                  "aws_secret_access_key=a/b=\n"
                                  "aws_session_token=token==\n";

static void provide_file(const char *variable, const char *text)
{
    FILE *file = fopen(unit_path(variable), "w");
    ck_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
    setenv(variable, unit_path(variable), 1);
}

/* `variables` ends with NULL. */
static struct aws_settings load(const char *const *variables)
{
    clearenv();
    provide_file("AWS_CONFIG_FILE", config);
    provide_file("AWS_SHARED_CREDENTIALS_FILE", credentials);
    for (; *variables; variables++)
        putenv((char *)*variables);
    struct aws_settings settings;
    struct remote_request request = {.timeout_ns = 60 * NS_PER_S};
    ck_assert_int_eq(aws_settings_load(&request, &settings), REASON_NONE);
    return settings;
}

static const struct {
    const char *remote;
    const char *variables[3];
    const char *url; /* NULL if the settings are refused. */
} places[] = {
    {"s3://b/p/", {NULL}, "https://b.s3.us-east-1.amazonaws.com:443/p"},
    {"s3://a.b",
     {"AWS_REGION=eu-west-1", "AWS_DEFAULT_REGION=x"},
     "https://s3.eu-west-1.amazonaws.com:443/a.b"},
    {"s3://b", {"AWS_DEFAULT_REGION=cn-north-1"}, "https://b.s3.cn-north-1.amazonaws.com.cn:443"},
    {"s3://b", {"AWS_PROFILE=plain"}, "https://b.s3.ap-south-1.amazonaws.com:443"},
    {"s3://b", {"AWS_PROFILE=own"}, "https://b.own.invalid:443"},
    {"s3://b", {"AWS_PROFILE=served"}, "http://[::1]:9000/b"},
    {"s3://b",
     {"AWS_PROFILE=served", "AWS_ENDPOINT_URL= http://h.invalid/x/\n"},
     "http://h.invalid:80/x/b"},
    {"s3://b",
     {"AWS_ENDPOINT_URL=http://h.invalid", "AWS_ENDPOINT_URL_S3=http://s3.invalid:1"},
     "http://s3.invalid:1/b"},
    {"s3://b", {"AWS_ENDPOINT_URL=h.invalid:9000"}, NULL},
    {"s3://b", {"AWS_ENDPOINT_URL=redis://h.invalid"}, NULL},
    {"s3://b", {"AWS_ENDPOINT_URL=/folder"}, NULL},
    {"s3://b", {"AWS_REGION=h.invalid/"}, NULL},
};

START_TEST(the_settings_decide_the_url)
{
    struct aws_settings settings = load(places[_i].variables);
    struct remote_address address;
    struct buffer url = {0};
    ck_assert(remote_address_parse(view_of_string(places[_i].remote), &address));
    const char *fault = s3_add_root_url(&address, &settings, &url);
    ck_assert_pstr_eq(fault ? NULL : buffer_string(&url), places[_i].url);
    buffer_release(&url);
    remote_address_release(&address);
    aws_settings_release(&settings);
}
END_TEST

static const struct {
    const char *variables[3];
    const char *access_key, *secret_key, *session_token;
} logins[] = {
    {{NULL}, NULL, NULL, NULL},
    {{"AWS_PROFILE=plain"}, "FROM_CONFIG", "secret", NULL},
    {{"AWS_PROFILE=own", "AWS_SESSION_TOKEN=stale"}, "FROM_FILE", "a/b=", "token=="},
    {{"AWS_PROFILE=own", "AWS_ACCESS_KEY_ID=FROM_VARIABLE"}, "FROM_VARIABLE", NULL, NULL},
};

START_TEST(credentials_come_from_one_source)
{
    struct aws_settings settings = load(logins[_i].variables);
    ck_assert_pstr_eq(settings.access_key, logins[_i].access_key);
    ck_assert_pstr_eq(settings.secret_key, logins[_i].secret_key);
    ck_assert_pstr_eq(settings.session_token, logins[_i].session_token);
    aws_settings_release(&settings);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, the_settings_decide_the_url, 0, ARRAY_COUNT(places));
    tcase_add_loop_test(tests, credentials_come_from_one_source, 0, ARRAY_COUNT(logins));
}
