#include "present/spelling.hpp"

#include <gtest/gtest.h>

namespace wmlr {
namespace {

TEST(Spelling, FlagsBecomeKeywords) {
  EXPECT_EQ(with_keywords("try --equal-sigma or --method wmlr-paper, with -k 3."),
            "try equal_sigma or method='wmlr-paper', with k=3.");
  EXPECT_EQ(with_keywords("the file's mark: pass --decimal ',' if it's so"),
            "the file's mark: pass decimal=',' if it's so");
  EXPECT_EQ(with_keywords("pass --na -999"), "pass na=-999");
  EXPECT_EQ(with_keywords("--starts is 0; see --start", {{"starts", "n_init"}}),
            "n_init is 0; see start");
}

TEST(Spelling, WhatIsNotAFlagStays) {
  for (const char* text : {"the level 'a --seed b'", "run `wmlr convert --na`", "top-k, --seeds",
                           "data/--seed", "it ends in '", ""}) {
    EXPECT_EQ(with_keywords(text), text);
  }
}

}  // namespace
}  // namespace wmlr
