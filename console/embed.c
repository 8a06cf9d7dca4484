/* embed.c: the bundle's files as C strings, which src/api/console/console.c serves. */
#define EMBED(symbol, file)                        \
    __asm__(".pushsection .rodata\n"               \
            ".globl " #symbol "\n" #symbol ":\n"   \
            ".incbin \"" HF_BUNDLE "/" file "\"\n" \
            ".byte 0\n"                            \
            ".popsection")

EMBED(hf_console_page, "index.html");
EMBED(hf_console_script, "app.js");
EMBED(hf_console_style, "app.css");
EMBED(hf_console_icon, "icon.svg");
