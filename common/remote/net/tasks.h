/* The requests that jitlens-net can make. Each hands the server's answer to transfer_deliver, and
 * fills the verdict but for its reason. The process ends next, so they free nothing. */
#pragma once

#include "common/base/reason.h"
#include "common/remote/net_message.h"

enum reason task_http(const struct net_request *request, struct net_verdict *verdict);
enum reason task_redis(const struct net_request *request, struct net_verdict *verdict);
