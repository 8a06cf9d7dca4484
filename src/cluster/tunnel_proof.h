/* tunnel_proof.h: how two nodes show each other that they can read the database.
 *
 *   dialler: an HTTP request with "Upgrade: holdfast-tunnel/1"
 *   other:   HF_TUNNEL_SWITCH, and a challenge
 *   dialler: a greeting, with a challenge of its own, and its proof
 *   other:   its proof
 *
 * A proof is an HMAC, under the prover's key, of its side, both challenges and the greeting. So it
 * is of no use on another connection, to another node or in the other direction. */
#pragma once

#include "base/codec.h"
#include "cluster/tunnel.h"
#include "http/gateway.h"

#include <sodium.h>

#define HF_TUNNEL_UPGRADE_HEADERS "Connection: Upgrade\r\nUpgrade: " HF_TUNNEL_PROTOCOL "\r\n\r\n"
#define HF_TUNNEL_SWITCH \
    HF_LITERAL("HTTP/1.1 101 Switching Protocols\r\n" HF_TUNNEL_UPGRADE_HEADERS)

enum { HF_CHALLENGE_BYTES = 32, HF_HANDSHAKE_TIMEOUT_MS = 5000 };

G_STATIC_ASSERT(HF_NODE_KEY_BYTES == crypto_auth_KEYBYTES);

/* What a tunnel carries. */
typedef enum { HF_CARRIES_HTTP = 'H', HF_CARRIES_AMQP = 'A' } hf_cargo;

/* As it travels. */
typedef struct {
    char from[8], to[8]; /* The nodes' ids. */
    char cargo;
    char peer[INET6_ADDRSTRLEN]; /* For AMQP: the client's address, padded with NULs. */
    char challenge[HF_CHALLENGE_BYTES];
} hf_greeting;

/* What a proof covers. */
typedef struct {
    char side;
    char challenge[HF_CHALLENGE_BYTES];
    hf_greeting greeting;
} hf_transcript;

enum { HF_DIALLER_SIDE = 'D', HF_ANSWERER_SIDE = 'A' };

static inline void hf_append_proof(GString *out, hf_transcript said, char side, const hf_node *node)
{
    uint8_t proof[crypto_auth_BYTES];
    said.side = side;
    crypto_auth(proof, (const uint8_t *)&said, sizeof said, node->key);
    hf_append(out, (hf_bytes){(const char *)proof, sizeof proof});
}

static inline bool hf_is_proof(const char *proof, hf_transcript said, char side,
                               const hf_node *node)
{
    said.side = side;
    return crypto_auth_verify((const uint8_t *)proof, (const uint8_t *)&said, sizeof said,
                              node->key) == 0;
}
