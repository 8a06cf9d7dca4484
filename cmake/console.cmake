# Bundles console/ into ${console_bundle}. Each step runs only when its inputs have changed.
find_program(NPM npm REQUIRED)

set(console_source ${PROJECT_SOURCE_DIR}/console)
set(console_build ${PROJECT_BINARY_DIR}/console)
set(console_bundle ${console_build}/bundle)
set(console_packages ${console_source}/package.json ${console_source}/package-lock.json)
set(console_installed ${console_build}/node_modules/.package-lock.json)
set(console_files index.html app.js app.css icon.svg)
list(TRANSFORM console_files PREPEND ${console_bundle}/)
file(GLOB_RECURSE console_sources CONFIGURE_DEPENDS ${console_source}/src/*)
file(MAKE_DIRECTORY ${console_build})

add_custom_command(
    OUTPUT ${console_installed}
    COMMAND ${CMAKE_COMMAND} -E copy ${console_packages} .
    COMMAND ${NPM} ci --omit=dev --ignore-scripts --no-audit --no-fund --prefer-offline
            --loglevel=error
    DEPENDS ${console_packages}
    WORKING_DIRECTORY ${console_build}
    COMMENT "Installing the console's packages"
    VERBATIM)

add_custom_command(
    OUTPUT ${console_files}
    COMMAND ${CMAKE_COMMAND} -E env NODE_PATH=${console_build}/node_modules
            ${console_build}/node_modules/.bin/esbuild src/index.html src/app.tsx src/icon.svg
            --bundle --minify --format=esm --target=es2022 --loader:.html=copy --loader:.svg=copy
            --outdir=${console_bundle} --log-level=warning
    COMMAND ${CMAKE_COMMAND} -E touch ${console_files}
    DEPENDS ${console_installed} ${console_sources} ${console_source}/tsconfig.json
    WORKING_DIRECTORY ${console_source}
    COMMENT "Bundling the console"
    VERBATIM)

# A library of its own, so that no other source waits for the bundle.
add_library(console_files STATIC ${console_source}/embed.c)
target_compile_definitions(console_files PRIVATE HF_BUNDLE="${console_bundle}")
set_source_files_properties(${console_source}/embed.c PROPERTIES OBJECT_DEPENDS "${console_files}")
set_target_properties(console_files PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)
