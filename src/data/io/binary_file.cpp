#include "data/io/binary_file.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "base/design.hpp"
#include "base/memory.hpp"
#include "wmlr/error.hpp"

namespace wmlr {
namespace {

static_assert(std::endian::native == std::endian::little,
              "the tiles are mapped as they are stored");

// As in PNG, a transfer that changes line breaks or drops the top bit spoils the signature.
constexpr std::string_view kSignature = "\x89WMLR\r\n\x1A";
constexpr std::uint64_t kBinaryVersion = 1;
constexpr std::size_t kNumberBytes = sizeof(std::uint64_t);
constexpr std::size_t kHeaderBytes = 64;                 // The signature, version and kind; zeros.
constexpr std::size_t kTrailerBytes = 4 * kNumberBytes;  // Rows, columns, checksum, signature.

std::uint64_t number_at(std::string_view bytes, std::size_t index) {
  std::uint64_t number = 0;
  std::memcpy(&number, bytes.data() + index * kNumberBytes, kNumberBytes);
  return number;
}

std::size_t mappable_size(const InputFile& input) {
  struct stat status {};
  if (fstat(input.descriptor(), &status) != 0 || !S_ISREG(status.st_mode)) {
    throw InputError(input.name() + ": a wmlr data file cannot come through a pipe; pass its path");
  }
  return status.st_size;
}

void check_frame(const std::string& name, std::string_view bytes, BinaryKind kind) {
  if (!kSignature.starts_with(bytes.substr(0, kSignature.size()))) {
    throw InputError(name + " is not a wmlr data file; make one with wmlr convert");
  }
  if (bytes.size() >= 2 * kNumberBytes && number_at(bytes, 1) > kBinaryVersion) {
    throw InputError(
        fmt::format("{} has format version {}, but this wmlr reads up to version {}; upgrade wmlr",
                    name, number_at(bytes, 1), kBinaryVersion));
  }
  if (bytes.size() < kHeaderBytes + kTrailerBytes || !bytes.ends_with(kSignature)) {
    throw InputError(name + " is truncated; copy or convert it again");
  }
  if (number_at(bytes, 2) != static_cast<std::uint64_t>(kind)) {
    throw InputError(fmt::format("{} does not hold {}", name,
                                 kind == BinaryKind::kTable ? "a table" : "a design matrix"));
  }
}

std::uint64_t checksum_of(std::string_view bytes, const std::function<void()>& poll) {
  constexpr std::size_t kBetweenPolls = 32U << 20U;
  Digest digest;
  for (std::size_t offset = 0; offset < bytes.size(); offset += kBetweenPolls) {
    if (poll) {
      poll();
    }
    digest.add(bytes.substr(offset, kBetweenPolls));
  }
  return digest.number();
}

}  // namespace

BinaryWriter::BinaryWriter(const std::string& path, BinaryKind kind) : file_(path) {
  write_bytes(kSignature);
  write_number(kBinaryVersion);
  write_number(static_cast<std::uint64_t>(kind));
  write_bytes(std::string(kHeaderBytes - 3 * kNumberBytes, '\0'));
}

void BinaryWriter::write_bytes(std::string_view bytes) {
  constexpr std::size_t kBufferBytes = 1U << 20U;
  checksum_.add(bytes);
  if (pending_.size() + bytes.size() < kBufferBytes) {
    pending_ += bytes;
    return;
  }
  file_.write(pending_);
  file_.write(bytes);
  pending_.clear();
}

void BinaryWriter::write_doubles(std::span<const double> values) { write_bytes(bytes_in(values)); }

void BinaryWriter::write_number(std::uint64_t number) {
  write_bytes(bytes_in(std::span(&number, 1)));
}

void BinaryWriter::write_text(std::string_view text) {
  write_number(text.size());
  write_bytes(text);
}

void BinaryWriter::write_texts(std::span<const std::string> texts) {
  write_number(texts.size());
  std::ranges::for_each(texts, [this](const std::string& text) { write_text(text); });
}

void BinaryWriter::commit(std::size_t rows, std::size_t columns) {
  write_number(rows);
  write_number(columns);
  write_number(checksum_.number());
  write_bytes(kSignature);
  file_.write(pending_);
  file_.commit();
}

BinaryReader::BinaryReader(const InputFile& input, BinaryKind kind,
                           const std::function<void()>& poll)
    : name_(input.name()) {
  const std::size_t size = mappable_size(input);
  if (size > 0) {
    mapping_ = map_for_reading(input.descriptor(), size, name_);
  }
  const std::string_view bytes(mapping_.get(), size);
  check_frame(name_, bytes, kind);
  const std::string_view trailer = bytes.substr(size - kTrailerBytes);
  rows_ = number_at(trailer, 0);
  columns_ = number_at(trailer, 1);
  unread_ = bytes.substr(kHeaderBytes, size - kHeaderBytes - kTrailerBytes);

  // By division, since a product of the file's numbers could overflow.
  constexpr std::size_t kColumnBytes = kTileRows * sizeof(double);
  if (columns_ == 0 || rows_ > size || tiles_of(rows_) > unread_.size() / kColumnBytes / columns_ ||
      checksum_of(bytes.substr(0, size - 2 * kNumberBytes), poll) != number_at(trailer, 2)) {
    refuse_damage();
  }
  unread_.remove_prefix(tiles_of(rows_) * columns_ * kColumnBytes);
}

std::shared_ptr<const double> BinaryReader::tiles() const {
  return {mapping_, reinterpret_cast<const double*>(mapping_.get() + kHeaderBytes)};
}

std::string_view BinaryReader::read_bytes(std::size_t count) {
  if (count > unread_.size()) {
    refuse_damage();
  }
  return std::exchange(unread_, unread_.substr(count)).substr(0, count);
}

std::uint64_t BinaryReader::read_number() { return number_at(read_bytes(kNumberBytes), 0); }

std::size_t BinaryReader::read_count() {
  const std::uint64_t count = read_number();
  if (count > unread_.size() / kNumberBytes) {
    refuse_damage();
  }
  return count;
}

void BinaryReader::refuse_damage() const {
  throw InputError(name_ + " is damaged; copy or convert it again");
}

bool is_binary_file(InputFile& input) {
  return input.name().ends_with(".wmlr") || input.head(kSignature.size()).starts_with(kSignature);
}

}  // namespace wmlr
