// Output that replaces a file in one step, or leaves it as it was.
// Every failure is an InputError that names the path and the cause.
#pragma once

#include <cstddef>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

namespace wmlr {

// Bytes go to a temporary file beside the target, and commit() renames it over the target.
// A symbolic link is followed, and an earlier file's permissions are kept. What cannot be replaced
// is written in place: a pipe, a device, or standard output, whose path is "-".
class AtomicFile {
 public:
  explicit AtomicFile(std::string path);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();  // Without commit(), discards the temporary file.

  // Unbuffered, so pass large pieces.
  void write(std::string_view bytes);

  // Puts the bytes on the disk, and closes the file.
  void finish();

  void commit();

 private:
  std::string path_;
  std::string target_;     // path_, with its links followed.
  std::string temporary_;  // Empty when writing in place.
  int descriptor_ = -1;
};

// Several outputs, of which none replaces its file until all are on the disk.
class OutputFiles {
 public:
  AtomicFile& add(std::string path);  // Finishes the one before.
  void commit();

 private:
  std::deque<AtomicFile> files_;
};

void write_file(const std::string& path, std::string_view bytes);

// To call before long work: throws if an output cannot be written, or is the same file as an input
// or as another output. It changes nothing. Empty paths are skipped; the input "-" is stdin.
void check_outputs(const std::vector<std::string>& outputs,
                   const std::vector<std::string>& inputs = {});

// With the output's name forgotten, `-o *.csv` names a data file. This throws if the output holds
// something that starts with an input's first line. Given `own_start`, what every earlier output of
// its kind starts with, it also throws at anything else that has an input's extension.
void check_output_is_no_data(const std::string& output, const std::vector<std::string>& inputs,
                             std::string_view own_start = {});

inline constexpr std::size_t kMaxOpenOutputs = 256;

// Removes the temporary files of up to kMaxOpenOutputs AtomicFiles that are not yet committed.
// For a signal handler that ends the process.
void discard_unfinished_files() noexcept;

}  // namespace wmlr
