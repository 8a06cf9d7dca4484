/* self_signed.c: the certificate that a server makes for itself when it is given none. */
#include "http/tls.h"

#include <gnutls/crypto.h>
#include <gnutls/x509.h>
#include <netinet/in.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum {
    DAY_SECONDS = 24 * 60 * 60,
    VALID_DAYS = 800, /* Apple's systems trust nothing that lasts over 825. */
};

G_DEFINE_AUTO_CLEANUP_FREE_FUNC(gnutls_x509_crt_t, gnutls_x509_crt_deinit, NULL)
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(gnutls_x509_privkey_t, gnutls_x509_privkey_deinit, NULL)

static bool succeeded(int result, hf_err *err)
{
    return result >= 0 || hf_fail(err, HF_E_IO, "%s", gnutls_strerror(result));
}

static bool is_unexpired(const char *path)
{
    g_autofree char *text = NULL;
    gsize size = 0;
    g_auto(gnutls_x509_crt_t) certificate = NULL;
    if (!g_file_get_contents(path, &text, &size, NULL) || gnutls_x509_crt_init(&certificate) < 0)
        return false;
    gnutls_datum_t pem = {(unsigned char *)text, (unsigned)size};
    return gnutls_x509_crt_import(certificate, &pem, GNUTLS_X509_FMT_PEM) >= 0 &&
           gnutls_x509_crt_get_expiration_time(certificate) > time(NULL);
}

static bool add_names(gnutls_x509_crt_t certificate, hf_err *err)
{
    const uint32_t loopback = htonl(INADDR_LOOPBACK);
    const char *host = g_get_host_name();
    const struct {
        gnutls_x509_subject_alt_name_t type;
        const void *data;
        size_t size;
    } names[] = {
        {GNUTLS_SAN_DNSNAME, "localhost", strlen("localhost")},
        {GNUTLS_SAN_DNSNAME, host, strlen(host)},
        {GNUTLS_SAN_IPADDRESS, &loopback, sizeof loopback},
        {GNUTLS_SAN_IPADDRESS, &in6addr_loopback, sizeof in6addr_loopback},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        int result = gnutls_x509_crt_set_subject_alt_name(
            certificate, names[i].type, names[i].data, (unsigned)names[i].size, GNUTLS_FSAN_APPEND);
        if (!succeeded(result, err))
            return false;
    }
    return succeeded(gnutls_x509_crt_set_dn(certificate, "CN=localhost,O=Holdfast", NULL), err);
}

static bool add_serial(gnutls_x509_crt_t certificate, hf_err *err)
{
    unsigned char serial[16] = {1}; /* The first byte keeps it positive. */
    return succeeded(gnutls_rnd(GNUTLS_RND_NONCE, serial + 1, sizeof serial - 1), err) &&
           succeeded(gnutls_x509_crt_set_serial(certificate, serial, sizeof serial), err);
}

/* It is no authority, so trusting it vouches for this server alone. */
static bool certify(gnutls_x509_crt_t certificate, gnutls_x509_privkey_t key, hf_err *err)
{
    time_t start = time(NULL) - DAY_SECONDS; /* A client's clock may be behind. */
    time_t end = start + (time_t)VALID_DAYS * DAY_SECONDS;
    const char *purpose = GNUTLS_KP_TLS_WWW_SERVER;
    return succeeded(gnutls_x509_crt_set_version(certificate, 3), err) &&
           add_serial(certificate, err) && add_names(certificate, err) &&
           succeeded(gnutls_x509_crt_set_activation_time(certificate, start), err) &&
           succeeded(gnutls_x509_crt_set_expiration_time(certificate, end), err) &&
           succeeded(gnutls_x509_crt_set_key(certificate, key), err) &&
           succeeded(gnutls_x509_crt_set_basic_constraints(certificate, false, -1), err) &&
           succeeded(gnutls_x509_crt_set_key_purpose_oid(certificate, purpose, false), err) &&
           succeeded(gnutls_x509_crt_sign2(certificate, certificate, key, GNUTLS_DIG_SHA256, 0),
                     err);
}

/* Takes pem. */
static bool save(const char *path, gnutls_datum_t pem, int mode, hf_err *err)
{
    g_autoptr(GError) error = NULL;
    bool saved = g_file_set_contents_full(
        path, (const char *)pem.data, pem.size,
        G_FILE_SET_CONTENTS_CONSISTENT | G_FILE_SET_CONTENTS_DURABLE, mode, &error);
    gnutls_memset(pem.data, 0, pem.size);
    gnutls_free(pem.data);
    return saved || hf_fail(err, HF_E_IO, "%s", error->message);
}

static bool create(const hf_tls_files *files, hf_err *err)
{
    g_auto(gnutls_x509_privkey_t) key = NULL;
    g_auto(gnutls_x509_crt_t) certificate = NULL;
    const unsigned curve = GNUTLS_CURVE_TO_BITS(GNUTLS_ECC_CURVE_SECP256R1);
    if (!succeeded(gnutls_x509_privkey_init(&key), err) ||
        !succeeded(gnutls_x509_privkey_generate(key, GNUTLS_PK_ECDSA, curve, 0), err) ||
        !succeeded(gnutls_x509_crt_init(&certificate), err) || !certify(certificate, key, err))
        return false;

    /* The certificate goes first and comes last, so a crash cannot leave it with another's key. */
    unlink(files->certificate);
    gnutls_datum_t pem;
    return succeeded(gnutls_x509_privkey_export2(key, GNUTLS_X509_FMT_PEM, &pem), err) &&
           save(files->key, pem, 0600, err) &&
           succeeded(gnutls_x509_crt_export2(certificate, GNUTLS_X509_FMT_PEM, &pem), err) &&
           save(files->certificate, pem, 0644, err);
}

bool hf_tls_ensure_self_signed(const hf_tls_files *files, hf_err *err)
{
    if (g_file_test(files->key, G_FILE_TEST_EXISTS) && is_unexpired(files->certificate))
        return true;
    return create(files, err) || hf_wrap(err, "make a self-signed certificate");
}
