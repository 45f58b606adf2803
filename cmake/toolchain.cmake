# Language level, warnings and the tools that keep builds short.
set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")

# Assertions guard invariants that keep clusters safe, so the default build keeps them.
if(NOT CMAKE_BUILD_TYPE)
  add_compile_options(-O2 -g1)
endif()

# Designated initialisers leave members at their defaults on purpose.
add_compile_options(-Wall -Wextra -Wshadow -Wnon-virtual-dtor -Wno-missing-field-initializers)
set(CMAKE_COMPILE_WARNING_AS_ERROR ON)
add_link_options(LINKER:--as-needed)

set(TENON_SANITIZE "" CACHE STRING "A value for -fsanitize, such as address,undefined")
if(TENON_SANITIZE)
  add_library(tenon_sanitizer_options OBJECT cmake/sanitizer_options.c)
  target_compile_definitions(tenon_sanitizer_options
    PRIVATE "TENON_REPORTS=\"${PROJECT_BINARY_DIR}/report\"")
  link_libraries($<TARGET_OBJECTS:tenon_sanitizer_options>)
  add_compile_options(-fsanitize=${TENON_SANITIZE} -fno-sanitize-recover=all -O1
                      -fno-omit-frame-pointer -D_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${TENON_SANITIZE})
endif()

option(TENON_HARDEN "Build as releases are built, with the compiler's protections" OFF)
if(TENON_HARDEN)
  add_compile_options(-fPIE -fstack-protector-strong -fstack-clash-protection
    -U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=3 -D_GLIBCXX_ASSERTIONS)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
    add_compile_options(-mbranch-protection=standard)
  else()
    add_compile_options(-fcf-protection=full)
  endif()
  add_link_options(-pie LINKER:-z,relro,-z,now,-z,noexecstack)
endif()

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER "${CCACHE}" "base_dir=${PROJECT_SOURCE_DIR}" hash_dir=false
      sloppiness=pch_defines,time_macros depend_mode=true)
endif()
find_program(MOLD mold)
if(MOLD)
  add_link_options(-fuse-ld=mold)
endif()
