#include "base/printable.h"

static bool steers(gunichar character)
{
    bool rearranges = (character >= 0x2028 && character <= 0x202e) ||
                      (character >= 0x2066 && character <= 0x2069);
    return rearranges || g_unichar_iscntrl(character);
}

char *hf_printable_as(hf_bytes text, hf_text_form form)
{
    GString *escaped = g_string_sized_new(text.size);
    while (text.size > 0) {
        size_t plain = 0;
        while (plain < text.size && text.data[plain] >= ' ' && text.data[plain] <= '~')
            plain++;
        hf_append(escaped, (hf_bytes){text.data, plain});
        if ((text = hf_after(text, plain)).size == 0)
            break;
        unsigned char byte = (unsigned char)text.data[0];
        gunichar character =
            byte < 0x80 ? byte : g_utf8_get_char_validated(text.data, (gssize)text.size);
        bool is_valid = g_unichar_validate(character);
        size_t size = is_valid ? (size_t)g_unichar_to_utf8(character, NULL) : 1;
        bool lays_out = byte == '\n' || byte == '\t' || hf_has_prefix(text, HF_LITERAL("\r\n"));
        if (is_valid && (!steers(character) || (form == HF_MANY_LINES && lays_out)))
            hf_append(escaped, (hf_bytes){text.data, size});
        else if (size > 1 || (form == HF_JSON_TEXT && is_valid))
            g_string_append_printf(escaped, "\\u%04x", character);
        else
            g_string_append_printf(escaped, "\\x%02x", byte);
        text = hf_after(text, size);
    }
    return g_string_free(escaped, false);
}
