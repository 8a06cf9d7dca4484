# The fuzz targets, for scripts/fuzz. They need clang, so they are a project of their own. It is not
# optimized: the build would take longer than a brief run, and the sanitizers would see less.
cmake_minimum_required(VERSION 3.22)
project(fuzz LANGUAGES C)
set(CMAKE_C_STANDARD 17)
cmake_path(SET root NORMALIZE ${PROJECT_SOURCE_DIR}/../..)

add_compile_definitions(_GNU_SOURCE HF_VERSION="0")
add_compile_options(-fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all
                    -gline-tables-only -ffile-prefix-map=${root}=)
add_link_options(-fsanitize=fuzzer,address,undefined)
include(${root}/cmake/libraries.cmake)

file(GLOB_RECURSE sources RELATIVE ${root}/src CONFIGURE_DEPENDS ${root}/src/*.c)
foreach(unused
        "main.c|cli/|api/console/|server/(apis|bootstrap|loop|node|pool|serve).c"
        "http/(admission|connection|self_signed|server).c"
        "api/ibm/(admin|.*attributes|get|ibm|list|listing|manager|mqsc|mqsc_[cdr].*|put|queues).c"
        "api/native/(apply|batch|bulk|edit|import|metrics|native|openapi|overview|queues|users).c"
        "api/oracle/(consumers|oracle|producers|sessions|topology|verify).c")
    list(FILTER sources EXCLUDE REGEX "^(${unused})")
endforeach()
list(APPEND sources cli/skim.c cli/times.c)
list(TRANSFORM sources PREPEND ${root}src/)
set_source_files_properties(${root}src/postgres/schema.c PROPERTIES
                            COMPILE_DEFINITIONS HF_SCHEMA_PATH="${root}src/postgres/schema.sql")

add_library(parsers STATIC ${sources} ../sim/client.c ../sim/disk.c ../sim/jms.c ../sim/stock.c
            ../sim/world.c crossing.c fuzz.c listener.c)
target_include_directories(parsers PUBLIC ${root}/src ${root}/tests)
target_link_libraries(parsers PUBLIC PkgConfig::glib PkgConfig::json PkgConfig::xxhash m llhttp
                      PkgConfig::sodium PkgConfig::zstd PkgConfig::zlib PkgConfig::xml
                      PkgConfig::uv PkgConfig::curl PkgConfig::gnutls PkgConfig::pq proton)

file(GLOB targets CONFIGURE_DEPENDS *_fuzz.c)
foreach(source ${targets})
    cmake_path(GET source STEM name)
    add_executable(${name} ${source})
    target_link_libraries(${name} PRIVATE parsers)
endforeach()
target_link_options(small_fuzz PRIVATE LINKER:--wrap=getaddrinfo)
