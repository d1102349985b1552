// The container of a converted table or a saved design: tiles, then a catalogue that names them.
// docs/model-file.md gives its layout.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

#include "base/atomic_file.hpp"
#include "base/digest.hpp"
#include "data/io/input_file.hpp"

namespace wmlr {

enum class BinaryKind : std::uint8_t { kTable = 1, kDesign = 2 };

class BinaryWriter {
 public:
  BinaryWriter(const std::string& path, BinaryKind kind);

  // All the tiles come first, and then the catalogue's numbers and texts.
  void write_doubles(std::span<const double> values);
  void write_number(std::uint64_t number);
  void write_text(std::string_view text);
  void write_texts(std::span<const std::string> texts);  // Their count, and then each.

  // Replaces the file at `path` in one step.
  void commit(std::size_t rows, std::size_t columns);

 private:
  void write_bytes(std::string_view bytes);

  AtomicFile file_;
  Digest checksum_;
  std::string pending_;
};

// Every failure is an InputError that names the file.
class BinaryReader {
 public:
  // Maps the file, and checks its version, its length and its checksum.
  BinaryReader(const InputFile& input, BinaryKind kind, const std::function<void()>& poll);

  std::size_t rows() const { return rows_; }
  std::size_t columns() const { return columns_; }
  std::shared_ptr<const double> tiles() const;  // It keeps the mapping alive.

  // The catalogue, in order.
  std::uint64_t read_number();
  std::string_view read_text() { return read_bytes(read_number()); }
  std::size_t read_count();  // Of entries that follow, each of 8 bytes or more.

  [[noreturn]] void refuse_damage() const;

 private:
  std::string_view read_bytes(std::size_t count);

  std::string name_;
  std::shared_ptr<const char> mapping_;
  std::string_view unread_;
  std::size_t rows_ = 0;
  std::size_t columns_ = 0;
};

// By its first bytes, or by the ending ".wmlr".
bool is_binary_file(InputFile& input);

}  // namespace wmlr
