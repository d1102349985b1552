// The library's errors and warnings name options by their flags. Other front ends respell them.
#pragma once

#include <map>
#include <string>
#include <string_view>

namespace wmlr {

// "try --equal-sigma or --method em" becomes "try equal_sigma or method='em'". `renamed` holds the
// keywords that a front end calls otherwise. Text in quotes or backticks stays as it is.
std::string with_keywords(std::string_view message,
                          const std::map<std::string, std::string>& renamed = {});

}  // namespace wmlr
