# For an install step. Copies the shared libraries that `built` needs into `folder`/lib, but for the
# C and C++ run time, and points its copy in `folder` at them. Each gets a name of its own, so that
# it can share a process with another package's copy.
function(wmlr_bundle built folder patchelf)
  set(folder $ENV{DESTDIR}${CMAKE_INSTALL_PREFIX}/${folder})
  file(GET_RUNTIME_DEPENDENCIES MODULES ${built} RESOLVED_DEPENDENCIES_VAR libraries
    PRE_EXCLUDE_REGEXES "^ld-" "^lib(c|c\\.musl.*|dl|gcc_s|m|pthread|rt|stdc\\+\\+)\\.so")

  file(MAKE_DIRECTORY ${folder}/lib)
  get_filename_component(name ${built} NAME)
  set(binaries ${folder}/${name})
  set(renames "")
  foreach(library ${libraries})
    get_filename_component(name ${library} NAME)
    file(COPY_FILE ${library} ${folder}/lib/wmlr-${name})
    execute_process(COMMAND ${patchelf} --set-soname wmlr-${name} ${folder}/lib/wmlr-${name}
      COMMAND_ERROR_IS_FATAL ANY)
    list(APPEND binaries ${folder}/lib/wmlr-${name})
    list(APPEND renames --replace-needed ${name} wmlr-${name})
  endforeach()

  # The licences of the libraries, as Debian keeps them.
  set(notices libboost-dev libbz2-1.0 libcli11-dev libeigen3-dev libfast-float-dev libfmt-dev
    libhwy-dev liblzma5 libtbb-dev libxxhash-dev libzstd1 nlohmann-json3-dev zlib1g)
  list(TRANSFORM notices REPLACE ".+" [[doc/\0/copyright]])
  foreach(notice ${notices} common-licenses/Apache-2.0 common-licenses/MPL-2.0)
    if(EXISTS /usr/share/${notice})
      file(READ /usr/share/${notice} text)
      file(APPEND ${folder}/lib/LICENSES "==> ${notice} <==\n${text}\n")
    endif()
  endforeach()

  foreach(binary ${binaries})
    execute_process(COMMAND ${patchelf} --set-rpath [[$ORIGIN/lib:$ORIGIN]] ${binary}
      COMMAND_ERROR_IS_FATAL ANY)
    if(renames)
      execute_process(COMMAND ${patchelf} ${renames} ${binary} COMMAND_ERROR_IS_FATAL ANY)
    endif()
  endforeach()
endfunction()
