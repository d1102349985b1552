#include "data/io/unpack.hpp"

#include <fmt/format.h>
#include <iconv.h>

#include <algorithm>
#include <boost/iostreams/filter/bzip2.hpp>
#include <boost/iostreams/filter/gzip.hpp>
#include <boost/iostreams/filter/lzma.hpp>
#include <boost/iostreams/filtering_streambuf.hpp>
#include <cerrno>
#include <cstdint>
#include <memory>
#include <string_view>
#include <utility>

#include "base/text.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

namespace streams = boost::iostreams;

constexpr std::streamsize kUnpackBytes = 1 << 16;

std::size_t read_despite_signals(const ByteStream& stream, char* buffer, std::size_t size) {
  std::optional<std::size_t> got;
  while (!got) {
    got = stream(buffer, size);
  }
  return *got;
}

struct PackedBytes : streams::source {
  ByteStream stream;

  std::streamsize read(char* buffer, std::streamsize size) const {
    const std::size_t got = read_despite_signals(stream, buffer, size);
    return got == 0 ? -1 : static_cast<std::streamsize>(got);
  }
};

// Some files are sound, and yet beyond Boost's decompressors.
std::string unpacking_fault(const std::ios::failure& failure, const char* format) {
  constexpr int kPastMemoryLimit =
      6;  // liblzma's LZMA_MEMLIMIT_ERROR, for which Boost has no name.
  if (const auto* xz = dynamic_cast<const streams::lzma_error*>(&failure);
      xz != nullptr && xz->error() == kPastMemoryLimit) {
    return "this xz file has a dictionary of over 100 MiB; pipe it in by `xzcat`";
  }
  // After the end of one gzip stream, the decompressor expects the header of another.
  if (const auto* gzip = dynamic_cast<const streams::gzip_error*>(&failure);
      gzip != nullptr && gzip->error() == streams::gzip::bad_header) {
    return "this gzip file has padding or other bytes after its end, or a header that is damaged "
           "or cut short; pipe it in by `zcat`, which passes over padding";
  }
  return fmt::format("this {} file is damaged or cut short", format);
}

template <typename Decompressor>
void decompress_as(InputFile& input, const char* format) {
  input.filter([&](ByteStream packed) -> ByteStream {
    const auto chain = std::make_shared<streams::filtering_istreambuf>();
    chain->push(Decompressor(), kUnpackBytes);
    chain->push(PackedBytes{{}, std::move(packed)}, kUnpackBytes);
    return [chain, format, name = input.name()](char* buffer, std::size_t size) {
      try {
        return static_cast<std::size_t>(chain->sgetn(buffer, static_cast<std::streamsize>(size)));
      } catch (const std::ios::failure& failure) {
        throw InputError(name + ": " + unpacking_fault(failure, format));
      }
    };
  });
}

class Decoder {
 public:
  Decoder(ByteStream encoded, std::string name, const std::string& encoding)
      : encoded_(std::move(encoded)), name_(std::move(name)), encoding_(encoding) {
    // Python writes latin-1 and utf_16 for iconv's latin1 and utf-16. A / would let it drop bytes.
    std::string spelt = lower_case(encoding);
    std::ranges::replace(spelt, '_', '-');
    spelt = spelt.starts_with("latin-") ? spelt.erase(5, 1)
            : spelt == "utf-8-sig"      ? "utf-8"
                                        : spelt;
    converter_ =
        iconv_open("UTF-8", spelt.find('/') == std::string::npos ? spelt.c_str() : "unknown");
    if (reinterpret_cast<std::intptr_t>(converter_) == -1) {
      throw InputError("[[--encoding " + quote(encoding) +
                       "]] is not known; `iconv -l` lists the names, such as latin1, windows-1252 "
                       "and utf-16");
    }
  }
  Decoder(const Decoder&) = delete;
  Decoder& operator=(const Decoder&) = delete;
  ~Decoder() { iconv_close(converter_); }

  std::size_t read(char* buffer, std::size_t size) {
    while (given_ == decoded_.size() && !ended_) {
      decode_more();
    }
    const std::size_t count = decoded_.copy(buffer, size, given_);
    given_ += count;
    return count;
  }

 private:
  void decode_more() {
    const std::size_t kept = pending_.size();
    pending_.resize(kept + kUnpackBytes);
    pending_.resize(kept + read_despite_signals(encoded_, &pending_[kept], kUnpackBytes));
    ended_ = pending_.size() == kept;
    decoded_.resize(16 * kUnpackBytes);  // No byte becomes more than a few characters.
    char* in = pending_.data();
    char* out = decoded_.data();
    std::size_t in_left = pending_.size();
    std::size_t out_left = decoded_.size();
    // At the end, a converter gives up any letter that it held back for an accent.
    const bool failed = iconv(converter_, pending_.empty() ? nullptr : &in, &in_left, &out,
                              &out_left) == static_cast<std::size_t>(-1);
    const bool bad = failed && (errno != EINVAL || ended_);  // EINVAL: a character is cut in two.
    decoded_.resize(decoded_.size() - out_left);
    pending_.erase(0, pending_.size() - in_left);
    given_ = 0;
    lines_ += std::ranges::count(decoded_, '\n');
    if (bad) {
      throw InputError(fmt::format("{}, line {}: this is not {} text; pass another [[--encoding]]",
                                   name_, lines_ + 1, quote(encoding_)));
    }
  }

  ByteStream encoded_;
  std::string name_;
  std::string encoding_;
  iconv_t converter_;
  std::string pending_;
  std::string decoded_;
  std::size_t given_ = 0;
  std::size_t lines_ = 0;
  bool ended_ = false;
};

}  // namespace

void decompress(InputFile& input) {
  const std::string_view start = input.head(10);
  if (start.starts_with("\x1F\x8B")) {
    decompress_as<streams::gzip_decompressor>(input, "gzip");
  } else if (start.starts_with("BZh") && start.find("1AY&SY") == 4) {
    decompress_as<streams::bzip2_decompressor>(input, "bzip2");
  } else if (start.starts_with("\3757zXZ")) {
    decompress_as<streams::lzma_decompressor>(input, "xz");
  }
}

void decode(InputFile& input, const std::string& encoding) {
  input.filter([&](ByteStream encoded) -> ByteStream {
    return [decoder = std::make_shared<Decoder>(std::move(encoded), input.name(), encoding)](
               char* buffer, std::size_t size) { return decoder->read(buffer, size); };
  });
}

}  // namespace wmlr
