/* openapi.c: serves openapi.json, which the assembler embeds. */
#include "api/native/handlers.h"
#include "api/native/native.h"

__asm__(".pushsection .rodata\n"
        ".globl hf_native_openapi\n"
        "hf_native_openapi:\n"
        ".incbin \"" HF_OPENAPI_PATH "\"\n"
        ".byte 0\n"
        ".popsection");

bool hf_native_get_openapi(hf_call *call, G_GNUC_UNUSED hf_err *err)
{
    hf_reply(call, 200, "application/json", hf_text(hf_native_openapi));
    return true;
}
