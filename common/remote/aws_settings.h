/* The settings that AWS's own tools use: the AWS_* variables, and below them a profile in
 * ~/.aws/credentials and ~/.aws/config. Nothing is fetched, so a role or a single sign-on gives no
 * credentials. */
#pragma once

#include "common/remote/backend.h"

/* Each is NULL if it is not set. The three credentials come from one source. */
struct aws_settings {
    char *access_key, *secret_key, *session_token;
    char *region, *endpoint, *addressing_style, *ca_bundle;
};

/* Reads them anew, since temporary credentials are replaced while a job runs. Release *settings
 * either way. */
enum reason aws_settings_load(const struct remote_request *request, struct aws_settings *settings);
void aws_settings_release(struct aws_settings *settings);
