#include "base/memory.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <new>
#include <system_error>

#include "wmlr/error.hpp"

namespace wmlr {
namespace {

// Null on failure, with the cause in errno.
template <typename Value>
std::shared_ptr<Value> map_pages(std::size_t bytes, int protection, int flags, int descriptor) {
  void* pages = mmap(nullptr, bytes, protection, flags, descriptor, 0);
  if (pages == MAP_FAILED) {
    return nullptr;
  }
  return {static_cast<Value*>(pages), [pages, bytes](Value* /*first*/) { munmap(pages, bytes); }};
}

// Takes the disk space now, because a write to a mapping cannot report that the disk is full.
int reserve_space(int descriptor, std::size_t bytes) {
#ifdef __APPLE__
  return ftruncate(descriptor, static_cast<off_t>(bytes)) == 0 ? 0 : errno;
#else
  return posix_fallocate(descriptor, 0, static_cast<off_t>(bytes));
#endif
}

std::shared_ptr<double> zeros_in_memory(std::size_t count, int flags) {
  constexpr std::size_t kSmallestMapping = 128U << 10U;
  constexpr std::align_val_t kAlignment{64};
  const std::size_t bytes = count * sizeof(double);
  if (bytes < kSmallestMapping) {
    auto* cells = static_cast<double*>(::operator new(bytes, kAlignment));
    std::fill_n(cells, count, 0.0);
    return {cells, [](double* owned) { ::operator delete(owned, kAlignment); }};
  }
  auto cells =
      map_pages<double>(bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1);
  if (!cells) {
    throw std::bad_alloc();
  }
#ifdef MADV_HUGEPAGE
  madvise(cells.get(), bytes, MADV_HUGEPAGE);
#endif
  return cells;
}

}  // namespace

std::shared_ptr<double> allocate_zeros(std::size_t count) { return zeros_in_memory(count, 0); }

std::shared_ptr<double> allocate_committed_zeros(std::size_t count) {
#ifdef MAP_POPULATE
  return zeros_in_memory(count, MAP_POPULATE);
#else
  return allocate_zeros(count);
#endif
}

std::shared_ptr<double> allocate_zeros_on_disk(std::size_t count) {
  constexpr std::size_t kSmallestFile = 16U << 20U;
  const std::size_t bytes = count * sizeof(double);
  if (bytes < kSmallestFile) {
    return allocate_zeros(count);
  }
  const char* chosen = std::getenv("TMPDIR");
  // /tmp is often itself in memory.
  const std::string folder = chosen != nullptr && *chosen != '\0' ? chosen : "/var/tmp";
  std::string path = folder + "/wmlr-XXXXXX";
  const int descriptor = mkostemp(path.data(), O_CLOEXEC);
  int cause = errno;
  std::shared_ptr<double> cells;
  if (descriptor >= 0) {
    unlink(path.c_str());
    cause = reserve_space(descriptor, bytes);
    if (cause == 0) {
      cells = map_pages<double>(bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor);
      cause = errno;
    }
    close(descriptor);
  }
  if (!cells) {
    throw InputError(
        fmt::format("cannot keep a design matrix of {} MB in {}: {}; set TMPDIR to another folder",
                    bytes / 1'000'000, folder, std::generic_category().message(cause)));
  }
  return cells;
}

std::shared_ptr<const char> map_for_reading(int descriptor, std::size_t bytes,
                                            const std::string& name) {
  auto mapping = map_pages<const char>(bytes, PROT_READ, MAP_SHARED, descriptor);
  if (!mapping) {
    throw InputError(
        fmt::format("cannot map {}: {}", name, std::generic_category().message(errno)));
  }
  return mapping;
}

std::shared_ptr<const void> hold_pages(const std::shared_ptr<const double>& mapping,
                                       std::size_t first, std::size_t count) {
  // A read maps its neighbours too, so reading these cells brings back some that were released.
  constexpr std::size_t kNeighbours = (4U << 20U) / sizeof(double);
  const std::size_t start = first - std::min(first, kNeighbours);
  return {mapping.get() + start, [mapping, cells = first + count - start](const double* from) {
            const std::size_t into_page = reinterpret_cast<std::uintptr_t>(from) % getpagesize();
            madvise(const_cast<double*>(from) - into_page / sizeof(double),
                    into_page + cells * sizeof(double), MADV_DONTNEED);
          }};
}

}  // namespace wmlr
