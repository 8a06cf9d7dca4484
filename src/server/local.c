#include "server/local.h"

#include "server/config_file.h"
#include "server/files.h"
#include "server/settings.h"

#include <unistd.h>

typedef struct {
    hf_local_server *server;
    const char *directory;
    struct sockaddr_storage http, https;
} reading;

static bool read_entry(void *context, const char *key, const char *value, G_GNUC_UNUSED size_t line,
                       hf_err *err)
{
    reading *self = context;
    if (g_str_equal(key, "http"))
        return hf_address_parse(value, &self->http, err);
    if (g_str_equal(key, "https"))
        return hf_address_parse(value, &self->https, err);
    if (g_str_equal(key, "postgres")) {
        g_free(self->server->database);
        self->server->database = g_strdup(value);
    } else if (g_str_equal(key, "data")) {
        g_free(self->server->data);
        self->server->data = hf_resolve_path(value, self->directory);
    }
    return true;
}

/* What listens on every address is called on loopback. */
static char *url_of(const char *scheme, const struct sockaddr_storage *address)
{
    g_autofree char *text = hf_address_format(address);
    const char *host = g_str_has_prefix(text, "0.0.0.0:") ? "127.0.0.1"
                       : g_str_has_prefix(text, "[::]:")  ? "[::1]"
                                                          : NULL;
    return host ? g_strdup_printf("%s://%s:%d", scheme, host, hf_address_port(address))
                : g_strdup_printf("%s://%s", scheme, text);
}

static bool read_config(const char *path, hf_local_server *server, hf_err *err)
{
    g_autofree char *directory = g_path_get_dirname(path);
    reading found = {.server = server, .directory = directory};
    if (!hf_address_parse(HF_DEFAULT_HTTP_ADDRESS, &found.http, err) ||
        !hf_config_file_read(path, &(hf_config_reader){read_entry, .context = &found}, err))
        return false;
    bool is_secure = hf_address_is_off(&found.http) && !hf_address_is_off(&found.https);
    if (is_secure || !hf_address_is_off(&found.http)) {
        g_free(server->url);
        server->url = is_secure ? url_of("https", &found.https) : url_of("http", &found.http);
    }
    return true;
}

bool hf_local_server_find(const hf_options *options, hf_local_server *server, hf_err *err)
{
    const char *data = hf_options_get_or_variable(options, "data");
    const char *named = hf_variable("config");
    g_autofree char *own = hf_default_data_directory();
    bool is_operator = access(HF_SERVICE_CONFIG, R_OK) == 0;
    bool has_only_service = access(HF_SERVICE_CONFIG, F_OK) == 0 && access(own, F_OK) != 0;
    bool is_service = !data && !named && (is_operator || has_only_service);
    *server = (hf_local_server){.data = g_strdup(is_service ? HF_SERVICE_DATA : own),
                                .url = g_strdup("http://" HF_DEFAULT_HTTP_ADDRESS),
                                .is_service = is_service};

    g_autofree char *config = named ? hf_resolve_path(named, NULL) : NULL;
    if (is_service && is_operator)
        config = g_strdup(HF_SERVICE_CONFIG);
    if (config && !read_config(config, server, err))
        return false;
    if (data) {
        g_free(server->data);
        server->data = hf_resolve_path(data, NULL);
    }
    return true;
}

void hf_local_server_clear(hf_local_server *server)
{
    g_clear_pointer(&server->data, g_free);
    g_clear_pointer(&server->url, g_free);
    g_clear_pointer(&server->database, g_free);
}
