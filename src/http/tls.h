/* tls.h: a server's certificate, the TLS sessions that present it, and those that ask for it. */
#pragma once

#include "base/error.h"

#include <gnutls/gnutls.h>

/* The paths of PEM files. */
typedef struct {
    const char *certificate;
    const char *key;
} hf_tls_files;

typedef struct hf_tls hf_tls;

/* Blocks while it reads the files. protocol is the name offered by ALPN, and must be static. */
hf_tls *hf_tls_load(const hf_tls_files *files, const char *protocol, hf_err *err);
/* For hf_tls_connect. */
hf_tls *hf_tls_new_client(hf_err *err);
/* Only once its sessions are gone. Accepts NULL. */
void hf_tls_free(hf_tls *tls);

/* A non-blocking session of TLS 1.2 or later, before its handshake. The caller owns it. */
gnutls_session_t hf_tls_accept(hf_tls *tls, int socket);
/* The client's side. It takes any certificate, so check the fingerprint before anything is sent. */
gnutls_session_t hf_tls_connect(hf_tls *tls, int socket);

/* A certificate's SHA-256, in hex. The caller frees it. */

/* Of the first in a PEM file. Blocks. */
char *hf_tls_fingerprint(const char *path, hf_err *err);
/* Of the one that the server has shown in the handshake, or NULL. */
char *hf_tls_peer_fingerprint(gnutls_session_t session);

/* Writes a self-signed certificate for localhost, the loopback addresses and this host's name,
 * and its key, unless both files exist and the certificate has not expired. */
bool hf_tls_ensure_self_signed(const hf_tls_files *files, hf_err *err);
