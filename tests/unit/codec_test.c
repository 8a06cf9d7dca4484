/* The varints of what is stored. */
#include "base/codec.h"

static void assert_varint(uint64_t value, hf_bytes expected)
{
    g_autoptr(GString) out = g_string_new(NULL);
    hf_put_varint(out, value);
    g_assert_cmpmem(out->str, out->len, expected.data, expected.size);
}

static void varints_are_leb128(void)
{
    assert_varint(0, HF_LITERAL("\0"));
    assert_varint(300, HF_LITERAL("\xac\x02"));
    assert_varint((UINT64_C(1) << 56) - 1, HF_LITERAL("\xff\xff\xff\xff\xff\xff\xff\x7f"));
    assert_varint(UINT64_C(1) << 56, HF_LITERAL("\x80\x80\x80\x80\x80\x80\x80\x80\x01"));
    assert_varint(UINT64_MAX, HF_LITERAL("\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01"));
}

static void any_two_bits_of_a_varint_read_back(void)
{
    for (unsigned high = 0; high < 64; high++) {
        for (unsigned low = 0; low <= high; low++) {
            uint64_t value = UINT64_C(1) << high | UINT64_C(1) << low;
            g_autoptr(GString) out = g_string_new(NULL);
            hf_put_varint(out, value);
            hf_reader in = {.rest = hf_bytes_of(out)};
            g_assert_cmpuint(out->len, ==, high / 7 + 1);
            g_assert_cmphex(hf_get_varint(&in), ==, value);
            g_assert_true(hf_reader_finished(&in));
        }
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/codec/known", varints_are_leb128);
    g_test_add_func("/codec/bits", any_two_bits_of_a_varint_read_back);
    return g_test_run();
}
