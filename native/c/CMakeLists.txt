# libmaskwright and libtfgrammar. The core's objects are the ones that the Python module links.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

# Whatever the C++ library's templates add stays inside.
function(export_only target prefix)
  set_target_properties(${target} PROPERTIES C_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden)
  if(APPLE)
    target_link_options(${target} PRIVATE "LINKER:-exported_symbol,_${prefix}*")
  else()
    file(CONFIGURE OUTPUT ${target}.map CONTENT "{ global: ${prefix}*; local: *; };\n")
    target_link_options(${target} PRIVATE "LINKER:--version-script=${CMAKE_CURRENT_BINARY_DIR}/${target}.map")
  endif()
endfunction()

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(maskwright SHARED ${sources})
add_library(maskwright::maskwright ALIAS maskwright)
target_include_directories(maskwright PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>)
target_link_libraries(maskwright PRIVATE maskwright_core ${CMAKE_DL_LIBS})
target_compile_definitions(maskwright PRIVATE MASKWRIGHT_VERSION="${PROJECT_VERSION}")
unite(maskwright)
export_only(maskwright mw_)

add_library(tfgrammar SHARED tfgrammar.c)
target_compile_features(tfgrammar PRIVATE c_std_99)
target_link_libraries(tfgrammar PRIVATE maskwright)
set_target_properties(tfgrammar PROPERTIES INSTALL_RPATH $<IF:$<PLATFORM_ID:Darwin>,@loader_path,$ORIGIN>)
export_only(tfgrammar tfg_)

install(TARGETS maskwright EXPORT maskwright LIBRARY INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS tfgrammar LIBRARY)
install(FILES include/maskwright.h TYPE INCLUDE)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/maskwright)
install(EXPORT maskwright NAMESPACE maskwright:: FILE maskwrightConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(maskwrightConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/maskwrightConfigVersion.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH include_from_lib ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(maskwright.pc.in maskwright.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/maskwright.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
