#include "http/tls.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

struct hf_tls {
    gnutls_certificate_credentials_t credentials;
    gnutls_priority_t priority;
    gnutls_datum_t ticket_key; /* Lets a returning client skip the costly part of a handshake. */
    gnutls_datum_t protocol;
};

/* GnuTLS says neither which file it could not read nor why. */
static bool check_readable(const char *what, const char *path, hf_err *err)
{
    return access(path, R_OK) == 0 ||
           hf_fail(err, HF_E_IO, "cannot read the TLS %s %s: %s", what, path, g_strerror(errno));
}

static bool load_files(hf_tls *tls, const hf_tls_files *files, hf_err *err)
{
    if (!check_readable("certificate", files->certificate, err) ||
        !check_readable("key", files->key, err))
        return false;
    int result = gnutls_certificate_set_x509_key_file(tls->credentials, files->certificate,
                                                      files->key, GNUTLS_X509_FMT_PEM);
    if (result == GNUTLS_E_CERTIFICATE_KEY_MISMATCH)
        return hf_fail(err, HF_E_INVALID, "the TLS key %s does not match the certificate %s",
                       files->key, files->certificate);
    if (result < 0)
        return hf_fail(err, HF_E_INVALID,
                       "cannot use the TLS certificate %s with the key %s; both must be PEM, and "
                       "the key must have no passphrase: %s",
                       files->certificate, files->key, gnutls_strerror(result));
    return true;
}

static bool prepare(hf_tls *tls, hf_err *err)
{
    int result = gnutls_certificate_allocate_credentials(&tls->credentials);
    if (result >= 0)
        result = gnutls_priority_init2(&tls->priority, "-VERS-TLS1.0:-VERS-TLS1.1", NULL,
                                       GNUTLS_PRIORITY_INIT_DEF_APPEND);
    if (result >= 0)
        result = gnutls_session_ticket_key_generate(&tls->ticket_key);
    return result >= 0 || hf_fail(err, HF_E_IO, "cannot set up TLS: %s", gnutls_strerror(result));
}

hf_tls *hf_tls_load(const hf_tls_files *files, const char *protocol, hf_err *err)
{
    hf_tls *tls = g_new0(hf_tls, 1);
    tls->protocol = (gnutls_datum_t){(unsigned char *)protocol, (unsigned)strlen(protocol)};
    if (prepare(tls, err) && load_files(tls, files, err))
        return tls;
    hf_tls_free(tls);
    return NULL;
}

hf_tls *hf_tls_new_client(hf_err *err)
{
    hf_tls *tls = g_new0(hf_tls, 1);
    if (prepare(tls, err))
        return tls;
    hf_tls_free(tls);
    return NULL;
}

void hf_tls_free(hf_tls *tls)
{
    if (!tls)
        return;
    g_clear_pointer(&tls->credentials, gnutls_certificate_free_credentials);
    g_clear_pointer(&tls->priority, gnutls_priority_deinit);
    gnutls_free(tls->ticket_key.data);
    g_free(tls);
}

static gnutls_session_t new_session(hf_tls *tls, int socket, unsigned side)
{
    gnutls_session_t session = NULL;
    bool ready = gnutls_init(&session, side | GNUTLS_NONBLOCK | GNUTLS_NO_SIGNAL) >= 0 &&
                 gnutls_priority_set(session, tls->priority) >= 0 &&
                 gnutls_credentials_set(session, GNUTLS_CRD_CERTIFICATE, tls->credentials) >= 0;
    HF_ASSERT(ready);                         /* Only for want of memory. */
    gnutls_handshake_set_timeout(session, 0); /* The stream's owner keeps the time. */
    gnutls_transport_set_int(session, socket);
    return session;
}

gnutls_session_t hf_tls_accept(hf_tls *tls, int socket)
{
    gnutls_session_t session = new_session(tls, socket, GNUTLS_SERVER);
    bool ready = gnutls_session_ticket_enable_server(session, &tls->ticket_key) >= 0 &&
                 gnutls_alpn_set_protocols(session, &tls->protocol, 1, 0) >= 0;
    HF_ASSERT(ready);
    return session;
}

gnutls_session_t hf_tls_connect(hf_tls *tls, int socket)
{
    return new_session(tls, socket, GNUTLS_CLIENT | GNUTLS_NO_TICKETS);
}

static char *fingerprint_of(const gnutls_datum_t *certificate)
{
    return g_compute_checksum_for_data(G_CHECKSUM_SHA256, certificate->data, certificate->size);
}

char *hf_tls_fingerprint(const char *path, hf_err *err)
{
    gnutls_datum_t pem = {0}, certificate = {0};
    char *fingerprint = NULL;
    int result = gnutls_load_file(path, &pem);
    if (result >= 0)
        result = gnutls_pem_base64_decode2("CERTIFICATE", &pem, &certificate);
    if (result >= 0)
        fingerprint = fingerprint_of(&certificate);
    else
        hf_err_set(err, HF_E_IO, "cannot read the TLS certificate %s: %s", path,
                   gnutls_strerror(result));
    gnutls_free(certificate.data);
    gnutls_free(pem.data);
    return fingerprint;
}

char *hf_tls_peer_fingerprint(gnutls_session_t session)
{
    unsigned count = 0;
    const gnutls_datum_t *chain = gnutls_certificate_get_peers(session, &count);
    return chain && count > 0 ? fingerprint_of(chain) : NULL;
}
