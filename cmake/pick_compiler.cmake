# Runs before project(): prefers clang when no compiler was chosen.
if(NOT DEFINED CMAKE_CXX_COMPILER AND NOT DEFINED ENV{CXX} AND NOT DEFINED CMAKE_TOOLCHAIN_FILE)
  find_program(MCPHUB_CLANG NAMES clang++-19 clang++-20 clang++-21 clang++-22 clang++)
  if(MCPHUB_CLANG)
    set(CMAKE_CXX_COMPILER ${MCPHUB_CLANG} CACHE FILEPATH "C++ compiler")
  endif()
endif()
