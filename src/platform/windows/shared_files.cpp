#include "platform/system.hpp"
#include "platform/windows/api.hpp"

namespace stanpede::os {

using namespace windows;

namespace {

OVERLAPPED at(int64_t place) {
  OVERLAPPED where{};
  where.Offset = static_cast<DWORD>(place);
  where.OffsetHigh = static_cast<DWORD>(place >> 32);
  return where;
}

}  // namespace

// Nobody else can read a locked byte, so this one lies far beyond the end.
bool try_lock_file(const Descriptor& file) { return try_lock_byte(file, INT32_MAX); }

bool try_lock_byte(const Descriptor& file, int64_t place) {
  OVERLAPPED where = at(place);
  return LockFileEx(handle_of(file), LOCKFILE_EXCLUSIVE_LOCK | LOCKFILE_FAIL_IMMEDIATELY, 0, 1, 0, &where) ||
         GetLastError() != ERROR_LOCK_VIOLATION;
}

void unlock_byte(const Descriptor& file, int64_t place) {
  OVERLAPPED where = at(place);
  UnlockFileEx(handle_of(file), 0, 1, 0, &where);
}

void* map_shared(const Descriptor& file, size_t size) {
  if (!file) return nullptr;
  const Descriptor mapping =
      owning(CreateFileMappingW(handle_of(file), nullptr, PAGE_READWRITE, 0, size, nullptr));
  return mapping ? MapViewOfFile(handle_of(mapping), FILE_MAP_WRITE, 0, 0, size) : nullptr;
}

}  // namespace stanpede::os
