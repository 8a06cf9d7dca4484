/* local.h: where the server of this machine keeps its data and listens, for the other commands. */
#pragma once

#include "server/options.h"

/* The package's. Its service reads this file, and keeps its data there by default. */
#define HF_SERVICE_CONFIG "/etc/holdfast/holdfast.conf"
#define HF_SERVICE_DATA "/var/lib/holdfast"

typedef struct {
    char *data;
    char *url;
    char *database; /* If its config makes it a node of a cluster; else NULL. */
    bool is_service;
} hf_local_server;

/* The option "data" or its variable wins, and then the file that HOLDFAST_CONFIG names. With
 * neither it is the installed service, for a user who can read its config or has never run a
 * server; and otherwise the user's own. Clear *server whatever the result. */
bool hf_local_server_find(const hf_options *options, hf_local_server *server, hf_err *err);
void hf_local_server_clear(hf_local_server *server);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(hf_local_server, hf_local_server_clear)
