#include <fcntl.h>
#include <sys/mman.h>

#include <cerrno>

#include "platform/system.hpp"

namespace stanpede::os {
namespace {

bool set_lock(const Descriptor& file, off_t place, short kind) {
  struct flock range{.l_type = kind, .l_whence = SEEK_SET, .l_start = place, .l_len = 1};
  return fcntl(file.get(), F_OFD_SETLK, &range) == 0 || (errno != EAGAIN && errno != EACCES);
}

}  // namespace

bool try_lock_byte(const Descriptor& file, int64_t place) { return set_lock(file, place, F_WRLCK); }

void unlock_byte(const Descriptor& file, int64_t place) { set_lock(file, place, F_UNLCK); }

void* map_shared(const Descriptor& file, size_t size) {
  if (!file || posix_fallocate(file.get(), 0, static_cast<off_t>(size)) != 0) return nullptr;
  void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file.get(), 0);
  return memory == MAP_FAILED ? nullptr : memory;
}

}  // namespace stanpede::os
