cmake_minimum_required(VERSION 3.18...3.30)
file(STRINGS pyproject.toml version_line REGEX "^version = ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(maskwright VERSION ${version} LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(MASKWRIGHT_SANITIZE "" CACHE STRING "Sanitizers to build with: address,undefined or thread")
if(NOT CMAKE_BUILD_TYPE AND CMAKE_SOURCE_DIR STREQUAL PROJECT_SOURCE_DIR)
  set(CMAKE_BUILD_TYPE Release)
endif()

if(MASKWRIGHT_SANITIZE)
  add_compile_options(-fsanitize=${MASKWRIGHT_SANITIZE} -fno-sanitize-recover=all -g1 -O1 -D_GLIBCXX_ASSERTIONS -UNDEBUG)
  add_link_options(-fsanitize=${MASKWRIGHT_SANITIZE})
endif()

add_subdirectory(native)

# pip builds the Python modules, and puts the libraries inside the package. CMake alone builds only the libraries.
if(SKBUILD OR nanobind_DIR)
  find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module ${SKBUILD_SABI_COMPONENT})
  find_package(nanobind CONFIG REQUIRED)

  file(GLOB binding_sources CONFIGURE_DEPENDS native/python/*.cpp)
  nanobind_add_module(_core NOMINSIZE NOSTRIP STABLE_ABI ${binding_sources})
  target_link_libraries(_core PRIVATE maskwright_core)
  target_compile_definitions(_core PRIVATE MASKWRIGHT_VERSION="${version}")
  unite(_core)
  nanobind_add_module(_apply NOMINSIZE NOSTRIP STABLE_ABI native/apply/module.cpp)
  install(TARGETS _core _apply LIBRARY DESTINATION maskwright)

  set(CMAKE_INSTALL_LIBDIR maskwright/lib)
  set(CMAKE_INSTALL_INCLUDEDIR maskwright/include)
endif()

if(UNIX)
  add_subdirectory(native/c)
endif()
