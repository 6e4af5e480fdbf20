# The core, as a static library that knows nothing of Python. It builds alone: cmake -S native -B build/core
cmake_minimum_required(VERSION 3.18...3.30)
project(maskwright_core LANGUAGES CXX)

find_package(Threads REQUIRED)

# Each stage includes only those before it.
set(stages base text tokens parse budget guess match)
list(TRANSFORM stages APPEND "/*.cpp" OUTPUT_VARIABLE patterns)
file(GLOB sources CONFIGURE_DEPENDS ${patterns})

add_library(maskwright_core STATIC ${sources})
target_compile_features(maskwright_core PUBLIC cxx_std_17)
target_include_directories(maskwright_core PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(maskwright_core PUBLIC Threads::Threads)
set_target_properties(maskwright_core PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)

option(MASKWRIGHT_UNITY "Compile each target as one file, which is quicker from scratch and inlines across files" ON)
function(unite target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${MASKWRIGHT_UNITY} UNITY_BUILD_BATCH_SIZE 0)
endfunction()
unite(maskwright_core)
