#include "base/bytes.h"

hf_bytes hf_cut(hf_bytes *rest, char separator)
{
    hf_bytes piece = *rest;
    const char *found = piece.size > 0 ? memchr(piece.data, separator, piece.size) : NULL;
    if (found)
        piece.size = (size_t)(found - piece.data);
    *rest = found ? (hf_bytes){found + 1, rest->size - piece.size - 1} : (hf_bytes){0};
    return piece;
}
