// From the bytes of a text file to UTF-8.
#pragma once

#include <string>

#include "data/io/input_file.hpp"

namespace wmlr {

// Undoes gzip, bzip2 or xz, if the file starts as one of them does.
void decompress(InputFile& input);

// Throws InputError if iconv lacks the encoding, or later at a line that is not in it.
void decode(InputFile& input, const std::string& encoding);

}  // namespace wmlr
