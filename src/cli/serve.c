#include "server/serve.h"
#include "cli/command.h"

static bool serve(const hf_options *options, hf_err *err)
{
    g_autoptr(hf_settings) settings = hf_settings_load(options, err);
    return settings && hf_serve(settings, err);
}

const hf_command hf_serve_command = {
    .name = "serve",
    .summary = "Run the broker",
    .epilogue =
        "Each flag is also a variable (--tls-cert is HOLDFAST_TLS_CERT) and a key of the config\n"
        "file (tls-cert = FILE). A flag wins over a variable, and a variable over the file.\n"
        "ADDR is HOST:PORT, [IPV6]:PORT, PORT (on loopback) or off.\n"
        "\n"
        "The first start creates the user admin. The password is HOLDFAST_ADMIN_PASSWORD, or else\n"
        "a random one that is saved in the data directory, in the file admin-password.\n"
        "\n"
        "Examples:\n"
        "  holdfast serve\n"
        "  holdfast serve --data /var/lib/holdfast --https 0.0.0.0:8471 --memory 2GiB\n",
    .declare = hf_settings_declare,
    .run = serve,
};
