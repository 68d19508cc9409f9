# One Debian package of all that is installed. dpkg-shlibdeps works out what it depends on.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME tosa-jit)
set(CPACK_PACKAGE_CONTACT "The tosa-jit maintainers")
set(CPACK_PACKAGE_DESCRIPTION "A just-in-time compiler: the command, the C library and its headers.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON) # which also runs ldconfig on installing
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libdlpack-dev, mlir-22-tools, mlir-19-tools")
include(CPack)
