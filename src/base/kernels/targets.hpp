// The instruction sets that the kernels are compiled for. Include before Highway.
#pragma once

// Registers of a size unknown at compile time cannot be held in arrays, and the older x86 sets
// would only lengthen the build.
#define HWY_DISABLED_TARGETS \
  (HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128 | HWY_RVV | HWY_SSSE3 | HWY_AVX3_DL)

// Loops over arrays of registers must unroll whole, or the arrays go to memory.
#define WMLR_UNROLL _Pragma("GCC unroll 16")
