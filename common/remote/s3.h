/* Where the requests of an s3:// remote go. */
#pragma once

#include "common/remote/aws_settings.h"

/* Adds the URL of the address's bucket and prefix. Gives NULL, or what is wrong with the settings:
 * a bad endpoint never means Amazon's. */
const char *s3_add_root_url(const struct remote_address *address,
                            const struct aws_settings *settings, struct buffer *url);
