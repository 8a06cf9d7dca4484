cmake_minimum_required(VERSION 3.22)
project(holdfast VERSION 0.1.0 LANGUAGES C)

option(HOLDFAST_WERROR "Treat warnings as errors" OFF)
option(HOLDFAST_TESTS "Build the unit tests" OFF)
set(HOLDFAST_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE RelWithDebInfo)
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE HF_VERSION="${PROJECT_VERSION}")
add_compile_options(-fstack-protector-strong -ffile-prefix-map=${PROJECT_SOURCE_DIR}/=)
if(HOLDFAST_SANITIZE)
    add_compile_options(-fsanitize=${HOLDFAST_SANITIZE} -fno-sanitize-recover=all
                        -fno-omit-frame-pointer -O1)
    add_link_options(-fsanitize=${HOLDFAST_SANITIZE})
endif()

if(NOT HOLDFAST_SANITIZE)
    include(CheckIPOSupported)
    check_ipo_supported(RESULT CMAKE_INTERPROCEDURAL_OPTIMIZATION)
    # GCC on x86 clears a struct of a record's size with `rep stos`, which is slow to start.
    include(CheckCCompilerFlag)
    check_c_compiler_flag(-mstringop-strategy=libcall HAS_STRINGOP_STRATEGY)
    add_compile_options($<$<BOOL:${HAS_STRINGOP_STRATEGY}>:-mstringop-strategy=libcall> -fno-plt)
    # A message passes through many small functions that hand each other structs. Inlined, they do
    # not copy them.
    set(inlining --param=inline-unit-growth=200 --param=max-inline-insns-auto=100)
    if(CMAKE_C_COMPILER_ID STREQUAL GNU AND NOT CMAKE_BUILD_TYPE STREQUAL Debug)
        add_compile_options(-O3 -fno-tree-vectorize ${inlining})
        add_link_options(${inlining})
    endif()
endif()

include(cmake/libraries.cmake)
include(cmake/console.cmake)

add_library(warnings INTERFACE)
target_compile_options(warnings INTERFACE -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes
                       -Wmissing-prototypes -Wvla $<$<BOOL:${HOLDFAST_WERROR}>:-Werror>)

# One library a directory. A layer links only what lies below it.
function(add_layer name)
    file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/${name}/*.c)
    if(NOT sources)
        add_library(${name} INTERFACE)
        target_link_libraries(${name} INTERFACE ${ARGN})
        return()
    endif()
    add_library(${name} STATIC ${sources})
    target_include_directories(${name} PUBLIC src)
    target_link_libraries(${name} PUBLIC ${ARGN} PRIVATE warnings)
endfunction()

add_layer(base PkgConfig::glib PkgConfig::json m)
add_layer(journal base PkgConfig::xxhash)
add_layer(postgres journal PkgConfig::pq)
add_layer(core journal PkgConfig::sodium PkgConfig::zstd)
add_layer(access core)
add_layer(http access llhttp PkgConfig::uv PkgConfig::gnutls)
add_layer(push http PkgConfig::curl)
add_layer(cluster http postgres)
add_layer(api push cluster console_files PkgConfig::zlib PkgConfig::xml proton)
add_layer(server api)
add_layer(cli server)

set(src ${PROJECT_SOURCE_DIR}/src)
set_source_files_properties(
    src/api/native/openapi.c src/postgres/schema.c PROPERTIES
    COMPILE_DEFINITIONS HF_SOURCE_DIRECTORY="${src}"
    OBJECT_DEPENDS "${src}/api/native/openapi.json;${src}/postgres/schema.sql")

add_executable(holdfast src/main.c)
target_link_libraries(holdfast PRIVATE cli warnings)
include(cmake/install.cmake)

add_executable(floor EXCLUDE_FROM_ALL bench/floor.c bench/floor_log.c)
target_link_libraries(floor PRIVATE llhttp PkgConfig::uv warnings)
add_executable(floor_amqp EXCLUDE_FROM_ALL bench/floor_amqp.c bench/floor_log.c)
target_link_libraries(floor_amqp PRIVATE proton warnings)
add_library(slow_disk MODULE EXCLUDE_FROM_ALL bench/slow_disk.c)
target_link_libraries(slow_disk PRIVATE warnings)

file(GLOB load_sources CONFIGURE_DEPENDS bench/load/*.c)
add_executable(load EXCLUDE_FROM_ALL ${load_sources})
target_link_libraries(load PRIVATE base PkgConfig::gnutls warnings)

if(HOLDFAST_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
